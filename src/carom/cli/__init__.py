"""The `carom` command. Typer is imported only when it runs."""

import os

from carom.runtime.lazy import lazy_names

# Numba colours an error for each overload that it tries in vain: a second of the first check.
os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")

__getattr__, __dir__, __all__ = lazy_names(__name__)
