"""`python -m benchmarks [SUITE...]`. Linux only, since it pins threads to cores."""

import importlib
import os
import sys

from benchmarks.harness import cores

SUITES = [
    "rigid",
    "boxes",
    "neighbors",
    "deforming",
    "distances",
    "convex",
    "depths",
    "manifolds",
    "points",
    "continuous",
    "motions",
    "parts",
    "scenes",
    "ground",
    "calls",
    "robots",
    "methods",
    "culling",
    "dropin",
    "cluster",
    "assembly",
    "startup",
]

os.environ["IGL_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"unknown suite {unknown.pop()!r}; there are {', '.join(SUITES)}")
with cores(1):
    for suite in sys.argv[1:] or SUITES:
        print(suite, flush=True)
        importlib.import_module(f"benchmarks.{suite}").run()
