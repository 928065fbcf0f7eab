"""The three decorators that compile a function, and the choice of the route that they take.

All compiled code runs without reference counts, so passing an array costs nothing and none can be
allocated: the caller supplies buffers, or the function takes a `local_array`. Nothing has
`fastmath`, which would break exact arithmetic. A computed index must never be negative.
"""

import importlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba

from carom.runtime.compile.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# The releases of Numba on which the whole test suite has passed by the fast route.
_TESTED_RELEASES = ("0.68.",)

# An option that is left out is inherited from whichever caller is compiled first.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": False,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "forceinline": False,
}


def route_for(numba_version: str) -> str:
    """The name of the route: "fast" on a tested release of Numba, and "ordinary" on any other.

    `CAROM_ORDINARY_NUMBA=1` chooses the ordinary route on every release.
    """
    forced = os.environ.get("CAROM_ORDINARY_NUMBA", "") not in ("", "0")
    return "fast" if numba_version.startswith(_TESTED_RELEASES) and not forced else "ordinary"


ROUTE = route_for(numba.__version__)
# Only the chosen route is imported: the fast one needs names that another Numba may not have.
_route = importlib.import_module(f"carom.runtime.compile.{ROUTE}_route")
_route_fingerprint = fingerprint(_route.__name__)


class HelperSource(NamedTuple):
    """What a helper was made from, for a compiler other than the CPU's."""

    helper: Any  # what the decorator returned; holding it keeps its id from being used again
    function: Callable[..., Any]
    is_inline: bool


_helper_sources: dict[int, HelperSource] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    options = _OPTIONS | {"nogil": True}
    return cast(Function, _route.make_kernel(function, options, _route_fingerprint))


def helper(function: Function) -> Function:
    """Compile a function that compiled code calls. On the fast route it is never inlined."""
    return _make_helper(function, is_inline=False)


def inline(function: Function) -> Function:
    """Compile a function that is merged into the compiled code that calls it."""
    return _make_helper(function, is_inline=True)


def helper_source(value: object) -> HelperSource | None:
    """The source of a function that `helper` or `inline` returned, or None for any other value."""
    return _helper_sources.get(id(value))


def _make_helper(function: Function, *, is_inline: bool) -> Function:
    made = _route.make_helper(function, _OPTIONS | {"forceinline": is_inline})
    _helper_sources[id(made)] = HelperSource(made, function, is_inline)
    return cast(Function, made)
