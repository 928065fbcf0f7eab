"""The swept boxes of the vertices, edges and faces in a bottom node.

The boxes are taken in a frame that moves with one vertex, so that common motion cancels. They are
rounded to float32 last, and rounding keeps order, so it parts no boxes that overlap.
"""

from typing import NamedTuple

from carom.bvh.swept import NO_RADII
from carom.bvh.volumes import NO_AXES, axes_at
from carom.geometry.transforms import apply
from carom.geometry.vectors import Point, Vector, add, point_at, scaled, subtract
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import with_row_shape
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    gather,
    gather_points,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_float32,
    to_float64,
)
from carom.search.elements.owners import PLACES, Owners, with_known_places

# The boxes of a node are six rows, lower x, y, z and upper x, y, z, with these columns.
VERTEX_BOXES, EDGE_BOXES, FACE_BOXES, _ROW = 0, PLACES, 2 * PLACES, 2 * PLACES + WIDTH
BOX_NUMBERS = 6 * _ROW


class Side(NamedTuple):
    """One mesh of a search as the kernels take it. Its arrays number its vertices from 0."""

    start: Float64Array
    end: Float64Array
    children: Int32Array
    owners: Owners
    first_vertex: int
    axes: Float64Array = NO_AXES  # as in `Bvh`
    radii: Float64Array = NO_RADII  # as for `fit_swept`
    only_edges: bool = False  # whether neither side of the search has true faces


class Leaf(NamedTuple):
    """A bottom node of one side, and room for the boxes of its elements."""

    side: Side
    node: int
    boxes: Float32Array


@inline
def with_known_side(side: Side) -> Side:
    """The same side with its row shapes stated, so that the compiler knows the strides."""
    children, owners = with_row_shape(side.children, (WIDTH,)), with_known_places(side.owners)
    return Side(*(side[:2] + (children, owners) + side[4:]))


@inline
def _offsets(vertices: Float64Array, leaf: Leaf, corner: int, origin: Point) -> Vector:
    listed = leaf.node * PLACES + corner * WIDTH
    return subtract(gather_points(vertices, 3, leaf.side.owners.corners, listed), origin)


@inline
def _box_edges(boxes: Float32Array) -> None:
    """Only the boxes of the faces, where each is the edge between its first two corners."""
    for bound in range(6):
        a, b = load(boxes, bound * _ROW), load(boxes, bound * _ROW + WIDTH)
        store(boxes, bound * _ROW + FACE_BOXES, minimum(a, b) if bound < 3 else maximum(a, b))


@inline
def box_elements(leaf: Leaf, anchor: Leaf, horizon: float, margin: float) -> None:
    """Fill the leaf's boxes, in the axes of a leaf and moving with its first vertex."""
    boxes, side, vertex = leaf.boxes, anchor.side, anchor.side.owners.corners[anchor.node, 0]
    frame = point_at(side.start, vertex), point_at(side.end, vertex)
    grown = to_float64(splat(0.0)) + margin
    if len(leaf.side.radii):
        grown += gather(leaf.side.radii, load(leaf.side.owners.corners, leaf.node * PLACES), 1, 0)
    for corner in range(3):
        if corner == 2 and side.only_edges:
            _box_edges(boxes)
            return
        before = after = _offsets(leaf.side.start, leaf, corner, frame[0])
        if horizon > 0.0:
            motion = subtract(_offsets(leaf.side.end, leaf, corner, frame[1]), before)
            after = add(before, scaled(motion, horizon))
        if len(side.axes):
            axes = axes_at(side.axes, anchor.node)
            before, after = apply(axes, before), apply(axes, after)
        for axis in range(3):
            at = axis * _ROW + VERTEX_BOXES + corner * WIDTH
            store(boxes, at, to_float32(minimum(before[axis], after[axis]) - grown))
            store(boxes, at + 3 * _ROW, to_float32(maximum(before[axis], after[axis]) + grown))
    for bound in range(6):
        at = bound * _ROW
        a, b, c = load(boxes, at), load(boxes, at + WIDTH), load(boxes, at + 2 * WIDTH)
        if bound < 3:
            spans = minimum(a, b), minimum(b, c), minimum(c, a), minimum(minimum(a, b), c)
        else:
            spans = maximum(a, b), maximum(b, c), maximum(c, a), maximum(maximum(a, b), c)
        for k in range(4):
            store(boxes, at + EDGE_BOXES + k * WIDTH, spans[k])


@inline
def overlapping_boxes(one: Leaf, column: int, eight: Leaf, first: int) -> Flags:
    """Which of eight boxes, from the column `first` on, overlap one box."""
    mine, theirs = one.boxes, eight.boxes
    found = load(theirs, first) <= mine[3 * _ROW + column]
    for axis in range(1, 3):
        found &= load(theirs, axis * _ROW + first) <= mine[(axis + 3) * _ROW + column]
    for axis in range(3):
        found &= load(theirs, (axis + 3) * _ROW + first) >= mine[axis * _ROW + column]
    return found
