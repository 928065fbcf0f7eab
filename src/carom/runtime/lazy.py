"""Import a package's names on first use, from the modules that its `__init__.pyi` gives for them.

This module needs only the standard library, so a bare checkout runs wherever NumPy, SciPy and Numba
do.
"""

import importlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any

_IMPORT = re.compile(r"^from (\.[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def lazy_names(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """The package's `__getattr__`, `__dir__` and `__all__`."""
    module = sys.modules[package]
    with open(os.path.join(module.__path__[0], "__init__.pyi"), encoding="utf-8") as stub:
        lines = _IMPORT.findall(stub.read())
    origins = {
        name: origin
        for origin, names in lines
        for name in re.findall(r"\w+", names)
        if name != "as"
    }

    def load(name: str) -> Any:
        if name not in origins:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if origins[name] == ".":
            return importlib.import_module(f".{name}", package)
        setattr(module, name, getattr(importlib.import_module(origins[name], package), name))
        return getattr(module, name)

    return load, lambda: sorted(origins), sorted(origins)
