"""How long a new process takes, with a cold compile cache and with a warm one."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import carom
from benchmarks.harness import at_most, best_times, cores, expect

EXAMPLE = Path(__file__).parents[1] / "examples/assembly.py"


def run() -> None:
    # As pip does when it installs, since Python may have been told to write no bytecode.
    compileall.compile_dir(Path(carom.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        environment, gearbox = dict(os.environ), f"{folder}/gearbox.3mf"

        def python(code: int, *arguments: str) -> bytes:
            done = subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True
            )
            expect(done.returncode, code, " ".join(arguments))
            return done.stdout

        def check(*options: str) -> None:
            # A traceback ends with 1 too.
            report = python(1, "-m", "carom", "check", gearbox, *options)
            expect(b"overlap" in report, True, "the report")

        def cold(name: str, job: Callable[[], object], limit: float) -> None:
            environment["CAROM_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
            with cores(2):
                at_most(f"{name}, on two cores", *best_times(job, repeats=1), limit)

        python(0, str(EXAMPLE), "--output", gearbox)
        for statement in ("import carom", "from carom import collides"):
            at_most(statement, *best_times(partial(python, 0, "-c", statement)), 1)
        cold("the first carom check", check, 15)
        at_most("a later carom check", *best_times(check), 2.5)
        cold("with a clearance", partial(check, "--clearance", "0.5"), 15)
        cold("carom warmup", partial(python, 0, "-m", "carom", "warmup"), 300)
