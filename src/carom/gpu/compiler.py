"""Compile per-thread functions for CUDA, from the same source as for the CPU. No driver is needed.

This is the only module that knows numba-cuda. It reaches into its compiler for the NVVM code,
which is the reason for the upper bound on its version: left alone, NVVM fuses products into sums.
"""

import contextlib
import itertools
import re
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from carom.gpu import thread_lanes
from carom.gpu.device import PerThread
from carom.runtime import primitives
from carom.runtime.compile.jit import HelperSource, helper_source, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.simd import lanes
from carom.runtime.simd.types import LaneType


@contextlib.contextmanager
def _with_row_stack() -> Iterator[None]:
    """Lend NumPy `row_stack`, which NumPy 2.5 has dropped and numba-cuda 0.30 reads on import."""
    if hasattr(np, "row_stack"):
        yield
        return
    vars(np)["row_stack"] = np.vstack
    try:
        yield
    finally:
        del vars(np)["row_stack"]


with _with_row_stack():
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda
    from numba.cuda import compiler, dispatcher
    from numba.cuda.cudadrv import nvvm
    from numba.cuda.models import cuda_data_manager
    from numba.cuda.np import arrayobj  # noqa: F401  the module that reads the name

Capability = tuple[int, int]


@inline
def _do_nothing(*_: Any) -> None:
    pass


# All else emits plain LLVM code, which NVVM takes as it is.
_TWINS = {
    id(primitives.mul_rn): cuda.libdevice.dmul_rn,
    id(primitives.spare_array): primitives.no_array,
    id(primitives.prefetch): _do_nothing,
    id(allow_interrupt): _do_nothing,
    **{
        id(function): getattr(thread_lanes, name)
        for name, function in vars(lanes).items()
        if name in thread_lanes.TWINS
    },
}
cuda_data_manager.register(LaneType, thread_lanes.OwnLane)

_device_functions: dict[HelperSource, Any] = {}


class Lowered(NamedTuple):
    entry: str  # the kernel's symbol
    modules: list[str]  # of NVVM code


class Linked(NamedTuple):
    cubin: bytes
    registers: int  # of each thread
    local_bytes: int


def lower(work: PerThread, arguments: tuple[Any, ...], capability: Capability) -> Lowered:
    """The kernel `(threads, arguments)`, for arguments of the same types as these on the host."""
    with global_compiler_lock, _without_driver(capability):
        body, width = cuda.jit(_for_cuda(work.function), device=True), work.width

        def entry(threads: int, arguments: tuple[Any, ...]) -> None:
            thread = cuda.grid(1) // width
            if thread < threads:
                body(thread, *arguments)

        entry.__qualname__ = work.function.__name__  # what a profiler shows
        library, _ = compiler._compile_pyfunc_with_fixup(
            entry, (numba.int64, numba.typeof(arguments)), device=False, abi="numba", cc=capability
        )
        _keep_calls()
        return Lowered(library._entry_name, library.llvm_strs)


def to_ptx(lowered: Lowered, capability: Capability) -> bytes:
    """PTX in which every sum and product is rounded by itself, as on the CPU."""
    architecture = "compute_{}{}".format(*capability)
    return nvvm.compile_ir(lowered.modules, arch=architecture, opt=3, fma=0).rstrip(b"\0")


def link(ptx: bytes, capability: Capability) -> Linked:
    options = LinkerOptions(arch="sm_{}{}".format(*capability), verbose=True)
    linker = Linker(ObjectCode.from_ptx(ptx), options=options)
    cubin, log = bytes(linker.link("cubin").code), linker.get_info_log()
    needs = (re.findall(rf"(\d+) {what}", log) for what in ("registers", "(?:bytes )?stack"))
    return Linked(cubin, *(max(map(int, found), default=0) for found in needs))


@contextlib.contextmanager
def _without_driver(capability: Capability) -> Iterator[None]:
    """A device function asks the driver for the capability, and for nothing else."""
    original = dispatcher.get_current_device
    dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=capability)
    try:
        yield
    finally:
        dispatcher.get_current_device = original


def _for_cuda(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same code, in which the names of helpers stand for device functions."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if name in names:
            names[name] = _TWINS.get(id(names[name]), names[name])
        if source := helper_source(names.get(name)):
            if source not in _device_functions:
                _device_functions[source] = cuda.jit(_for_cuda(source.function), device=True)
            names[name] = _device_functions[source]
    return types.FunctionType(function.__code__, names, function.__name__)


def _keep_calls() -> None:
    """A `helper` stays a call here too. NVVM would merge megabytes of exact arithmetic."""
    compiled = (
        function.overloads.values()
        for source, function in _device_functions.items()
        if not source.is_inline
    )
    for result in itertools.chain.from_iterable(compiled):
        result.library.get_function(result.fndesc.llvm_func_name).attributes.add("noinline")
