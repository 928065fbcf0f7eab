"""Compile with Numba's own pipeline, on a release that the fast route was not tested on.

The answers are the same, because no kernel relies on what the fast route changes:

- The fast route takes a computed index to be unsigned, and Numba lets a negative one count from
  the end. No kernel computes one: `make test-bounds` would report it as out of bounds.
- The fast route refuses a variable that turns from an integer into a float. That changes no code
  which it accepts.
- On both routes a helper sees a constant argument as a plain number, not as a literal type.
- Here LLVM may inline any helper. A `local_array` then lies in the caller's stack frame, which
  makes no difference, since no function returns one.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from carom.runtime.compile.cache import announce_compile


def make_kernel(function: Callable[..., Any], options: dict[str, Any], route: str | None) -> Any:
    """A Numba dispatcher, with carom's disk cache if this release of Numba can use it."""
    dispatcher = numba.njit(function, **options)
    with contextlib.suppress(ImportError, AttributeError):
        from carom.runtime.compile.kernel_cache import KernelCache

        dispatcher._cache = _OptionalCache(KernelCache(function, route), dispatcher._cache)
    return dispatcher


def make_helper(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A function that compiled code can call.

    It is an `overload` because Numba would compile a dispatcher anew for each constant argument.
    """

    @functools.wraps(function)
    def stub(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    @overload(stub, jit_options=options, strict=False)  # type: ignore[untyped-decorator]
    def implementation(*arguments: Any, **keywords: Any) -> Any:
        return function

    return stub


class _OptionalCache:
    """A `KernelCache` whose every failure costs only a compilation.

    Numba has no public way to store compiled code that notices a change in a callee, so the cache
    uses private methods, which an untested release may have changed.
    """

    def __init__(self, cache: Any, no_cache: Any) -> None:
        self._cache, self._no_cache = cache, no_cache

    def load_overload(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._cache.load_overload(*arguments, **keywords)
        except Exception:
            announce_compile("a kernel")
            return None

    def save_overload(self, *arguments: Any, **keywords: Any) -> None:
        with contextlib.suppress(Exception):
            self._cache.save_overload(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        """Any other request goes to the dispatcher's original cache, which stores nothing."""
        return getattr(self._no_cache, name)
