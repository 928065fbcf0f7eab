"""What a method keeps between calls. It lives in the mesh, is freed with it, and is not pickled.

What is kept in a `Connectivity` survives `Mesh.update(vertices)`, until a seam opens or the mesh
has deformed so far that its own tree is built anew. What is kept in a `Snapshot` lasts until the
next update.
"""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np

from carom.shapes.snapshot import Snapshot

Structure = TypeVar("Structure")


class Keeper(Protocol):
    """A connectivity, a snapshot, or the packed state of another shape."""

    @property
    def kept(self) -> dict[Any, Any]: ...


def kept(owner: Keeper, method: Hashable, name: str, build: Callable[[], Structure]) -> Structure:
    """The structure of this name that an equal method has left in the owner, or else a new one.

    There is no lock for a fork to inherit: threads that ask together may each build one, and all
    get the same. It must not refer to its owner, or only the cycle collector would free them.
    """
    found: Structure | None = if_kept(owner, method, name)
    return owner.kept.setdefault((method, name), build()) if found is None else found


def if_kept(owner: Keeper, method: Hashable, name: str) -> Any:
    """The structure that `kept` would return, or None if it has not been built."""
    return owner.kept.get((method, name))


def kept_bytes(snapshot: Snapshot, method: Hashable) -> int:
    """The size of the arrays that a method keeps for a mesh, apart from the mesh's own."""
    entries = (snapshot.connectivity.kept | snapshot.kept).items()
    structures = [structure for (keeper, _), structure in entries if keeper == method]
    own = [snapshot.vertices, snapshot.faces, snapshot.connectivity.welded]
    return array_bytes([own, structures]) - array_bytes(own)


def array_bytes(value: Any) -> int:
    """The size of all the arrays within containers and objects. Shared memory counts once."""
    pending, seen, total = [value], {}, 0
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
            pending.append(value.base)
        elif hasattr(value, "nbytes"):
            total += value.nbytes
        elif isinstance(value, tuple | list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
        elif hasattr(value, "__dict__") and not callable(value):
            pending.append(vars(value))
    return total
