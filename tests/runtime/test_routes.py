"""The two compile routes. `make test-ordinary` runs tests of the queries on the ordinary one."""

import ast
from pathlib import Path

import numba
import pytest

import carom
from carom.runtime.compile.jit import route_for
from tests.samples import run_python

PROBE = """
import sys, numpy as np
from carom.runtime.checks import largest_magnitude
from carom.runtime.compile.cache import on_compile
compiled = []
with on_compile(lambda _: compiled.append(1)):
    print(largest_magnitude(np.array([1.0, -3.0])), "compiled" if compiled else "quiet")
names = "fast_route", "ordinary_route", "passes"
print(*(name for name in names if f"carom.runtime.compile.{name}" in sys.modules))
"""
UNTESTED_NUMBA = "import sys, numba; numba.__version__ = '0.999.0'\n"


def probe(cache, before="", **environment):
    environment = {"CAROM_CACHE_DIR": cache, "CAROM_ORDINARY_NUMBA": ""} | environment
    result = run_python("-c", before + PROBE, **environment)
    assert result.stderr == ""
    return result.stdout.splitlines()


@pytest.mark.parametrize(
    ("version", "variable", "route"),
    [
        ("0.68.1", "", "fast"),
        ("0.68.1", "0", "fast"),
        ("0.68.1", "1", "ordinary"),
        ("0.67.0", "", "ordinary"),
        ("0.69.0rc1", "", "ordinary"),
        ("0.680.0", "", "ordinary"),
    ],
)
def test_only_a_tested_release_takes_the_fast_route(monkeypatch, version, variable, route):
    monkeypatch.setenv("CAROM_ORDINARY_NUMBA", variable)
    assert route_for(version) == route


def test_neither_route_imports_the_other_or_is_served_its_code(tmp_path, monkeypatch):
    monkeypatch.delenv("CAROM_ORDINARY_NUMBA", raising=False)
    if route_for(numba.__version__) != "fast":
        pytest.skip("this release of Numba has only the ordinary route")
    assert probe(tmp_path) == ["3.0 compiled", "fast_route passes"]
    assert probe(tmp_path, CAROM_ORDINARY_NUMBA=1) == ["3.0 compiled", "ordinary_route"]
    assert probe(tmp_path, CAROM_ORDINARY_NUMBA=1) == ["3.0 quiet", "ordinary_route"]


@pytest.mark.parametrize(
    ("change", "answer", "files"),
    [
        ("del numba.core.compiler.CompileResult._reduce", "3.0 compiled", 0),
        ("del numba.core.compiler.CompileResult._rebuild", "3.0 compiled", 1),
        ("sys.modules['carom.runtime.compile.kernel_cache'] = None", "3.0 quiet", 0),
    ],
    ids=["cannot save", "cannot load", "cannot import"],
)
def test_a_numba_whose_private_names_have_changed_only_loses_the_cache(
    tmp_path, change, answer, files
):
    for _ in range(1 + files):
        assert probe(tmp_path, UNTESTED_NUMBA + change) == [answer, "ordinary_route"]
    assert len(list(tmp_path.iterdir())) == files


def is_call_of(node, name):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == name


def test_no_function_returns_a_local_array():
    """It would dangle, and what it then held would depend on what each route inlines."""
    sources = (path.read_bytes() for path in Path(carom.__file__).parent.rglob("*.py"))
    trees = [ast.parse(source) for source in sources if b"local_array(" in source]
    results = {
        function.name: ast.unparse(function.returns)
        for tree in trees
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        and any(is_call_of(node, "local_array") for node in ast.walk(function))
    }
    assert "descend" in results
    assert [name for name, result in results.items() if "Array" in result] == []
