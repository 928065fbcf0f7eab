"""Run the code that numba-cuda makes of a kernel on the CPU, and compile it to a cubin too.

The CPU launcher tests the algorithms. This tests what it cannot: numba-cuda's own typing and
lowering, that the threads of a group stay together and make up its lanes, and that the parameters
of a launch are those that the kernel takes.
"""

import ctypes
import ctypes.util
import pickle
import re
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np

from carom.gpu.cuda import Cuda
from carom.runtime.compile.cache import CacheFile
from carom.runtime.compile.sources import fingerprint

SM_90 = 9, 0
_THREADS = Path(__file__).with_name("threads.ll").read_text()
_C_LIBRARY = ctypes.CDLL(ctypes.util.find_library("m"))
_STACK_BYTES, _CONTEXT_WORDS = 1 << 22, 1024
_LINK, _STACK, _STACK_SIZE = 1, 2, 4  # the words of glibc's `ucontext_t`


class Compiled(NamedTuple):
    symbol: str
    cubin: bytes
    parameters: list  # the size of each in bytes, as the PTX declares them
    arithmetic: frozenset  # the PTX's float64 instructions that could be fused or are
    calls: frozenset  # of libdevice
    host_object: bytes
    registers: int
    local_bytes: int  # of each thread's stack


def ptx_arithmetic(ptx):
    return frozenset(re.findall(r"\b(?:mul|add|sub|fma|mad)(?:\.r.)?\.f64\b", ptx))


def compile_both_ways(work, arguments):
    keys = (
        fingerprint("carom.gpu.compiler"),
        Path(__file__).read_text(),
        _THREADS,
        llvm.get_host_cpu_name(),
    )
    entry = CacheFile(f"{work.name}.test", work.sources, *keys, str(numba.typeof(arguments)))
    if stored := entry.read():
        return Compiled(*pickle.loads(stored))
    from carom.gpu.compiler import link, lower, to_ptx

    lowered = lower(work, arguments, SM_90)
    ptx = to_ptx(lowered, SM_90)
    header = re.search(rf"\.entry {re.escape(lowered.entry)}\((.*?)\)", ptx.decode(), re.DOTALL)[1]
    sizes = [int(bits) // 8 for bits in re.findall(r"\.param \.[a-z](\d+)", header)]
    calls = frozenset(re.findall(r"__nv_\w+", "".join(lowered.modules)))
    arithmetic, host_object = ptx_arithmetic(ptx.decode()), _for_host(lowered)
    cubin, *needs = link(ptx, SM_90)
    compiled = Compiled(lowered.entry, cubin, sizes, arithmetic, calls, host_object, *needs)
    entry.write(pickle.dumps(tuple(compiled)))
    return compiled


def _machine():
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)


def _linked(texts):
    """In halves, since adding modules one by one takes quadratic time."""
    if len(texts) > 1:
        whole = _linked(texts[::2])
        return whole.link_in(_linked(texts[1::2])) or whole
    text = re.sub(r"^(target |!nvvm).*", "", texts[0], flags=re.MULTILINE)
    text = re.sub(r"llvm\.nvvm\.(read\.ptx\.)?", "", text).replace("linkonce_odr", "weak_odr")
    return llvm.parse_assembly(text)


def _for_host(lowered):
    whole = _linked(lowered.modules)
    kinds = [str(argument.type) for argument in whole.get_function(lowered.entry).arguments]
    loads = [
        f"%p{k} = load {kind}, ptr getelementptr (i64, ptr @parameters, i32 {k})"
        for k, kind in enumerate(kinds)
    ]
    values = ", ".join(f"{kind} %p{k}" for k, kind in enumerate(kinds))
    caller = [
        f"@parameters = global [{len(kinds)} x i64] zeroinitializer",
        f'declare void @"{lowered.entry}"({", ".join(kinds)})',
        *("define void @call_kernel() {", *loads),
        *(f'call void @"{lowered.entry}"({values})', "ret void }"),
    ]
    whole.link_in(llvm.parse_assembly("\n".join([_THREADS, *caller])))
    return _machine().emit_object(whole)


class _Loaded:
    """A kernel that is called as CuPy's are."""

    def __init__(self, compiled, width):
        for name in compiled.calls:
            if function := getattr(_C_LIBRARY, name.removeprefix("__nv_"), None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
        self._compiled, self._width = compiled, width
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.host_object))
        self._engine.finalize_object()

    def _global(self, name, kind, length):
        address = self._engine.get_global_value_address(name)
        return np.ctypeslib.as_array((kind * length).from_address(address))

    def __call__(self, grid, block, parameters):
        assert all(isinstance(value, np.generic) for value in parameters)
        assert [value.itemsize for value in parameters] == self._compiled.parameters
        words = b"".join(value.tobytes().ljust(8, b"\0") for value in parameters)
        self._global("parameters", ctypes.c_int64, len(parameters))[:] = np.frombuffer(words, int)
        registers = self._global("registers", ctypes.c_int32, 3)
        alone = ctypes.CFUNCTYPE(None)(self._engine.get_function_address("call_kernel"))
        run = alone if self._width == 1 else self._group_runner()
        # One past the end shows that the spare threads of the last block do nothing.
        count = min(grid[0] * block[0] // self._width, int(parameters[0]) + 1)
        for thread in reversed(range(0, count * self._width, self._width)):
            registers[:] = thread % block[0], thread // block[0], block[0]
            run()

    def _group_runner(self):
        contexts, stacks = np.zeros((9, _CONTEXT_WORDS), int), np.empty((8, _STACK_BYTES), np.uint8)
        pointers = [ctypes.c_void_p(row.ctypes.data) for row in contexts]
        self._global("contexts", ctypes.c_int64, 9)[:] = [pointer.value for pointer in pointers]
        sizes = {"turns": 8, "ended": 1, "fault": 1}
        turns, ended, fault = (self._global(x, ctypes.c_int32, n) for x, n in sizes.items())
        start = ctypes.c_void_p(self._engine.get_function_address("run_thread"))

        def run():
            turns[:] = ended[:] = 0
            for lane in range(8):
                _C_LIBRARY.getcontext(pointers[lane])
                fields = pointers[lane + 1].value, stacks[lane].ctypes.data, _STACK_BYTES
                contexts[lane, [_LINK, _STACK, _STACK_SIZE]] = fields
                _C_LIBRARY.makecontext(pointers[lane], start, 0)
            _C_LIBRARY.swapcontext(pointers[8], pointers[0])
            assert not fault[0], "the threads of a group have parted ways"
            assert not np.ptp(turns), "the threads of a group have met unequally often"

        return run


class Emulated(Cuda):
    """The CUDA device with its own `launch`, down to the call that CuPy would get."""

    def __init__(self, cupy):
        super().__init__(cupy, 0)
        self.compiled, self.groups_to_fill = {}, 5

    def _load(self, work, arguments):
        assert work not in self.compiled, f"{work.name} is launched with two signatures"
        self.compiled[work] = compile_both_ways(work, arguments)
        return _Loaded(self.compiled[work], work.width)
