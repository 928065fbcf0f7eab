"""The triangle mesh."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array, read_only
from carom.runtime.checks import (
    check_coordinates,
    first_row,
    flag,
    integer_array,
    real_array,
    with_shape,
    worker_limit,
)
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.deformation import Deformation
from carom.shapes.shape import STATE_LOCK, Shape
from carom.shapes.snapshot import Snapshot, take_snapshot
from carom.trees.build import MAX_ELEMENTS

_MAX_VERTICES = 2**30 - 1  # so that a place in the table that joins them fits in 32 bits


class Mesh(Shape):
    """Any triangle soup: `vertices` (n, 3), and `faces` (m, 3) of vertex numbers. Both are copied.

    A closed mesh is a solid, so a shape wholly inside it collides with it. Pass `solid=False` for
    a room or a container, and `solid=True` to fill a mesh that has holes, which is not exact.

    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    Mesh(4 vertices, 4 faces, solid)
    """

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        solid: bool | None = None,
        workers: int | None = None,
    ) -> None:
        self._solid = None if solid is None else flag(solid, "solid")
        self._snapshot = self._built(vertices, faces, worker_limit(workers))

    def update(
        self, vertices: ArrayLike, faces: ArrayLike | None = None, *, workers: int | None = None
    ) -> None:
        """Deform the mesh in place. With `faces`, cut, tear or remesh it.

        The tree is refitted, and rebuilt once deformation has spoiled it. Placed shapes and scenes
        see the change at their next query. Whether the mesh is closed is decided anew only when
        faces are given.
        """
        workers = worker_limit(workers)
        if faces is None:
            old, (points, reach) = self._snapshot, read_vertices(vertices, "vertices")
            if len(points) != len(old.vertices):
                raise InputError(
                    f"vertices has {len(points)} rows, but the mesh has {len(old.vertices)};"
                    " to change their number, give faces too"
                )
            snapshot = old.moved(points, reach, workers)
        else:
            snapshot = self._built(vertices, faces, workers)
        with STATE_LOCK:
            self._snapshot, Shape._revision = snapshot, object()

    def moving_to(self, vertices: ArrayLike) -> Deformation:
        """The motion in which each vertex goes in a straight line to its row of `vertices`.

        The mesh does not change, and a later `update` leaves the motion alone.
        """
        start, (end, _) = object.__new__(Mesh), read_vertices(vertices, "vertices")
        start._solid, start._snapshot = self._solid, self._snapshot
        if len(end) != len(start.vertices):
            raise InputError(
                f"vertices has {len(end)} rows, but the mesh has {len(start.vertices)}"
            )
        return Deformation(start, end)

    def _built(self, vertices: ArrayLike, faces: ArrayLike, workers: int | None) -> Snapshot:
        points, reach = read_vertices(vertices, "vertices")
        return take_snapshot(points, reach, _read_faces(faces, len(points)), self._solid, workers)

    @property
    def vertices(self) -> Float64Array:
        """(n, 3), read-only."""
        return read_only(self._snapshot.vertices)

    @property
    def faces(self) -> Int64Array:
        """(m, 3), read-only."""
        return self._snapshot.connectivity.wide_faces

    @property
    def edges(self) -> Int64Array:
        """(k, 2), read-only: each edge once, as sorted pairs of vertex numbers in sorted order."""
        return self._snapshot.connectivity.edges

    @property
    def bounds(self) -> Float64Array:
        """(2, 3), read-only: the lower and upper corner of the box round the faces."""
        return self._snapshot.bounds

    @property
    def closed(self) -> bool:
        """Whether each edge has an even number of faces, with equal positions joined."""
        return self._snapshot.connectivity.topology.closed

    @property
    def solid(self) -> bool:
        """Whether the inside belongs to the shape."""
        return self._snapshot.solid

    @property
    def degenerate_faces(self) -> Int64Array:
        """(k,), read-only: the faces whose area is exactly zero."""
        return self._snapshot.degenerate_faces

    @property
    def duplicate_faces(self) -> Int64Array:
        """(k, 2), read-only: a face, and a later one with the same three positions in any order.

        The first column is the earliest such face, so the second lists just the ones to drop.
        """
        return self._snapshot.duplicate_faces

    def _record(self) -> tuple[Array, object]:
        snapshot = self._snapshot
        return snapshot.record, snapshot

    def __repr__(self) -> str:
        snapshot = self._snapshot
        kind = "solid" if snapshot.solid else "surface"
        return f"Mesh({len(snapshot.vertices)} vertices, {len(snapshot.faces)} faces, {kind})"

    def __getstate__(self) -> dict[str, Any]:
        snapshot = self._snapshot
        closed, oriented, _ = snapshot.connectivity.topology
        return stamped(
            vertices=snapshot.vertices,
            faces=snapshot.faces,
            solid=self._solid,
            closed=closed,
            oriented=oriented,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Mesh.__init__(self, state["vertices"], state["faces"], solid=state["solid"])
        # These were decided when the faces were given, perhaps for other vertices.
        self._snapshot = self._snapshot.decided(state["closed"], state["oriented"])


def read_vertices(vertices: ArrayLike, name: str) -> tuple[Float64Array, float]:
    """A checked copy, and the largest magnitude in it."""
    with np.errstate(over="ignore"):
        points = with_shape(np.array(real_array(vertices, name), np.float64, order="C"), name, 3)
    if len(points) > _MAX_VERTICES:
        raise InputError(f"{name} has {len(points)} rows; the limit is {_MAX_VERTICES}")
    return points, check_coordinates(points, name, "vertex")


def _read_faces(faces: ArrayLike, vertex_count: int) -> IndexArray:
    corners = integer_array(faces, "faces", 3)
    if len(corners) > MAX_ELEMENTS:
        raise InputError(f"faces has {len(corners)} rows; the limit is {MAX_ELEMENTS}")
    if corners.size and corners.view(np.uint64).max() >= vertex_count:
        row = first_row((corners < 0) | (corners >= vertex_count))
        raise InputError(
            f"faces: face {row} is {corners[row].tolist()}, but there are {vertex_count} vertices,"
            " numbered from 0"
        )
    return corners.astype(np.uint32)
