"""Capsules along edges: hair, rope and wire."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.runtime.arrays import IndexArray, Int64Array, read_only
from carom.runtime.checks import first_row, integer_array, length, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.ground.capsules import Capsules, CapsuleState
from carom.shapes.ground.packing import check_count
from carom.shapes.mesh_inputs import read_vertices


class Curves(Capsules):
    """Solid capsules of one `radius` along (k, 2) `edges`, which join rows of (n, 3) `vertices`.

    Both are copied. The edges may form any strands, loops, trees or nets. In a result, `face` is
    the number of an edge.

    >>> import carom
    >>> rope = Curves([[0, 0, 0], [2, 0, 0], [2, 4, 0]], [[0, 1], [1, 2]], radius=0.5)
    >>> gap = carom.distance(rope, carom.Sphere(1).at(position=[5, 2, 0]))
    >>> gap.distance, gap.face_a
    (1.5, 1)
    """

    _dimension = 1

    def __init__(
        self,
        vertices: ArrayLike,
        edges: ArrayLike,
        *,
        radius: float = 0.0,
        workers: int | None = None,
    ) -> None:
        points, _ = read_vertices(vertices, "vertices")
        faces, radius = _read_edges(edges, len(points)), length(radius, "radius")
        self._state = CapsuleState(points, faces, radius, worker_limit(workers))

    def update(
        self,
        vertices: ArrayLike,
        edges: ArrayLike | None = None,
        *,
        radius: float | None = None,
        workers: int | None = None,
    ) -> None:
        """Deform the curves in place. With `edges`, cut or join them.

        The radius stays unless given. The tree is refitted, and rebuilt once deformation has
        spoiled it. Placed shapes and scenes see the change at their next query.
        """
        old, (points, _) = self._state, read_vertices(vertices, "vertices")
        if edges is None and len(points) != len(old.vertices):
            raise InputError(
                f"vertices has {len(points)} rows, but the curves have {len(old.vertices)};"
                " to change their number, give edges too"
            )
        faces, earlier = (
            (old.faces, old) if edges is None else (_read_edges(edges, len(points)), None)
        )
        size = old.radius if radius is None else length(radius, "radius")
        self._become(CapsuleState(points, faces, size, worker_limit(workers), earlier))

    @property
    def edges(self) -> Int64Array:
        """(k, 2), read-only, as they were given."""
        return read_only(self._state.faces[:, :2].astype(np.int64))

    def __repr__(self) -> str:
        held = self._state
        counts = f"{len(held.vertices)} vertices, {len(held.faces)} edges"
        return f"Curves({counts}, radius={held.radius})"

    def __getstate__(self) -> dict[str, Any]:
        held = self._state
        return stamped(vertices=held.vertices, edges=held.faces[:, :2], radius=held.radius)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Curves.__init__(self, state["vertices"], state["edges"], radius=state["radius"])


def _read_edges(edges: ArrayLike, vertex_count: int) -> IndexArray:
    """Each edge as a face, whose last corner repeats."""
    ends = integer_array(edges, "edges", 2)
    check_count(len(ends), "edges", "rows")
    if ends.size and int(ends.view(np.uint64).max()) >= vertex_count:
        row = first_row((ends < 0) | (ends >= vertex_count))
        raise InputError(
            f"edges: edge {row} is {ends[row].tolist()}, but there are {vertex_count} vertices,"
            " numbered from 0"
        )
    faces = np.empty((len(ends), 3), np.uint32)
    faces[:, 0], faces[:, 1], faces[:, 2] = ends[:, 0], ends[:, 1], ends[:, 1]
    return faces
