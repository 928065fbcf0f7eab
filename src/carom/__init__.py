"""Exact collision detection: what touches, where, how far apart, and when."""

from carom.runtime.lazy import lazy_names
from carom.runtime.moved import find_moved_modules

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_names(__name__)
# `from carom import *` must not hide the user's own `dask` or `torch`.
__all__ = [name for name in __all__ if name not in ("compat", "dask", "torch")]


find_moved_modules()
