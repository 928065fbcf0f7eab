"""The check for a real GPU must work the first time that it meets one."""

from pathlib import Path

import pytest

from benchmarks import gpu as benchmark
from tests.samples import run_python

ROOT = Path(__file__).parents[2]
BARE = """
import sys, runpy
class Missing:
    def find_spec(name, *_):
        if name in ("typer", "rich", "hypothesis", "trimesh", "matplotlib", "igl", "ipctk", "dask"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Missing)
import pytest
code = pytest.main(["-q", "--collect-only", "tests/gpu"])
print("collected with", int(code))
runpy.run_path("benchmarks/gpu_check.py", run_name="__main__")
"""


@pytest.mark.large
def test_it_needs_no_other_package_and_says_that_the_gpu_is_missing(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    result = run_python("-c", BARE, CUDA_VISIBLE_DEVICES="")
    assert "collected with 0" in result.stdout.splitlines(), result.stdout
    assert result.returncode == 1
    assert result.stderr.startswith(("carom: no CUDA GPU", "carom: the GPU back end needs"))


@pytest.mark.parametrize(
    ("case", "sizes"),
    [
        (benchmark.boxes, [1000]),
        (benchmark.self_intersection, [12]),
        (benchmark.cloth, [60]),
        (benchmark.poses, [20, 100]),
        (benchmark.tori, [12, 60]),
    ],
)
def test_each_benchmark_checks_its_answer_and_runs(gpu, case, sizes):
    job, _, _ = case(gpu.device, *sizes)
    assert job() is not None
