"""Import Dask when it is first needed."""

import importlib
from typing import Any

from carom.runtime.errors import CaromError


class MissingDask(CaromError, ImportError):
    """The extra `dask` is not installed."""


def required(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDask(
            f"this needs {module}, which cannot be imported ({error});"
            " install it with: pip install 'carom[dask]'"
        ) from error
