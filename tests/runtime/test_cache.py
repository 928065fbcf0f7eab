import shutil
from pathlib import Path

import pytest

import carom
from tests.samples import run_python

PROBE = """
from carom.probe import answer
from carom.runtime.compile.cache import on_compile
compiled = []
with on_compile(lambda _: compiled.append(1)):
    print(answer(), "compiled" if compiled else "cached")
"""
KERNEL = """
from carom.probe_middle import middle
from carom.runtime.compile.jit import kernel
@kernel
def answer():
    return middle()
"""
MIDDLE = """
from carom import probe_leaf
from carom.runtime.compile.jit import helper
@helper
def middle():
    return probe_leaf.VALUE
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package with one more kernel, whose answer comes from two imports away."""
    package = tmp_path / "site" / "carom"
    shutil.copytree(Path(carom.__file__).parent, package, ignore=shutil.ignore_patterns("__pyc*"))
    (package / "__init__.py").write_text("")
    (package / "probe.py").write_text(KERNEL)
    (package / "probe_middle.py").write_text(MIDDLE)
    (package / "probe_leaf.py").write_text("VALUE = 1\n")
    return package


def probe(install, cache):
    result = run_python("-B", "-c", PROBE, PYTHONPATH=install.parent, CAROM_CACHE_DIR=cache)
    assert result.stderr == ""
    return result.stdout.strip()


def test_an_edit_to_a_callee_is_seen_and_nothing_is_written_to_the_install(install, tmp_path):
    before = sorted(install.rglob("*"))
    assert probe(install, tmp_path / "cache") == "1 compiled"
    (install / "probe_leaf.py").write_text("VALUE = 2\n")
    assert probe(install, tmp_path / "cache") == "2 compiled"
    assert sorted(install.rglob("*")) == before


def test_a_damaged_file_costs_one_compilation(install, tmp_path):
    probe(install, tmp_path / "cache")
    (stored,) = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:-100] + bytes(100))
    assert probe(install, tmp_path / "cache") == "1 compiled"
    assert probe(install, tmp_path / "cache") == "1 cached"


def test_a_cache_that_cannot_be_made_is_done_without(install, tmp_path):
    (tmp_path / "file").touch()
    assert probe(install, tmp_path / "file" / "cache") == "1 compiled"


def test_the_package_imports_itself_only_in_the_form_that_the_cache_reads():
    for path in Path(carom.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if "carom.runtime.compile.jit" in source:
            assert "\nimport carom" not in source, path
