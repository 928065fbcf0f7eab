"""The objects of a manager by name, kept in a body store."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from carom.compat.geometry import SharedGeometry, geometry_of
from carom.compat.lineup import Lineup, Member
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import float_array
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK
from carom.shapes.poses import IDENTITY, read_poses, square_matrices
from carom.shapes.store.body_store import BodyStore

_EVERY_LAYER = (-1, -1)


def read_member(name: Hashable, mesh: Any, transform: Any) -> Member:
    """Check the arguments of `add_object` or of a `_single` query."""
    pose = IDENTITY.copy() if transform is None else read_transform(transform)
    return Member(name, geometry_of(mesh, f"the mesh for {name!r}"), pose)


def read_transform(transform: Any) -> Float64Array:
    """A transform as a (1, 3, 4) pose. It may lack the last row, which trimesh never reads."""
    if type(transform) is np.ndarray and transform.shape == (4, 4):  # the common, hot case
        return read_poses(transform, "transform")[0]
    given = transform.as_matrix() if hasattr(transform, "as_matrix") else transform
    matrix = float_array(given, "transform")
    if matrix.shape == (3, 4):
        matrix = square_matrices(matrix[None])[0]
    if matrix.shape != (4, 4):
        raise InputError(f"transform must have shape (4, 4), not {matrix.shape}")
    return read_poses(matrix, "transform")[0]


class Objects:
    """A manager's objects. `_ids` and `_geometries` are in the order of the store's rows."""

    def __init__(self) -> None:
        self._store = BodyStore()
        self._ids: dict[Hashable, int] = {}
        self._geometries: dict[Hashable, SharedGeometry] = {}
        self._moves: dict[int, Float64Array] = {}  # applied together, at the next query
        self._added = 0

    def add(self, member: Member) -> None:
        name, geometry, pose = member
        with STATE_LOCK:
            if self._find(name) is not None:
                self.remove(name)
            self._store.append(self._added, geometry.mesh, pose[0], _EVERY_LAYER)
            self._ids[name], self._geometries[name] = self._added, geometry
            self._added += 1

    def remove(self, name: Hashable) -> None:
        with STATE_LOCK:
            body = self._id_of(name)
            self._store.remove(body)
            self._moves.pop(body, None)
            del self._ids[name], self._geometries[name]

    def move(self, name: Hashable, pose: Float64Array) -> None:
        with STATE_LOCK:
            self._moves[self._id_of(name)] = pose

    def lineup(self) -> Lineup:
        """Apply the pending moves, and return the objects as they are now."""
        with STATE_LOCK:
            if self._moves:
                rows = self._store.rows(np.fromiter(self._moves, np.int64))
                self._store.move(np.concatenate(list(self._moves.values())), rows)
                self._moves.clear()
            return Lineup(list(self._ids), list(self._geometries.values()), self._store.table())

    def one_and_the_rest(self, name: Hashable) -> tuple[Lineup, Lineup]:
        """The lineup of the named object, and that of all the others."""
        with STATE_LOCK:
            lineup = self.lineup()  # first, since that may renumber the rows
            row = self._store.row(self._id_of(name))
        rest = np.delete(np.arange(len(lineup.names)), row)
        return lineup.only(np.array([row])), lineup.only(rest)

    def _find(self, name: Hashable) -> int | None:
        try:
            return self._ids.get(name)
        except TypeError:
            raise InputError(f"name must be hashable, such as a string, not {name!r}") from None

    def _id_of(self, name: Hashable) -> int:
        body = self._find(name)
        if body is None:
            raise InputError(f"{name} not in collision manager!")  # trimesh's words, for `match`
        return body

    def state(self) -> dict[str, Any]:
        names, geometries, table = self.lineup()
        meshes = [geometry.mesh for geometry in geometries]
        return stamped(names=names, meshes=meshes, poses=square_matrices(table.bodies.poses))

    def restore(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        geometries = {mesh: SharedGeometry(mesh) for mesh in state["meshes"]}
        for name, mesh, pose in zip(state["names"], state["meshes"], state["poses"], strict=True):
            self.add(Member(name, geometries[mesh], read_transform(pose)))
