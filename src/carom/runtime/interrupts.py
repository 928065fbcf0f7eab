"""Let Ctrl-C into a search that cannot stop and resume."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from carom.runtime.threads import checkpoint


def _allow_interrupt(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        state = python.gil_ensure()
        # The module is found by name: an address would be wrong in a process that loads this code
        # from the cache.
        name = context.insert_const_string(builder.module, checkpoint.__module__)
        module = python.import_module(name)
        result = python.call_method(module, checkpoint.__name__)
        python.decref(module)
        python.decref(result)
        python.gil_release(state)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.void(), emit


# Calls `checkpoint` from a kernel, which ends with whatever that raises. It takes the GIL, so call
# it only every few milliseconds.
allow_interrupt: Callable[[], None] = intrinsic(_allow_interrupt)
