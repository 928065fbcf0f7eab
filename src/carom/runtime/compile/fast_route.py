"""The fast route: compile a kernel and its helpers as one unit.

Left alone, Numba optimises every function and makes machine code for it, together with a fresh
copy of all that it calls, so the time grows with the depth of the calls. Here a helper stops at
unoptimised LLVM code, and the kernel links each of them once. This reaches into Numba's compiler,
so it is used only on the releases that `jit.py` lists.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding
from numba import types
from numba.core.cgutils import normalize_ir_text
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering, NoPythonSupportedFeatureValidation

from carom.runtime.compile.collector import collector_paused
from carom.runtime.compile.kernel_cache import KernelCache
from carom.runtime.compile.lowering import LeanLowering, caller_of
from carom.runtime.compile.passes import PlainIntegers
from carom.runtime.compile.remembering import calls_remembered

# Each of these passes searches every function for a construct that no kernel uses.
_UNUSED_PASSES = {
    *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "RewriteDynamicRaises"),
    *("InlineInlinables", "InlineOverloads", "NopythonRewrites", "DumpParforDiagnostics"),
    *("FindLiterallyCalls", "LiteralUnroll", "LiteralPropagationSubPipelinePass"),
    "IRLegalization",  # which marks where each variable dies, for its reference count
}


def make_kernel(function: Callable[..., Any], options: dict[str, Any], route: str | None) -> Any:
    """A Numba dispatcher that links the function's helpers once and is cached on disk."""
    dispatcher = numba.njit(function, pipeline_class=_KernelCompiler, **options)
    dispatcher._cache = KernelCache(function, route)
    return dispatcher


def make_helper(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that compiled code can call."""
    return _Helper(function, **options)


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A helper's LLVM code, which is neither optimised nor turned into machine code."""

    def add_ir_module(self, module: Any) -> None:
        """A helper has just one. It is verified as part of each kernel."""
        for function in module.functions:
            if not (function.is_declaration or function.linkage):
                function.linkage = "linkonce_odr"
        self._final_module = binding.parse_assembly(normalize_ir_text(str(module)))
        self._final_module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._shared_module, self._finalized = self._final_module, True


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's LLVM code, with one copy of every helper that it reaches."""

    def finalize(self) -> None:
        self._linking_libraries = _callers_first(self)[1:]
        super().finalize()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Optimise once. Numba's earlier rounds remove reference counts, and kernels have none."""
        # A function that nothing outside can call loses its unused arguments and error codes.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith("_ZN"):
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _callers_first(root: Any) -> list[Any]:
    """`root` and the libraries that it needs, each before those that it calls.

    The order matters because the linker drops a function that nothing calls yet.
    """
    finished: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library is root or isinstance(library, _HelperLibrary):
            for callee in library._linking_libraries:
                if callee not in finished:
                    visit(callee)
        finished[library] = None

    visit(root)
    return list(reversed(finished))


class _Pipeline(PassManager):  # type: ignore[misc]
    def _runPass(self, index: int, step: Any, state: Any) -> None:
        """Run a pass without Numba's timing, events and checks, which cost more than most do."""
        step.analysis = self._analysis
        step.run_pass(state)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (usual,), pipeline = super().define_pipelines(), _Pipeline("carom")
        pipeline.passes = [
            (LeanLowering if step is NativeLowering else step, text)
            for step, text in usual.passes
            if step.__name__ not in _UNUSED_PASSES
        ]
        pipeline.add_pass_after(PlainIntegers, NoPythonSupportedFeatureValidation)
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused(), calls_remembered():
            return super().compile_extra(function)


class _HelperCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        library = self.state.library = _HelperLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        if not self.state.flags.forceinline:
            library.get_function(compiled.fndesc.llvm_func_name).add_function_attribute("noinline")
        # Numba finds a callee by its entry point, which need only be unique.
        entry_point = functools.partial(function)
        context._defns[entry_point].append(caller_of(compiled), compiled.fndesc.argtypes)
        return compiled._replace(entry_point=entry_point)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """A function that has machine code only within the kernels that call it."""

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """Type a constant argument as a plain number, so that one compilation serves them all."""
        return super().get_call_template(tuple(map(types.unliteral, args)), keywords)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled
