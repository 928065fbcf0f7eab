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
from carom.shapes.shape import Shape
from carom.shapes.snapshot import take_snapshot, zoom_for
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
        points, zoom = _read_vertices(vertices)
        corners = _read_faces(faces, len(points))
        self._snapshot = take_snapshot(points, zoom, corners, self._solid, worker_limit(workers))

    @property
    def vertices(self) -> Float64Array:
        """(n, 3), read-only."""
        return read_only(self._snapshot.vertices)

    @property
    def faces(self) -> Int64Array:
        """(m, 3), read-only."""
        return self._snapshot.wide_faces

    @property
    def edges(self) -> Int64Array:
        """(k, 2), read-only: each edge once, as sorted pairs of vertex numbers in sorted order."""
        return self._snapshot.edges

    @property
    def bounds(self) -> Float64Array:
        """(2, 3), read-only: the lower and upper corner of the box round the faces."""
        return self._snapshot.bounds

    @property
    def closed(self) -> bool:
        """Whether each edge has an even number of faces, with equal positions joined."""
        return self._snapshot.topology.closed

    @property
    def solid(self) -> bool:
        """Whether the inside belongs to the shape."""
        return self._snapshot.solid

    def _record(self) -> tuple[Array, object]:
        snapshot = self._snapshot
        return snapshot.record, snapshot

    def __repr__(self) -> str:
        snapshot = self._snapshot
        kind = "solid" if snapshot.solid else "surface"
        return f"Mesh({len(snapshot.vertices)} vertices, {len(snapshot.faces)} faces, {kind})"

    def __getstate__(self) -> dict[str, Any]:
        snapshot = self._snapshot
        return stamped(vertices=snapshot.vertices, faces=snapshot.faces, solid=self._solid)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Mesh.__init__(self, state["vertices"], state["faces"], solid=state["solid"])


def _read_vertices(vertices: ArrayLike) -> tuple[Float64Array, float]:
    """A checked copy, and the zoom of a tree over it."""
    with np.errstate(over="ignore"):
        points = np.array(real_array(vertices, "vertices"), np.float64, order="C")
    points = with_shape(points, "vertices", 3)
    if len(points) > _MAX_VERTICES:
        raise InputError(f"vertices has {len(points)} rows; the limit is {_MAX_VERTICES}")
    return points, zoom_for(check_coordinates(points, "vertices", "vertex"))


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
