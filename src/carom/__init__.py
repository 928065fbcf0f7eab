"""Exact collision detection: what touches, where, how far apart, and when."""

from carom.runtime.lazy import lazy_names

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_names(__name__)
