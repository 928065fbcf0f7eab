"""The methods by name, and which serves which query."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from carom.broad.auto import AutoFinder, KeptAutoFinder
from carom.broad.brute import BruteFinder
from carom.broad.finder import Finder
from carom.broad.grid_search import GridFinder
from carom.broad.sweep import SweepFinder
from carom.broad.tree import TreeFinder
from carom.methods.brute import search_every_pair
from carom.methods.element_search import search_every_element_pair
from carom.methods.element_tree import search_element_trees
from carom.methods.self_search import search_every_pair_within
from carom.methods.self_tree import search_tree_within
from carom.methods.tree import search_trees
from carom.runtime.errors import InputError

Implementation = TypeVar("Implementation")


@dataclass(frozen=True)
class Method:
    """The base of all methods."""

    name: ClassVar[str]


@dataclass(frozen=True)
class Tree(Method):
    """An 8-wide bounding-volume tree, walked in vector lanes."""

    name = "tree"


@dataclass(frozen=True)
class Sweep(Method):
    """For boxes: sort and prune along one axis."""

    name = "sweep"


@dataclass(frozen=True)
class Grid(Method):
    """For boxes: an adaptive grid, whose full cells are split 4 ways along each axis."""

    name = "grid"


@dataclass(frozen=True)
class Brute(Method):
    """Every pair. It is the reference for the others."""

    name = "brute"


MESH_SEARCHES = {"auto": search_trees, "tree": search_trees, "brute": search_every_pair}
SELF_SEARCHES = {
    "auto": search_tree_within,
    "tree": search_tree_within,
    "brute": search_every_pair_within,
}
ELEMENT_SEARCHES = {
    "auto": search_element_trees,
    "tree": search_element_trees,
    "brute": search_every_element_pair,
}
BOX_FINDERS: dict[str, type[Finder]] = {
    "auto": AutoFinder,
    "sweep": SweepFinder,
    "grid": GridFinder,
    "tree": TreeFinder,
    "brute": BruteFinder,
}
KEPT_BOX_FINDERS = BOX_FINDERS | {"auto": KeptAutoFinder}


def method_name(method: Any) -> Any:
    return getattr(method, "name", None) if isinstance(method, Method) else method


def choose(method: Any, offered: Mapping[str, Implementation]) -> Implementation:
    """The implementation that a `method=` option names."""
    name = method_name(method)
    if not isinstance(name, str) or name not in offered:
        raise InputError(f"method must be one of {', '.join(offered)} here, not {method!r}")
    return offered[name]
