"""Two placed meshes: traverse both trees, fitting a node's boxes when it is first opened."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import LEAST_SLACK, anchored_shift
from carom.bvh.overlap import Relation, point_to_float32, relate
from carom.bvh.volumes import beyond
from carom.geometry.transforms import apply, gain, magnitudes
from carom.geometry.vectors import Vector, add, dot, subtract, sum_norm
from carom.methods.hybrid.boxes import (
    NodeBoxes,
    center_and_half,
    ensure_fitted,
    node_boxes,
    slot_box,
    used_bits,
)
from carom.methods.hybrid.trees import RECORD, HybridParameters, boxes_at, fitted_octant_tree
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float32, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, least, where
from carom.search.cursor import Cursor, resume, settles
from carom.search.pair_search import PairSearch, meshes_of
from carom.shapes.bodies import Body, PlainBodies, Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

# If two boxes share a point, every term of a test is at most twice the target's half-widths plus
# the query's extent and origin as the target sees them. Under 16 roundings of 2^-24 fall on each.
_ERROR = float32(2.0**-19)
_NO_RECORD = np.zeros(1, RECORD)


class _View(NamedTuple):
    """How the target tree, whose node is opened, sees the query tree."""

    relation: Relation
    shift: Vector  # the query's origin, in float32
    slack: float  # that all the query's boxes need


def search_between(method: HybridParameters, search: PairSearch, workers: int | None) -> None:
    def records(table: Table) -> Array:
        meshes, places = meshes_of(table)
        found = [fitted_octant_tree(method, mesh, search, workers).record for mesh in meshes]
        if len(found) == len(places) == 1:
            return found[0]
        return np.hstack([*found, _NO_RECORD])[places]

    first = records(search.a)
    second = first if search.b is search.a else records(search.b)
    search.traverse(partial(_search, first, second), workers)


@kernel
def _search(
    records_a: Array,
    records_b: Array,
    a: PlainBodies,
    b: PlainBodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    return resume(_explore, (records_a, records_b), a, b, body_pairs, hits, found, cursors, budget)


@inline
def _view(target: NodeBoxes, query: NodeBoxes, relation: Relation) -> _View:
    shift = point_to_float32(anchored_shift(target.anchor, query.anchor, relation))
    return _View(relation, shift, _ERROR * sum_norm(shift) + relation.error + LEAST_SLACK)


@inline
def _size(boxes: NodeBoxes, slot: int) -> float:
    lower, upper = slot_box(boxes, slot)
    return sum_norm(subtract(upper, lower))


@inline
def _explore(
    records: tuple[Array, Array],
    body_pair: Int64Array,
    a: Body,
    b: Body,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """Traverse both trees for one body pair. An entry is a slot of each, whose box is fitted."""
    of_a = boxes_at(records[0], body_pair[INSTANCE_A], a)
    of_b = boxes_at(records[1], body_pair[INSTANCE_B], b)
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    from_a, from_b = _view(of_a, of_b, b_in_a), _view(of_b, of_a, a_in_b)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    cursor.volume_updates += ensure_fitted(of_a, 0) + ensure_fitted(of_b, 0)
    while cursor.depth and cursor.budget > 0:
        cursor.depth, cursor.budget = cursor.depth - 1, cursor.budget - 1
        i, j = cursor.stack[cursor.depth, 0], cursor.stack[cursor.depth, 1]
        child_a, child_b = of_a.children[i >> 3, i & 7], of_b.children[j >> 3, j & 7]
        if child_a < 0 and child_b < 0:
            if settles(a, ~child_a, b, ~child_b, body_pair[ROW], hits, found, cursor):
                cursor.depth = 0
        elif child_b < 0 or (child_a > 0 and _size(of_a, i) > _size(of_b, j) * b_scale):
            _open(of_a, child_a, of_b, j, from_a, cursor, 0)
        else:
            _open(of_b, child_b, of_a, i, from_b, cursor, 1)


@inline
def _open(
    target: NodeBoxes,
    node: int,
    query: NodeBoxes,
    slot: int,
    view: _View,
    cursor: Cursor,
    side: int,
) -> None:
    """Push the children that no axis of either box separates from the slot, the nearest on top."""
    cursor.volume_updates += ensure_fitted(target, node)
    cursor.volume_tests += WIDTH
    centers, halves = center_and_half(node_boxes(target, node))
    center, half = center_and_half(slot_box(query, slot))
    forward, backward, forward_gain, backward_gain = view.relation[1:5]
    extent = forward_gain * (sum_norm(center) + sum_norm(half))
    slack = (sum_norm(halves) + extent) * _ERROR + view.slack
    gap = subtract(centers, add(apply(forward, center), view.shift))
    apart = beyond(gap, halves, apply(magnitudes(forward), half), slack)
    apart |= beyond(
        apply(backward, gap), apply(magnitudes(backward), halves), half, slack * backward_gain
    )
    rest, distances = bits(~apart) & used_bits(target, node), where(apart, np.inf, dot(gap, gap))
    nearest, depth = rest & ~bits(distances > least(distances)), cursor.depth
    for lanes in (rest ^ nearest, nearest):
        while lanes:
            entry = cursor.stack[depth]
            entry[side], entry[1 - side] = node * WIDTH + lowest_bit(lanes), slot
            depth, lanes = depth + 1, lanes & (lanes - 1)
    cursor.depth = depth
