"""How long a new process takes, with a cold compile cache and with a warm one."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import at_most, best_times, cores, expect
from carom.cli.models import torus


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"CAROM_CACHE_DIR": f"{folder}/cache"}
        files = [str(Path(folder, name)) for name in ("a.obj", "b.obj")]
        vertices, faces = torus()
        for path, points in zip(files, (vertices, vertices[:, ::-1]), strict=True):
            with open(path, "w") as file:
                np.savetxt(file, points, "v %.17g %.17g %.17g")
                np.savetxt(file, faces + 1, "f %d %d %d")

        def python(code: int, *arguments: str) -> bytes:
            done = subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True
            )
            expect(done.returncode, code, " ".join(arguments))
            return done.stdout

        def check() -> None:
            # A traceback ends with 1 too.
            expect(b"overlap" in python(1, "-m", "carom", "check", *files), True, "the report")

        for statement in ("import carom", "from carom import collides"):
            at_most(statement, *best_times(partial(python, 0, "-c", statement)), 1)
        at_most("the first carom check", *best_times(check, repeats=1), 30)
        at_most("a later carom check", *best_times(check), 2.5)

        environment["CAROM_CACHE_DIR"] = f"{folder}/another"
        with cores(2):
            warmup = best_times(partial(python, 0, "-m", "carom", "warmup"), repeats=1)
        at_most("carom warmup, on two cores", *warmup, 300)
