"""`python benchmarks/gpu_check.py`: the GPU back end's tests on a real GPU, then its benchmarks.

It needs only NumPy, SciPy, Numba, numba-cuda, CuPy and pytest; carom need not be installed.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PATHS = [str(ROOT / "src"), str(ROOT)]
NEEDS_NO_GPU = {"test_cuda.py", "test_check.py"}


def passes(test_file: Path) -> bool:
    search_path = os.pathsep.join([*PATHS, *filter(None, [os.environ.get("PYTHONPATH")])])
    result = subprocess.run(
        # A warning from another version of CuPy or NumPy is no failure of carom's.
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-o", "filterwarnings=", test_file],
        cwd=ROOT,
        env=os.environ | {"CAROM_TEST_GPU": "1", "PYTHONPATH": search_path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(f"{test_file.name}\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> None:
    sys.path[:1] = PATHS
    import carom
    from benchmarks import gpu
    from carom.cli.info import info
    from carom.runtime.threads import thread_count

    start = time.perf_counter()
    try:
        carom.Scene(device="cuda")
    except carom.InputError as error:
        sys.exit(f"carom: {error}")
    info()
    files = [x for x in sorted(ROOT.glob("tests/gpu/test_*.py")) if x.name not in NEEDS_NO_GPU]
    with ThreadPoolExecutor(thread_count(None)) as pool:  # most of the time goes on compiling
        passed = all(list(pool.map(passes, files)))
    gpu.run()
    print(f"tests {'passed' if passed else 'FAILED'}; {time.perf_counter() - start:.0f} s in all")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
