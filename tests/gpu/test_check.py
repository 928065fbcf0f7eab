"""The check for a real GPU must work the first time that it meets one."""

import re
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from benchmarks import gpu as benchmark
from benchmarks import gpu_check
from tests.gpu.conftest import standing_in
from tests.gpu.emulator import Emulated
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
    job, on_cpu, _, _ = case(gpu.device, *sizes)
    assert job() is not None
    assert on_cpu() is not None


@pytest.mark.large
def test_a_benchmark_goes_on_after_a_failure_and_says_where_the_time_went(monkeypatch, capsys):
    pytest.importorskip("numba_cuda")
    standing_in(monkeypatch, Emulated)
    cases = {"broken": lambda _: 1 / 0, "some boxes": partial(benchmark.boxes, count=50)}
    monkeypatch.setattr(benchmark, "CASES", cases)
    assert not benchmark.run()
    report = r"broken: FAILED.*ZeroDivision.*some boxes +\d+ CPU cores .*, stand-in .* ≤ 1 ms"
    report += r".* 9 launches, 2 read-backs, [\d.]+ .?s in kernels.*s  gpu\.\w+"
    assert re.search(report, capsys.readouterr().out, re.DOTALL)


def test_a_step_that_fails_or_runs_out_of_time_is_reported(capsys):
    def passes(script, seconds):
        return gpu_check.passes("step", ("-uc", script), time.monotonic() + seconds)

    assert passes("print(1)", 60)
    assert not passes("print(2); exit(3)", 60)
    assert not passes("print(4)", 0)
    assert not passes("import time; time.sleep(60)", 0.5)
    lines = ["step: passed", "1", "step: FAILED", "2", "step: OUT OF TIME, not started"]
    assert capsys.readouterr().out.splitlines()[:6] == [*lines, "step: OUT OF TIME"]


def test_the_check_runs_every_step_whatever_fails(gpu, monkeypatch, capsys):
    started = []

    def passes(title, arguments, deadline):
        started.append(title)
        assert 0 < deadline - time.monotonic() < 475
        return title != "test_elements.py"

    monkeypatch.setattr(gpu_check, "passes", passes)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with pytest.raises(SystemExit, match="True"):
        gpu_check.main()
    assert "test_pairs.py" in started
    assert started[-len(benchmark.CASES) :] == list(benchmark.CASES)
    first, last = capsys.readouterr().out.splitlines()
    assert re.match(r"stand-in, \d+ CPU cores; .*numba \d", first)
    assert last.startswith("FAILED: test_elements.py; ")
