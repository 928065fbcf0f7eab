"""The 2.5D tests between the sets of faces of each colour.

A face's rivals are the colours, as bits, of the faces that it may meet and is not adjacent to. The
set of one colour is drawn in order and then in reverse, and a face is tested just before its one
neighbour in that set. So it is tested against all the rest, and if it is clear, the rival goes.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import triangle_at
from carom.gpu.boxes import box_at
from carom.methods.passes.raster import (
    BLANK,
    Footprint,
    RasterView,
    draw,
    is_clear,
    swept_footprint,
    view_of,
)
from carom.runtime.arrays import Array, BoolArray, Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.threads import parallel_map

# Faces with a common neighbour are about a face apart, which has to be a few pixels.
_PIXELS_PER_FACE = 16
_MOST_PIXELS = 1024  # per side; beyond it, clearing the image takes longer than drawing


class SweptFaces(NamedTuple):
    """Faces that move in straight lines. Two matter if the points within `margin` of each meet."""

    start: Float64Array
    end: Float64Array
    faces: IndexArray
    margin: float


class _Order(NamedTuple):
    drawn: Int64Array
    tested: Int64Array
    starts: Int64Array  # of those tested before each drawn face, then of the rest, then the end


def drop_clear_rivals(
    swept: SweptFaces,
    boxes: Float64Array,
    welded: IndexArray,
    colours: Array,
    rivals: Int64Array,
    workers: int | None,
) -> None:
    """Look along each axis in turn, at the faces that still have rivals."""
    for axis in range(3):
        left = np.flatnonzero(rivals)
        if len(left):
            _look_along(axis, swept, boxes[left], welded, left, colours[left], rivals, workers)


def _look_along(
    axis: int,
    swept: SweptFaces,
    boxes: Float64Array,
    welded: IndexArray,
    faces: Int64Array,
    colours: Array,
    rivals: Int64Array,
    workers: int | None,
) -> None:
    window = np.hstack([boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)])[None]
    side, own = min(math.isqrt(_PIXELS_PER_FACE * len(swept.faces)), _MOST_PIXELS), rivals[faces]

    def clear_of(colour: int) -> Int64Array:
        order = _order(swept.faces, welded, faces[colours == colour], faces[own >> colour & 1 != 0])
        image, clear = np.empty(2 * side * side, np.int32), np.ones(len(order.tested), np.bool_)
        for backward in (False, True):
            image.fill(BLANK)
            _test_and_draw(swept, order, backward, window, axis, side, image, clear)
        return order.tested[clear]

    present = np.unique(colours).tolist()
    for colour, clear in zip(present, parallel_map(clear_of, present, workers), strict=True):
        rivals[clear] &= ~(1 << colour)
    rivals &= sum(1 << colour for colour in present)


def _order(faces: IndexArray, welded: IndexArray, drawn: Int64Array, tested: Int64Array) -> _Order:
    holders = np.full(len(welded), len(drawn))
    holders[welded[faces[drawn]]] = np.arange(len(drawn))[:, None]
    a, b, c = holders[welded[faces[tested]]].T
    neighbours = np.minimum(np.minimum(a, b), c)
    starts = np.append(0, np.cumsum(np.bincount(neighbours, minlength=len(drawn) + 1)))
    return _Order(drawn, tested[np.argsort(neighbours, kind="stable")], starts)


@helper
def _footprint(swept: SweptFaces, view: RasterView, face: int) -> Footprint:
    start, end, faces, margin = swept
    before, after = triangle_at(start, faces, face), triangle_at(end, faces, face)
    return swept_footprint(view, before, after, margin)


@kernel
def _test_and_draw(
    swept: SweptFaces,
    order: _Order,
    backward: bool,
    window: Float64Array,
    axis: int,
    side: int,
    image: Int32Array,
    clear: BoolArray,
) -> None:
    """Draw one set in order or backward, and unset `clear` for the tested faces that it may meet.

    Tested faces with no neighbour in the set come last, and need only the forward pass.
    """
    view, (drawn, tested, starts) = view_of(box_at(window, 0), axis, side), order
    for k in range(len(drawn) - 1, -1, -1) if backward else range(len(drawn) + 1):
        for place in range(starts[k], starts[k + 1]):
            if clear[place]:
                clear[place] = is_clear(_footprint(swept, view, tested[place]), image, side)
        if k < len(drawn):
            draw(_footprint(swept, view, drawn[k]), image, side, False)
