"""Balls round points, such as a depth camera's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.refit import fit_tree
from carom.bvh.refit_quality import needs_rebuild
from carom.geometry.convex.kinds import POINTS
from carom.runtime.arrays import Float64Array, IndexArray, read_only
from carom.runtime.checks import (
    check_coordinates,
    first_row,
    float_array,
    largest_magnitude,
    lengths,
    with_shape,
    worker_limit,
)
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK
from carom.shapes.ground.packing import Packed, PackedShape, check_count, fit_boxes, marks_of_all
from carom.shapes.snapshot import Snapshot, scale_for


class PackedBalls(Packed):
    def __init__(
        self,
        centers: Float64Array,
        radius: float | Float64Array,
        workers: int | None,
        earlier: Snapshot | None = None,
    ) -> None:
        """The hierarchy of the `earlier` balls is kept if it still suits."""
        self.centers, self.radius = centers, radius
        self.radii, boxes = np.full(len(centers), radius), np.empty((len(centers), 6))
        faces = np.empty((len(centers), 3), np.uint32)
        _box_balls(centers, self.radii, faces, boxes)
        fitted = (earlier and _refitted(earlier, boxes, workers)) or fit_boxes(boxes, workers)
        super().__init__(
            POINTS,
            fitted,
            vertices=centers,
            faces=faces,
            components=np.arange(len(centers), dtype=np.uint32),
            component_marks=marks_of_all(fitted, 1),
            details=self.radii,
        )


@kernel
def _box_balls(
    centers: Float64Array, radii: Float64Array, faces: IndexArray, boxes: Float64Array
) -> None:
    for row in range(len(centers)):
        for k in range(3):
            center, faces[row, k] = centers[row, k], row
            boxes[row, k], boxes[row, 3 + k] = center - radii[row], center + radii[row]


def _refitted(earlier: Snapshot, boxes: Float64Array, workers: int | None) -> Snapshot | None:
    if len(boxes) != len(earlier.faces):
        return None
    layout, corners = earlier.layout, boxes.reshape(-1, 3)
    scale = scale_for(largest_magnitude(boxes.reshape(-1)))
    tree, crowding = fit_tree(layout.hierarchy, layout.corners, corners, scale, workers)
    return (
        None if needs_rebuild(layout.baseline, crowding) else Snapshot(corners, False, layout, tree)
    )


class Balls(PackedShape):
    """All of `Points` but `load`, which `io` adds, since shapes know nothing of files."""

    _kind = POINTS
    _packed: PackedBalls

    def __init__(
        self, vertices: ArrayLike, *, radius: ArrayLike = 0.0, workers: int | None = None
    ) -> None:
        centers = _read_centers(vertices)
        self._packed = PackedBalls(centers, _read_radius(radius, centers), worker_limit(workers))

    def update(
        self, vertices: ArrayLike, *, radius: ArrayLike | None = None, workers: int | None = None
    ) -> None:
        """Replace the points in place, by any number of others. The radius stays unless given.

        The tree is refitted if each point has moved only a little, and otherwise built anew. Placed
        shapes and scenes see the change at their next query.
        """
        old, centers, workers = self._packed, _read_centers(vertices), worker_limit(workers)
        if radius is None and np.ndim(old.radius) and len(centers) != len(old.centers):
            raise InputError(
                f"vertices has {len(centers)} rows, but there are {len(old.centers)} radii;"
                " to change their number, give radius too"
            )
        radius = old.radius if radius is None else _read_radius(radius, centers)
        packed = PackedBalls(centers, radius, workers, old.fitted)
        with STATE_LOCK:
            self._packed = packed
            for store in vars(self).get("_watchers", ()):
                store._note_update(self)

    @property
    def vertices(self) -> Float64Array:
        """(n, 3), read-only: the centres."""
        return read_only(self._packed.centers)

    @property
    def radius(self) -> Any:
        """One number or (n,), read-only, as it was given."""
        radius = self._packed.radius
        return radius if isinstance(radius, float) else read_only(radius)

    def __repr__(self) -> str:
        packed = self._packed
        radii = f"radius={packed.radius}" if isinstance(packed.radius, float) else "a radius each"
        return f"{type(self).__name__}({len(packed.centers)} points, {radii})"

    def __getstate__(self) -> dict[str, Any]:
        packed = self._packed
        return stamped(vertices=packed.centers, radius=packed.radius)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Balls.__init__(self, state["vertices"], radius=state["radius"])


def _read_centers(vertices: ArrayLike) -> Float64Array:
    centers = with_shape(float_array(vertices, "vertices"), "vertices", 3)
    check_count(len(centers), "vertices", "rows")
    centers = centers.copy()
    if not np.isfinite(largest_magnitude(centers.reshape(-1))):
        row = first_row(~np.isfinite(centers))
        raise InputError(
            f"vertices: row {row} is {centers[row].tolist()}; drop the rows that are not finite,"
            " as in vertices[np.isfinite(vertices).all(axis=1)]"
        )
    check_coordinates(centers, "vertices")
    return centers


def _read_radius(radius: ArrayLike, centers: Float64Array) -> float | Float64Array:
    given = float_array(radius, "radius")
    checked = lengths(given, "radius", len(centers))
    return checked.copy() if given.ndim else float(given)
