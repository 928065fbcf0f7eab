"""Pair the elements of two bottom nodes whose swept boxes overlap.

The boxes are taken in a frame that moves with one vertex, so that common motion cancels. They are
rounded to float32 last, and rounding keeps order, so it parts no boxes that overlap.
"""

from typing import NamedTuple

import numpy as np

from carom.geometry.element_pairs import FACE, PAIR_NUMBERS, TWO_EDGES
from carom.geometry.vectors import Point, Vector, add, point_at, scaled, subtract
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, Int64Array
from carom.runtime.jit import inline
from carom.runtime.lanes import (
    WIDTH,
    Flags,
    bits,
    gather_points,
    load,
    maximum,
    minimum,
    store,
    to_float32,
)
from carom.runtime.primitives import int64, local_array, lowest_bit, with_row_shape
from carom.shapes.owners import PLACES, Owners, following, with_known_places
from carom.trees.build import EMPTY

# The boxes of a node are six rows, lower x, y, z and upper x, y, z, with these columns.
_VERTICES, _EDGES, _FACES, _ROW = 0, PLACES, 2 * PLACES, 2 * PLACES + WIDTH
BOX_NUMBERS = 6 * _ROW
MOST_PAIRS = PLACES * PLACES + 2 * PLACES * WIDTH  # of two nodes
# Pairs are written to the columns of a (5, CAPACITY) array. At a power of two its rows would
# compete for the same sets of the cache.
CAPACITY = 20_000
_ALL_PLACES = (1 << PLACES) - 1
_EACH_CORNER = 0x010101  # turns bits for lanes into bits for their places


class Side(NamedTuple):
    """One mesh, with vertex numbers of its own."""

    start: Float64Array
    end: Float64Array
    children: Int32Array
    owners: Owners
    first_vertex: int


class Leaf(NamedTuple):
    side: Side
    node: int
    boxes: Float32Array


@inline
def with_known_side(side: Side) -> Side:
    """For a side that came from Python, so that the compiler knows its strides."""
    children, owners = with_row_shape(side.children, (WIDTH,)), with_known_places(side.owners)
    return Side(side.start, side.end, children, owners, side.first_vertex)


@inline
def _offsets(vertices: Float64Array, leaf: Leaf, corner: int, origin: Point) -> Vector:
    listed = leaf.node * PLACES + corner * WIDTH
    return subtract(gather_points(vertices, 3, leaf.side.owners.corners, listed), origin)


@inline
def box_elements(leaf: Leaf, frame: tuple[Point, Point], horizon: float, margin: float) -> None:
    """Fill the leaf's boxes, in the frame of a point that goes from `frame[0]` to `frame[1]`."""
    boxes = leaf.boxes
    for corner in range(3):
        before = after = _offsets(leaf.side.start, leaf, corner, frame[0])
        if horizon > 0.0:
            motion = subtract(_offsets(leaf.side.end, leaf, corner, frame[1]), before)
            after = add(before, scaled(motion, horizon))
        for axis in range(3):
            at = axis * _ROW + _VERTICES + corner * WIDTH
            store(boxes, at, to_float32(minimum(before[axis], after[axis]) - margin))
            store(boxes, at + 3 * _ROW, to_float32(maximum(before[axis], after[axis]) + margin))
    for bound in range(6):
        at = bound * _ROW
        a, b, c = load(boxes, at), load(boxes, at + WIDTH), load(boxes, at + 2 * WIDTH)
        if bound < 3:
            spans = minimum(a, b), minimum(b, c), minimum(c, a), minimum(minimum(a, b), c)
        else:
            spans = maximum(a, b), maximum(b, c), maximum(c, a), maximum(maximum(a, b), c)
        for k in range(4):
            store(boxes, at + _EDGES + k * WIDTH, spans[k])


@inline
def _overlapping(one: Leaf, column: int, eight: Leaf, first: int) -> Flags:
    """Which of eight boxes, from the column `first` on, overlap one box."""
    mine, theirs = one.boxes, eight.boxes
    found = load(theirs, first) <= mine[3 * _ROW + column]
    for axis in range(1, 3):
        found &= load(theirs, axis * _ROW + first) <= mine[(axis + 3) * _ROW + column]
    for axis in range(3):
        found &= load(theirs, (axis + 3) * _ROW + first) >= mine[axis * _ROW + column]
    return found


@inline
def _joined_to(one: Leaf, place: int, other: Leaf, alone: bool) -> tuple[Flags, Flags, Flags]:
    """For each corner of the other leaf's faces, whether it is the vertex at this place."""
    # Between meshes this is -1. A branch would have flags that cross it packed and unpacked.
    vertex = one.side.owners.joined[one.node, place] | int64(alone) - 1
    joined = other.side.owners.joined[other.node]
    return (
        load(joined, 0) == vertex,
        load(joined, WIDTH) == vertex,
        load(joined, 2 * WIDTH) == vertex,
    )


