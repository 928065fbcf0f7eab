"""Run the code that numba-cuda makes of a kernel on the CPU, and compile it to a cubin too.

The CPU launcher tests the algorithms. This tests what it cannot: numba-cuda's own typing and
lowering, and that the parameters of a launch are those that the kernel takes.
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
_REGISTERS = "tid.x", "ctaid.x", "ntid.x"
# The functions of libdevice that are not the C library's under another name.
_BODIES = {
    "__nv_dmul_rn": "%r = fmul double %0, %1\n ret double %r",
    "__nv_isinfd": "%a = call double @llvm.fabs.f64(double %0)\n"
    "%c = fcmp oeq double %a, 0x7FF0000000000000\n %r = zext i1 %c to i32\n ret i32 %r",
}
_C_LIBRARY = ctypes.CDLL(ctypes.util.find_library("m"))
_C_TYPES = {"b": ctypes.c_int8, "i": ctypes.c_int64, "f": ctypes.c_double}


class Compiled(NamedTuple):
    symbol: str
    cubin: bytes
    parameters: list  # the size of each in bytes, as the PTX declares them
    arithmetic: frozenset  # the PTX's float64 instructions that could be fused or are
    calls: frozenset  # of libdevice
    host_object: bytes


def ptx_arithmetic(ptx):
    return frozenset(re.findall(r"\b(?:mul|add|sub|fma|mad)(?:\.r.)?\.f64\b", ptx))


def compile_both_ways(work, arguments):
    keys = fingerprint("carom.gpu.compiler"), Path(__file__).read_text(), llvm.get_host_cpu_name()
    entry = CacheFile(f"{work.name}.test", work.sources, *keys, str(numba.typeof(arguments)))
    if stored := entry.read():
        return Compiled(*pickle.loads(stored))
    from carom.gpu.compiler import link, lower, to_ptx

    lowered = lower(work, arguments, SM_90)
    ptx = to_ptx(lowered, SM_90)
    header = re.search(rf"\.entry {re.escape(lowered.entry)}\((.*?)\)", ptx.decode(), re.DOTALL)[1]
    sizes = [int(bits) // 8 for bits in re.findall(r"\.param \.[a-z](\d+)", header)]
    calls = frozenset(re.findall(r"__nv_\w+", "".join(lowered.modules)))
    arithmetic, host_object = ptx_arithmetic(ptx.decode()), _for_host(lowered, calls)
    compiled = Compiled(lowered.entry, link(ptx, SM_90), sizes, arithmetic, calls, host_object)
    entry.write(pickle.dumps(tuple(compiled)))
    return compiled


def _machine():
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)


def _for_host(lowered, calls):
    shims = ["@registers = global [3 x i32] zeroinitializer"]
    for k, register in enumerate(_REGISTERS):
        shims.append(
            f"define i32 @sreg.{register}() {{\n %p = getelementptr i32, ptr @registers, i32 {k}\n"
            "%v = load i32, ptr %p\n ret i32 %v }"
        )
    shims.append("declare double @llvm.fabs.f64(double)")
    shims.append(f"define double @__nv_dmul_rn(double, double) {{\n{_BODIES['__nv_dmul_rn']}\n}}")
    shims.append(f"define i32 @__nv_isinfd(double) {{\n{_BODIES['__nv_isinfd']}\n}}")
    shims.append("define void @membar.gl() {\n ret void }")  # its threads run one after another
    whole = None
    for text in [*lowered.modules, "\n".join(shims)]:
        text = re.sub(r"^(target |!nvvm).*", "", text, flags=re.MULTILINE)
        text = text.replace("llvm.nvvm.read.ptx.", "").replace("linkonce_odr", "weak_odr")
        module = llvm.parse_assembly(text.replace("llvm.nvvm.membar", "membar"))
        whole = module if whole is None else whole.link_in(module) or whole
    return _machine().emit_object(whole)


class Emulated(Cuda):
    """The CUDA device with its own `launch`, down to the call that CuPy would get."""

    def __init__(self, cupy):
        super().__init__(cupy, 0)
        self.compiled = {}

    def _load(self, work, arguments):
        assert work not in self.compiled, f"{work.name} is launched with two signatures"
        compiled = self.compiled[work] = compile_both_ways(work, arguments)
        for name in compiled.calls - set(_BODIES):
            function = getattr(_C_LIBRARY, name.removeprefix("__nv_"))
            llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.host_object))
        engine.finalize_object()
        registers = (ctypes.c_int32 * 3).from_address(engine.get_global_value_address("registers"))

        def run(grid, block, parameters):
            assert all(isinstance(value, np.generic) for value in parameters)
            assert [value.itemsize for value in parameters] == compiled.parameters
            values = [_C_TYPES[value.dtype.kind](value.item()) for value in parameters]
            kernel = ctypes.CFUNCTYPE(None)(engine.get_function_address(compiled.symbol))
            for thread in reversed(range(grid[0] * block[0])):
                registers[:] = thread % block[0], thread // block[0], block[0]
                kernel(*values)

        return run
