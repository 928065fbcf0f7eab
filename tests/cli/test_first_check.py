import gc

import numba
import pytest

from carom.cli import first_check
from carom.runtime.compile import cache
from tests.samples import run_python
from tests.view.conftest import EXAMPLE

# In a new process, where no other query has given a kernel a second signature.
MISMATCHED = """
import sys, numba
from carom.cli.first_check import SAMPLES
from carom.review.options import CheckOptions
from carom.review.report import check_files
check_files([sys.argv[1]], CheckOptions(clearance=0.5))
print([x for x, y in SAMPLES.items() if x.signatures != [tuple(map(numba.typeof, y))]])
"""


@pytest.mark.large
def test_a_check_calls_each_kernel_as_it_is_compiled_ahead(tmp_path):
    run_python(EXAMPLE, "--output", tmp_path / "gearbox.3mf")
    result = run_python("-c", MISMATCHED, tmp_path / "gearbox.3mf")
    assert result.stdout == "[]\n", result.stderr


@pytest.mark.parametrize("cores", [2, 3, 64])
@pytest.mark.parametrize("measures_gaps", [False, True])
def test_no_kernel_is_compiled_by_two_processes(cores, measures_gaps):
    shared = [x for share in first_check._shares(measures_gaps, cores) for x in share]
    assert len(set(shared)) == len(shared) > 0
    assert set(shared) <= set(first_check.SAMPLES)


@pytest.mark.large
def test_the_check_waits_for_a_kernel_that_another_process_compiles(tmp_path, monkeypatch):
    kernel = first_check.self_fans._search
    monkeypatch.setenv("CAROM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(first_check, "_shares", lambda *_: [[kernel]])
    with first_check.compiling_ahead(False):
        cache.announce_compile(first_check._name(kernel))
        assert any("self_fans" in str(path) for path in tmp_path.rglob("*"))


def test_a_process_that_dies_leaves_its_kernels_to_the_check(monkeypatch):
    unknown = numba.njit(lambda: 0)
    monkeypatch.setattr(first_check, "_shares", lambda *_: [[unknown]])
    with first_check.compiling_ahead(False):
        cache.announce_compile(first_check._name(unknown))
        assert not gc.isenabled()
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)