@inline
def _vertex(leaf: Leaf, place: int) -> int:
    return leaf.side.owners.corners[leaf.node, place] + leaf.side.first_vertex


@inline
def _used(leaf: Leaf) -> int:
    return bits(load(leaf.side.children, leaf.node * WIDTH) != EMPTY)


@inline
def _note(notes: Int64Array, count: int, place: int, near: int) -> int:
    """Add a place and the bits of its partners, if it has any.

    Pairs are noted first and written afterwards, so that no branch depends on a single test.
    """
    notes[count] = place << PLACES | near
    return count + (near != 0)


@inline
def _take(notes: Int64Array, row: int) -> tuple[int, int, int]:
    """Remove a partner from a note: its place, the partner, and the row to take from next."""
    note = notes[row]
    notes[row] = rest = note & (note - 1)
    return note >> PLACES, lowest_bit(note), row + (rest & _ALL_PLACES == 0)


@inline
def _pair_vertices(
    one: Leaf, lanes: int, other: Leaf, alone: bool, out: Int32Array, count: int
) -> int:
    places, used = one.side.owners.vertices[one.node] & lanes * _EACH_CORNER, _used(other)
    notes, noted, row = local_array(PLACES, np.int64), 0, 0
    while places:
        place, places = lowest_bit(places), places & (places - 1)
        a, b, c = _joined_to(one, place, other, alone)
        near = bits(_overlapping(one, _VERTICES + place, other, _FACES) & ~(a | b | c))
        noted = _note(notes, noted, place, near & used)
    while row < noted:
        place, lane, row = _take(notes, row)
        out[0, count], out[FACE, count] = (
            _vertex(one, place),
            ~other.side.children[other.node, lane],
        )
        for corner in range(3):
            out[1 + corner, count] = _vertex(other, corner * WIDTH + lane)
        count += 1
    return count


@inline
def _pair_edges(
    one: Leaf, lanes: int, other: Leaf, alone: bool, out: Int32Array, count: int
) -> int:
    places = one.side.owners.edges[one.node] & lanes * _EACH_CORNER
    owned, itself = other.side.owners.edges[other.node], alone & (one.node == other.node)
    notes, noted, row = local_array(PLACES, np.int64), 0, 0
    while places:
        place, places = lowest_bit(places), places & (places - 1)
        at_tail = _joined_to(one, place, other, alone)
        at_head = _joined_to(one, following(place), other, alone)
        a, b, c = at_tail[0] | at_head[0], at_tail[1] | at_head[1], at_tail[2] | at_head[2]
        column = _EDGES + place
        near = bits(_overlapping(one, column, other, _EDGES) & ~(a | b))
        near |= bits(_overlapping(one, column, other, _EDGES + WIDTH) & ~(b | c)) << WIDTH
        near |= bits(_overlapping(one, column, other, _EDGES + 2 * WIDTH) & ~(c | a)) << 2 * WIDTH
        noted = _note(notes, noted, place, near & (places if itself else owned))
    while row < noted:
        place, theirs, row = _take(notes, row)
        out[0, count], out[1, count] = _vertex(one, place), _vertex(one, following(place))
        out[2, count], out[3, count] = _vertex(other, theirs), _vertex(other, following(theirs))
        out[FACE, count] = TWO_EDGES
        count += 1
    return count


@inline
def pair_leaves(a: Leaf, b: Leaf, alone: bool, out: Int32Array, count: int) -> int:
    """Append to `count` pairs, and return their new number. `alone` is for two of one mesh."""
    lanes_a = lanes_b = 0
    for lane in range(WIDTH):
        near = bits(_overlapping(a, _FACES + lane, b, _FACES))
        lanes_a, lanes_b = lanes_a | (near != 0) << lane, lanes_b | near
    if not lanes_a:
        return count
    count = _pair_edges(a, lanes_a, b, alone, out, count)
    count = _pair_vertices(a, lanes_a, b, alone, out, count)
    if alone and a.node == b.node:
        return count
    return _pair_vertices(b, lanes_b, a, alone, out, count)


@inline
def pair_nodes(
    a: Leaf,
    boxed: bool,
    b: Leaf,
    alone: bool,
    limits: tuple[float, float],
    out: Int32Array,
    count: int,
) -> int:
    """Box both within a margin and a horizon, unless `a` is still `boxed`, and pair them."""
    anchor, (margin, horizon) = a.side.owners.corners[a.node, 0], limits
    frame = point_at(a.side.start, anchor), point_at(a.side.end, anchor)
    if not boxed:
        box_elements(a, frame, horizon, margin)
    box_elements(b, frame, horizon, 0.0)
    return pair_leaves(a, b, alone, out, count)


@inline
def is_nearly_full(count: int) -> bool:
    return count > CAPACITY - MOST_PAIRS - WIDTH


@inline
def pad_pairs(out: Int32Array, count: int) -> None:
    """The sieve reads whole lanes."""
    for row in range(PAIR_NUMBERS):
        store(out, row * CAPACITY + count, 0)
