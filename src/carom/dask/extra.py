"""Import Dask when it is first needed."""

import importlib
from typing import Any

from carom.runtime.errors import CaromError
from carom.runtime.extras import how_to_install


class MissingDask(CaromError, ImportError):
    """The extra `dask` is not installed."""


def required(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDask(
            f"this needs {module}, which cannot be imported ({error}); {how_to_install('dask')}"
        ) from error


def array_module() -> Any:
    """The module `dask.array`, if it can make an array of a graph of tasks."""
    module = required("dask.array")
    if module.array_expr_enabled():
        raise CaromError(
            "carom.dask makes arrays from graphs of tasks, which Dask's array query planning has"
            " no public way to do; set DASK_ARRAY__QUERY_PLANNING=False before Dask is imported"
        )
    return module
