"""Connect a Numba dispatcher to carom's compile cache. This uses private methods of Numba."""

import pickle
from collections.abc import Callable
from typing import Any

from numba.core import compiler, serialize

from carom.runtime.compile.cache import CacheFile, announce_compile
from carom.runtime.compile.sources import fingerprint


class KernelCache:
    """The object that a dispatcher asks for compiled code, and hands newly compiled code to.

    `route` is the fingerprint of the module that compiles the function, so that neither route is
    served the other's code, nor that of an earlier version of itself.
    """

    def __init__(self, function: Callable[..., Any], route: str | None) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = fingerprint(function.__module__)
        self._route = route

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        file = self._file(signature, context.codegen())
        if (stored := file.read()) is None:
            announce_compile(self._name)
            stored = file.read()  # an observer may have waited for another process to write it
        return stored and compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._sources is not None and not compiled.library.has_dynamic_globals:
            self._file(signature, compiled.codegen).write(serialize.dumps(compiled._reduce()))

    def _file(self, signature: Any, codegen: Any) -> CacheFile:
        processor = codegen.magic_tuple()
        return CacheFile(self._name, self._sources, self._route, str(signature), processor)
