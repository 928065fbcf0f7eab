"""Cubes of a lattice, such as the occupied cells of a map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.build import EMPTY
from carom.bvh.labels import NO_LABEL
from carom.geometry.convex.kinds import VOXELS
from carom.runtime.arrays import Array, Float64Array, Int32Array, Int64Array, read_only
from carom.runtime.checks import MAX_COORDINATE, first_row, integer_array, worker_limit
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import InputError
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.stored import stamped, unstamped
from carom.shapes.ground.details import SIDES
from carom.shapes.ground.lattice import covered_sides, inset_boxes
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
        self.indices, self.size, boxes = indices, size, np.empty((len(indices), 6))
        covered, is_new = covered_sides(indices)
        self.sides = (covered ^ (1 << SIDES) - 1) * is_new  # as `details.exposed_sides` has them
        _box_cells(indices, size, boxes)
        fitted = fit_boxes(boxes, workers, None if is_new.all() else np.flatnonzero(is_new))
        children, slots = fitted.layout.hierarchy[:2]
        marks = np.full_like(children, NO_LABEL)
        _mark_exposed(children, slots, self.sides, marks)
        exposed = children * (marks != NO_LABEL)  # the other lanes become `EMPTY`
        super().__init__(
            VOXELS,
            fitted,
            components=2 * np.flatnonzero(self.sides).astype(np.uint32),
            component_marks=marks,
            details=np.concatenate([exposed.reshape(-1).view(np.uint8), self.sides]),
        )

    def inset(self, distance: float, workers: int | None) -> Packed:
        """Boxes that serve only for collisions. A wall that is too thin for them vanishes."""
        boxes = inset_boxes(self.indices, self.size, distance)
        fitted = fit_boxes(boxes, workers)
        corners = fitted.faces[:, 0].copy()
        return Packed(VOXELS, fitted, components=corners, component_marks=marks_of_all(fitted, 2))


@kernel
def _box_cells(cells: Int64Array, size: float, boxes: Float64Array) -> None:
    for row in range(len(cells)):
        for axis in range(3):
            index = cells[row, axis]
            boxes[row, axis], boxes[row, 3 + axis] = index * size, (index + 1) * size


@kernel
def _mark_exposed(children: Int32Array, slots: Int32Array, sides: Array, marks: Int32Array) -> None:
    """Give each slot the lower corner of an exposed voxel below it, if there is one.

    A voxel that is buried is joined to one that is not, so only those stand for components.
    """
    for node in range(len(children) - 1, 0, -1):
        mark = NO_LABEL
        for lane in range(WIDTH):
            if children[node, lane] < EMPTY and sides[~children[node, lane]]:
                marks[node, lane] = 2 * ~children[node, lane]
            mark = max(mark, marks[node, lane])
        marks[slots[node] >> 3, slots[node] & 7] = mark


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
