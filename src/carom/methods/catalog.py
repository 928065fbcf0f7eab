"""The methods by name, and which serves which query."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from carom.methods.brute import search_every_pair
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
class Brute(Method):
    """Every pair. It is the reference for the others."""

    name = "brute"


MESH_SEARCHES = {"auto": search_trees, "tree": search_trees, "brute": search_every_pair}


def choose(method: Any, offered: Mapping[str, Implementation]) -> Implementation:
    """The implementation that a `method=` option names."""
    name = getattr(method, "name", None) if isinstance(method, Method) else method
    if not isinstance(name, str) or name not in offered:
        raise InputError(f"method must be one of {', '.join(offered)} here, not {method!r}")
    return offered[name]
