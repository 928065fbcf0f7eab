"""Read a `method=` option. The methods are listed in `__init__.pyi`, and imported on first use."""

from collections.abc import Mapping
from typing import Any, TypeVar

from carom import methods
from carom.broad.auto import AutoFinder, KeptAutoFinder
from carom.broad.brute import BruteFinder
from carom.broad.finder import Finder
from carom.broad.grid_search import GridFinder
from carom.broad.sweep import SweepFinder
from carom.broad.tree import TreeFinder
from carom.methods.method import Method as Method
from carom.methods.tree import Tree
from carom.runtime.errors import InputError

Implementation = TypeVar("Implementation")

BOX_FINDERS: dict[str, type[Finder]] = {
    "auto": AutoFinder,
    "sweep": SweepFinder,
    "grid": GridFinder,
    "tree": TreeFinder,
    "brute": BruteFinder,
}
KEPT_BOX_FINDERS = BOX_FINDERS | {"auto": KeptAutoFinder}

_CLASSES = {title.lower(): title for title in dir(methods) if title != "Method"}
_by_name: dict[str, Method] = {"auto": Tree()}


def method_for(job: str, option: Any) -> Method:
    """The method that the option names or is, if it serves a job from `method.py`."""
    chosen = (_by_name.get(option) or _named(option)) if isinstance(option, str) else option
    if isinstance(chosen, Method) and job in chosen._serves:
        return chosen
    names = ", ".join(["auto", *(each.name for each in methods_serving(job))])
    raise InputError(f"method must be one of {names} for {job}, not {option!r}")


def methods_serving(job: str) -> list[Method]:
    """Every method that serves the job, with its default parameters."""
    return [method for method in map(_named, _CLASSES) if method and job in method._serves]


def _named(name: str) -> Method | None:
    if name not in _CLASSES:
        return None
    return _by_name.setdefault(name, getattr(methods, _CLASSES[name])())


def method_name(method: Any) -> Any:
    return getattr(method, "name", None) if isinstance(method, Method) else method


def choose(method: Any, offered: Mapping[str, Implementation]) -> Implementation:
    """For a query whose methods have no parameters, the implementation that the option names."""
    name = method_name(method)
    if not isinstance(name, str) or name not in offered:
        raise InputError(f"method must be one of {', '.join(offered)} here, not {method!r}")
    return offered[name]
