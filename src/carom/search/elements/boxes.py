"""The swept boxes of the vertices, edges and faces in a bottom node.

The boxes are taken in a frame that moves with one vertex, so that common motion cancels, and that
lies along one face, so that they are as tight however the shape is turned. They are rounded to
float32 last, and rounding keeps order, so it parts no boxes that overlap.
"""

from typing import NamedTuple

from carom.bvh.swept import NO_RADII
from carom.bvh.volumes import NO_AXES, axes_at
from carom.geometry.convex.primitives import square_to, unit_or
from carom.geometry.transforms import UNTURNED, Matrix, apply
from carom.geometry.vectors import (
    ZERO,
    Point,
    Vector,
    add,
    cross,
    dot,
    point_at,
    put,
    scaled,
    subtract,
    triangle_of,
)
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import with_row_shape, with_rows
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    Lanes,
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
_AXES = 6 * _ROW  # after the rows, the axes of a leaf that has none in its `Side`
BOX_NUMBERS = _AXES + 2 * WIDTH
_SHORTER = 1 - 2.0**-22  # so that an axis is no longer than 1 once it is rounded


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


@helper
def _axes_along(a: Point, b: Point, c: Point) -> Matrix:
    """Along a face's normal and its middle side, which in a grid is no diagonal. Any are safe."""
    u, v, w = subtract(b, a), subtract(c, b), subtract(a, c)
    u, v = (u, v) if dot(u, u) >= dot(v, v) else (v, u)
    side = u if dot(w, w) >= dot(u, u) else w if dot(w, w) > dot(v, v) else v
    x = unit_or(side, UNTURNED[0])
    z = unit_or(cross(x, add(v, w) if dot(w, w) < dot(u, u) else v), square_to(x))
    return x, cross(z, x), z


@inline
def choose_axes(leaf: Leaf) -> None:
    """Do this before the leaf is an anchor."""
    start, corners = leaf.side.start, leaf.side.owners.corners[leaf.node]
    a, b = point_at(start, corners[0]), point_at(start, corners[WIDTH])
    axes = _axes_along(a, b, point_at(start, corners[2 * WIDTH]))
    for row in range(3):
        put(leaf.boxes[_AXES + 3 * row :], scaled(axes[row], _SHORTER))


@inline
def _own_axes(boxes: Float32Array) -> Matrix:
    x, y, z = triangle_of(with_rows(boxes[_AXES : _AXES + 9], 3))
    return add(ZERO, x), add(ZERO, y), add(ZERO, z)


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
    axes = axes_at(side.axes, anchor.node) if len(side.axes) else _own_axes(anchor.boxes)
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
def _gaps(mine: Float32Array, column: int, theirs: Float32Array, first: int, axis: int) -> Lanes:
    lower, upper = axis * _ROW, (axis + 3) * _ROW
    above = load(theirs, lower + first) - mine[upper + column]
    return maximum(above, mine[lower + column] - load(theirs, upper + first))


@inline
def overlapping_boxes(one: Leaf, column: int, eight: Leaf, first: int) -> Flags:
    """Which of eight boxes, from the column `first` on, overlap one box.

    A difference has the exact sign, and one comparison is quicker than a chain of six.
    """
    widest = _gaps(one.boxes, column, eight.boxes, first, 0)
    for axis in (1, 2):
        widest = maximum(widest, _gaps(one.boxes, column, eight.boxes, first, axis))
    return widest <= 0.0
