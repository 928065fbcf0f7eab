"""Cubes of a lattice, such as the occupied cells of a map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.build import EMPTY
from carom.bvh.labels import NO_LABEL, greatest_labels
from carom.geometry.convex.kinds import VOXELS
from carom.runtime.arrays import Array, Int64Array, read_only
from carom.runtime.checks import MAX_COORDINATE, first_row, integer_array, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.ground.details import SIDES
from carom.shapes.ground.lattice import ABSENT, CellSet, inset_boxes
from carom.shapes.ground.packing import (
    Packed,
    PackedShape,
    check_count,
    fit_boxes,
    marks_of_all,
    read_step,
)

_MAX_INDEX = 2**40  # so that a voxel is thousands of ulps wide


class PackedVoxels(Packed):
    """Of voxels that repeat, only the first is in the BVH."""

    def __init__(self, indices: Int64Array, size: float, workers: int | None) -> None:
        self.indices, self.size, cells = indices, size, CellSet(indices)
        rows = np.flatnonzero(cells.first_rows == np.arange(len(indices)))
        boxes = np.hstack([indices, indices + 1]) * size
        fitted = fit_boxes(boxes, workers, rows if len(rows) < len(indices) else None)
        self.sides = _exposed_sides(cells, rows)
        # A voxel that is buried is joined to one that is not, so only those stand for components.
        corners = np.where(self.sides, fitted.faces[:, 0].view(np.int32), NO_LABEL)
        marks = greatest_labels(fitted.layout.hierarchy, corners)
        exposed = np.where(marks == NO_LABEL, EMPTY, fitted.tree.children)
        super().__init__(
            VOXELS,
            fitted,
            components=corners[corners != NO_LABEL],
            component_marks=marks,
            details=np.concatenate([exposed.reshape(-1).view(np.uint8), self.sides]),
        )

    def inset(self, distance: float, workers: int | None) -> Packed:
        """Boxes that serve only for collisions. A wall that is too thin for them vanishes."""
        boxes = inset_boxes(self.indices, self.size, distance)
        fitted = fit_boxes(boxes, workers)
        corners = fitted.faces[:, 0].copy()
        return Packed(VOXELS, fitted, components=corners, component_marks=marks_of_all(fitted, 2))


def _exposed_sides(cells: CellSet, rows: Int64Array) -> Array:
    """As `details.exposed_sides` reads them. Only the given rows have any."""
    covered = np.zeros(len(cells.first_rows) + 1, np.uint8)  # the last is for `ABSENT`
    for axis in range(3):
        above = cells.rows_along(axis, 1)
        covered[above] |= 1 << 2 * axis
        covered[:-1] |= (above != ABSENT).view(np.uint8) << 2 * axis + 1
    sides = np.zeros(len(cells.first_rows), np.uint8)
    sides[rows] = covered[rows] ^ (1 << SIDES) - 1
    return sides


class Voxels(PackedShape):
    """The union of the solid cubes from `index * size` to `(index + 1) * size`.

    `indices` is (n, 3) whole numbers, which may be negative or repeat. In a result, `face` is a row
    of them. The surface is the outside of the union, without the sides that two cubes share.

    >>> import carom
    >>> bar = Voxels([[0, 0, 0], [1, 0, 0]], size=2)
    >>> carom.signed_distance(bar, [[2, 1, 1], [5, 1, 1]])
    array([-1.,  1.])
    """

    _kind = VOXELS
    _packed: PackedVoxels

    def __init__(self, indices: ArrayLike, size: float, *, workers: int | None = None) -> None:
        cells, size = integer_array(indices, "indices", 3), read_step(size, "size")
        check_count(len(cells), "indices", "rows")
        cells, most = cells.copy(), min(_MAX_INDEX, MAX_COORDINATE / size - 1)
        if cells.min(initial=0) < -most or cells.max(initial=0) > most:
            row = first_row((cells < -most) | (cells > most))
            raise InputError(
                f"indices: row {row} is {cells[row].tolist()}; at this size an index must be at"
                f" most {int(most)} in magnitude"
            )
        self._packed = PackedVoxels(cells, size, worker_limit(workers))

    @property
    def indices(self) -> Int64Array:
        """(n, 3), read-only, as they were given."""
        return read_only(self._packed.indices)

    @property
    def size(self) -> float:
        """The length of a cube's edge."""
        return self._packed.size

    def __repr__(self) -> str:
        return f"Voxels({len(self.indices)} indices, size={self.size})"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(indices=self._packed.indices, size=self.size)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Voxels.__init__(self, state["indices"], state["size"])
