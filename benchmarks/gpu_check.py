"""`python benchmarks/gpu_check.py`: the GPU back end's tests on a real GPU, then its benchmarks.

It needs only NumPy, SciPy, Numba, numba-cuda, CuPy and pytest; carom need not be installed. Each
step is a process of its own, since a faulty kernel spoils all later calls of its process.
"""

import importlib.metadata
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PATHS = [str(ROOT / "src"), str(ROOT)]
NEEDS_NO_GPU = {"test_cuda.py", "test_check.py", "test_counts.py"}
# A warning from another version of CuPy or NumPy is no failure of carom's.
PYTEST = "-m", "pytest", "-q", "--tb=short", "-o", "filterwarnings="
BENCHMARK = "-m", "benchmarks.gpu"

# In seconds from the start. The check is over in eight minutes.
TESTS_END, BENCHMARKS_END = 300, 470
_GRACE = 5  # seconds for a step that is out of time to say what it has found


def passes(title: str, arguments: tuple[str, ...], deadline: float) -> bool:
    """Run Python until it ends or `time.monotonic` passes the deadline, and print its output."""
    if deadline <= time.monotonic():
        print(f"{title}: OUT OF TIME, not started", flush=True)
        return False
    search_path = os.pathsep.join([*PATHS, *filter(None, [os.environ.get("PYTHONPATH")])])
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | {"CAROM_TEST_GPU": "1", "PYTHONPATH": search_path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        output = process.communicate(timeout=deadline - time.monotonic())[0]
        verdict = "FAILED" if process.returncode else "passed"
    except subprocess.TimeoutExpired:
        output, verdict = _interrupted(process), "OUT OF TIME"
    print(f"{title}: {verdict}\n{output}", end="", flush=True)
    return verdict == "passed"


def _interrupted(process: "subprocess.Popen[str]") -> str:
    process.send_signal(signal.SIGINT)
    try:
        return process.communicate(timeout=_GRACE)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return process.communicate()[0]


def versions() -> str:
    """Those of the packages that matter, under whichever names they are installed."""
    wanted = re.compile(r"numpy|numba|llvmlite|cupy|cuda.core|nvidia.(nvvm|nvjitlink)", re.I)
    found = {(x.metadata["Name"] or "", x.version) for x in importlib.metadata.distributions()}
    return ", ".join(f"{name} {version}" for name, version in sorted(found) if wanted.match(name))


def main() -> None:
    start, sys.path[:1] = time.monotonic(), PATHS
    import carom
    from benchmarks import gpu
    from benchmarks.harness import CORES
    from carom.gpu.select import device_named

    try:
        card = gpu.card_name(device_named("cuda"))
    except carom.InputError as error:
        sys.exit(f"carom: {error}")
    print(f"{card}, {len(CORES)} CPU cores; {versions()}", flush=True)
    # Most of the time goes on compiling, so all that is not timed runs side by side.
    steps = {f"the answer for {name}": (*BENCHMARK, name, "--check") for name in gpu.CASES}
    for file in sorted(ROOT.glob("tests/gpu/test_*.py")):
        steps |= {} if file.name in NEEDS_NO_GPU else {file.name: (*PYTEST, str(file))}
    with ThreadPoolExecutor(len(CORES)) as pool:
        passed = list(pool.map(lambda step: passes(*step, start + TESTS_END), steps.items()))
    for left, name in zip(range(len(gpu.CASES), 0, -1), gpu.CASES, strict=True):
        # A case may take nearly twice its share of the time that is left.
        share = (start + BENCHMARKS_END - time.monotonic()) * 2 / (left + 1)
        passed.append(passes(name, (*BENCHMARK, name), time.monotonic() + share))
    failed = [name for name, ok in zip([*steps, *gpu.CASES], passed, strict=True) if not ok]
    verdict = f"FAILED: {'; '.join(failed)}" if failed else "all passed"
    print(f"{verdict}; {time.monotonic() - start:.0f} s in all")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
