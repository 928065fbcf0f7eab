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
