"""The three ways in which a function is compiled.

All of them run without reference counts, so passing an array costs nothing and none can be
allocated: the caller supplies buffers, or the function takes a `local_array`. None has `fastmath`,
which would break exact arithmetic, and an index never counts from the end.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from carom.runtime.compile.cache import KernelCache
from carom.runtime.compile.linking import Helper, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# An option that is left out is inherited from whichever caller is compiled first.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": False,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "forceinline": False,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(function, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)
    compiled._cache = KernelCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that compiled code calls. It stays a call."""
    return cast(Function, Helper(function, **_OPTIONS))


def inline(function: Function) -> Function:
    """Compile a function that is merged into the compiled code that calls it."""
    return cast(Function, Helper(function, **_OPTIONS | {"forceinline": True}))
