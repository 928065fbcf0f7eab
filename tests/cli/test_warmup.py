import pickle

import pytest
from typer.testing import CliRunner

from carom.cli import app, warmup_tours
from carom.runtime.compile.jit import ROUTE
from tests.samples import run_python

# In a new process, where no other test has loaded a kernel. A GPU's are in tests/gpu/test_cuda.py.
UNREACHED = """
import gc, importlib, pkgutil, carom
from carom.cli.warmup_tours import tours
from carom.gpu.device import PerGroup, PerThread
from carom.runtime.compile.kernel_cache import KernelCache
from numba.core.registry import CPUDispatcher
for tour in tours("cpu").values():
    tour()
for module in pkgutil.walk_packages(carom.__path__, "carom."):
    source = module.module_finder.find_spec(module.name).loader.get_source(module.name)
    if "@kernel" in source:
        importlib.import_module(module.name)
everything = gc.get_objects()
for_gpus = {
    id(x.loop) for x in everything
    if type(x) in (PerThread, PerGroup)
    and not x.name.startswith(("carom.methods.passes", "carom.cli"))
}
kernels = [x for x in everything if type(x) is CPUDispatcher and type(x._cache) is KernelCache]
missed = [x._cache._name for x in kernels if not x.overloads and id(x) not in for_gpus]
print(len(kernels) > 100, missed)
"""


@pytest.mark.skipif(ROUTE != "fast", reason="finds the kernels by the fast route's cache")
def test_the_tours_reach_every_kernel():
    result = run_python("-c", UNREACHED)
    assert result.stdout == "True []\n", result.stderr


def test_the_command_runs_a_tour_in_another_process(monkeypatch):
    name = "boxes and spheres"
    tour = warmup_tours.tours("cpu")[name]
    assert pickle.dumps(warmup_tours.tours("cpu"))
    monkeypatch.setattr(warmup_tours, "tours", lambda _: {name: tour})
    result = CliRunner().invoke(app, ["warmup", "--workers", "2"])
    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[0].endswith(f"s  {name}")


def test_a_cache_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CAROM_CACHE_DIR", str(tmp_path / "file" / "cache"))
    result = CliRunner().invoke(app, ["warmup"])
    assert (result.exit_code, "set CAROM_CACHE_DIR" in result.stderr) == (2, True)
