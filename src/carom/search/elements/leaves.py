"""Pair the elements of two bottom nodes whose swept boxes overlap."""

import numpy as np

from carom.bvh.build import EMPTY
from carom.geometry.element_pairs import PAIR_FACE, PAIR_NUMBERS, TWO_EDGES
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Flags, bits, load, store
from carom.search.elements.boxes import (
    EDGE_BOXES,
    FACE_BOXES,
    VERTEX_BOXES,
    Leaf,
    box_elements,
    choose_axes,
    overlapping_boxes,
)
from carom.search.elements.owners import PLACES, following

MOST_PAIRS = PLACES * PLACES + 2 * PLACES * WIDTH  # that two bottom nodes can give
# Pairs are written to the columns of a (5, CAPACITY) array. At a power of two its rows would
# compete for the same sets of the cache.
CAPACITY = 20_000
_ALL_PLACES = (1 << PLACES) - 1
_EACH_CORNER = 0x010101  # turns bits for lanes into bits for their places


@inline
def _welded_to(one: Leaf, place: int, other: Leaf, alone: bool) -> tuple[Flags, Flags, Flags]:
    """For each corner of the other leaf's faces, whether it is the vertex at this place."""
    # Between two meshes this is -1, which matches nothing. A branch here would make the compiler
    # pack and unpack the flags that cross it.
    vertex = one.side.owners.welded[one.node, place] | int64(alone) - 1
    welded = other.side.owners.welded[other.node]
    return (
        load(welded, 0) == vertex,
        load(welded, WIDTH) == vertex,
        load(welded, 2 * WIDTH) == vertex,
    )


@inline
def _vertex(leaf: Leaf, place: int) -> int:
    return leaf.side.owners.corners[leaf.node, place] + leaf.side.first_vertex


@inline
def _used(leaf: Leaf) -> int:
    return bits(load(leaf.side.children, leaf.node * WIDTH) != EMPTY)


@inline
def _note(notes: Int64Array, count: int, place: int, near: int) -> int:
    """Append a note of a place and the bits of its partners, if it has any. Returns the count.

    Pairs are noted first and written afterwards, so that no branch depends on a single test.
    """
    notes[count] = place << PLACES | near
    return count + (near != 0)


@inline
def _take(notes: Int64Array, row: int) -> tuple[int, int, int]:
    """Take one partner off a note. Returns the note's place, the partner, and the next row."""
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
        a, b, c = _welded_to(one, place, other, alone)
        near = bits(overlapping_boxes(one, VERTEX_BOXES + place, other, FACE_BOXES) & ~(a | b | c))
        noted = _note(notes, noted, place, near & used)
    while row < noted:
        place, lane, row = _take(notes, row)
        out[0, count] = _vertex(one, place)
        out[PAIR_FACE, count] = ~other.side.children[other.node, lane]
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
    notes, noted = local_array(PLACES, np.int64), 0
    while places:
        place, places = lowest_bit(places), places & (places - 1)
        at_tail = _welded_to(one, place, other, alone)
        at_head = _welded_to(one, following(place), other, alone)
        a, b, c = at_tail[0] | at_head[0], at_tail[1] | at_head[1], at_tail[2] | at_head[2]
        column = EDGE_BOXES + place
        near = bits(overlapping_boxes(one, column, other, EDGE_BOXES) & ~(a | b))
        near |= bits(overlapping_boxes(one, column, other, EDGE_BOXES + WIDTH) & ~(b | c)) << WIDTH
        near |= (
            bits(overlapping_boxes(one, column, other, EDGE_BOXES + 2 * WIDTH) & ~(c | a))
            << 2 * WIDTH
        )
        noted = _note(notes, noted, place, near & (places if itself else owned))
    return _write_edges(one, other, notes, noted, out, count)


@inline
def _pair_only_edges(one: Leaf, other: Leaf, alone: bool, out: Int32Array, count: int) -> int:
    """Where each face is one edge, whose place is its lane, or two corners on if run backward."""
    own, owned = one.side.owners.edges[one.node], other.side.owners.edges[other.node]
    own, owned = own | own >> 2 * WIDTH, (owned | owned >> 2 * WIDTH) & 0xFF
    notes, noted, itself = local_array(PLACES, np.int64), 0, alone & (one.node == other.node)
    for lane in range(WIDTH):
        a, b, _ = _welded_to(one, lane, other, alone)
        c, d, _ = _welded_to(one, lane + WIDTH, other, alone)
        near = bits(overlapping_boxes(one, FACE_BOXES + lane, other, FACE_BOXES) & ~(a | b | c | d))
        wanted = (owned & 0xFE << lane if itself else owned) * (own >> lane & 1)
        noted = _note(notes, noted, lane, near & wanted)
    return _write_edges(one, other, notes, noted, out, count)


@inline
def _write_edges(
    one: Leaf, other: Leaf, notes: Int64Array, noted: int, out: Int32Array, count: int
) -> int:
    row = 0
    while row < noted:
        place, theirs, row = _take(notes, row)
        out[0, count], out[1, count] = _vertex(one, place), _vertex(one, following(place))
        out[2, count], out[3, count] = _vertex(other, theirs), _vertex(other, following(theirs))
        out[PAIR_FACE, count] = TWO_EDGES
        count += 1
    return count


@inline
def pair_leaves(a: Leaf, b: Leaf, alone: bool, out: Int32Array, count: int) -> int:
    """Append the element pairs of two leaves to the `count` in `out`, and return the new count.

    `alone` says that both leaves are of one mesh, whose neighbours are then left out.
    """
    if a.side.only_edges:
        return _pair_only_edges(a, b, alone, out, count)
    lanes_a = lanes_b = 0
    for lane in range(WIDTH):
        near = bits(overlapping_boxes(a, FACE_BOXES + lane, b, FACE_BOXES))
        lanes_a, lanes_b = lanes_a | (near != 0) << lane, lanes_b | near
    if not lanes_a:
        return count
    # Within one mesh `b` is the later leaf, which owns fewer of the edges along their border.
    count = _pair_edges(b, lanes_b, a, alone, out, count)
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
    """Box the elements of two leaves and pair them. `limits` is (margin, horizon).

    `boxed` says that the boxes of `a` are still those of the previous call.
    """
    margin, horizon = limits
    if not boxed:
        choose_axes(a)
        box_elements(a, a, horizon, margin)
    box_elements(b, a, horizon, 0.0)
    return pair_leaves(a, b, alone, out, count)


@inline
def is_nearly_full(count: int) -> bool:
    return count > CAPACITY - MOST_PAIRS - WIDTH


@inline
def pad_pairs(out: Int32Array, count: int) -> None:
    """Zero the eight columns after the last pair, since the plane filter reads whole lanes."""
    for row in range(PAIR_NUMBERS):
        store(out, row * CAPACITY + count, 0)
