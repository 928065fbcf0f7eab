"""The nearest points of two placed bodies, by walking their trees nearest first.

A convex shape is one element, at the root of its tree. Containment is not looked for here.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.gaps import least_gaps, least_unit
from carom.bvh.overlap import Relation, point_to_float32, relate
from carom.bvh.volumes import node_volumes, slot_child, slot_size, used_lanes
from carom.geometry.convex.kinds import BOX, CAPSULE, HALF_SPACE, MESH
from carom.geometry.convex.pair import Gap, gap_between, touching_gap
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import ALLOWANCE, apply, gain, transposed
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import NOWHERE, Point, dot, greater, lesser, max_norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, lane
from carom.search.frontier import (
    HEAP_ENTRIES,
    STACK_ENTRIES,
    Entries,
    drop_least,
    entry,
    move_to_heap,
    push_in_order,
)
from carom.shapes.bodies import NO_FACE, Body
from carom.shapes.convex_sets import element_set, slot_box_set

_SMALLEST = 5e-324
_UNDERFLOW = 2.0**-960  # a gap above this has lost nothing to it
_STEPS_PER_CHECKPOINT = 1 << 13  # a few milliseconds


class Nearest(NamedTuple):
    distance: float
    point_a: Point
    point_b: Point
    face_a: int
    face_b: int


class _Side(NamedTuple):
    """What it takes to open one body's nodes against the other's volumes."""

    relation: Relation
    unit: float
    query_unit: float
    column: int


@inline
def nothing_near() -> Nearest:
    return Nearest(math.inf, NOWHERE, NOWHERE, int64(NO_FACE), int64(NO_FACE))


@inline
def element_in(body: Body, slot: int) -> int:
    """As `slot_child`, but a convex shape is an element already at its root."""
    return int64(slot_child(body.tree, slot)) if body.kind == MESH else ~0


@inline
def have_a_gap(a: Body, b: Body) -> bool:
    """Whether there is anything to measure: an empty shape and a pair of half-spaces have none."""
    both_unbounded = a.kind == HALF_SPACE and b.kind == HALF_SPACE
    return len(a.faces) > 0 and len(b.faces) > 0 and not both_unbounded


@helper
def nearest_elements(
    a: Body, face_a: int, b: Body, face_b: int, enough: float, limit: float
) -> Nearest:
    """The distance is 0 just where they collide, and `limit` where doubt reaches that."""
    first, second = element_set(a, face_a), element_set(b, face_b)
    tolerance, exact = touching_gap(first, second), a.kind == MESH and b.kind == MESH
    gap = gap_between(first, second, enough, limit + tolerance)
    distance, point_a, point_b = gap.distance, gap.point_a, gap.point_b
    if exact:
        meet = gap.least <= tolerance + _UNDERFLOW and triangles_meet(first.linear, second.linear)
        distance = 0.0 if meet else greater(distance, _SMALLEST)
    elif distance <= tolerance:
        distance, point_a = 0.0, _common_point(first, second, gap)
    if limit < distance <= limit + tolerance and limit > 0.0 and enough >= limit:
        distance = limit
    point_b = point_a if distance == 0.0 else point_b
    return Nearest(
        distance,
        point_a,
        point_b,
        face_a if a.kind == MESH else NO_FACE,
        face_b if b.kind == MESH else NO_FACE,
    )


@inline
def _common_point(a: ConvexSet, b: ConvexSet, gap: Gap) -> Point:
    """Of pieces that overlap: on the line between the cores, or the deepest in a half-space."""
    if a.kind == HALF_SPACE or b.kind == HALF_SPACE:
        return gap.point_b if a.kind == HALF_SPACE else gap.point_a
    return subtract(gap.point_a, scaled(gap.normal, lesser(a.radius, greater(-gap.distance, 0.0))))


@helper
def nearest_points(a: Body, b: Body, enough: float, limit: float, cull: bool) -> Nearest:
    """The nearest points if they are within `limit`, or any two that are within `enough`."""
    best = nothing_near()
    if not have_a_gap(a, b):
        return best
    if a.kind != MESH and b.kind != MESH:
        found = nearest_elements(a, 0, b, 0, enough, limit)
        return found if found.distance <= limit else best
    unit_a, unit_b = least_unit(a.tree, a.pose), least_unit(b.tree, b.pose)
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    open_a = _Side(b_in_a, unit_a, unit_b / unit_a, 0)
    open_b = _Side(a_in_b, unit_b, unit_a / unit_b, 1)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    bounded = a.kind != HALF_SPACE and b.kind != HALF_SPACE and cull
    radii = (a.radius + b.radius) * ALLOWANCE if bounded else math.inf
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    heap = Entries(local_array(HEAP_ENTRIES, np.float64), local_array(HEAP_ENTRIES, np.int64))
    depth, size, steps = push_in_order(stack, 0, 0, -math.inf, 0, 0), 0, 0
    while depth + size and best.distance > enough:
        steps += 1
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        cutoff = lesser(best.distance, limit * ALLOWANCE) + radii
        # Best first pays once there is a distance to beat, and only if it must be the least.
        if best.distance < math.inf and size + depth <= HEAP_ENTRIES and enough < limit:
            depth, size = 0, move_to_heap(stack, depth, heap, size)
        if depth:
            (bound, slot_a, slot_b), depth = entry(stack, depth - 1), depth - 1
        else:
            bound, slot_a, slot_b = entry(heap, 0)
            size = 0 if bound > cutoff else drop_least(heap, size)
        if bound > cutoff:
            continue
        child_a, child_b = element_in(a, slot_a), element_in(b, slot_b)
        if child_a < 0 and child_b < 0:
            found = nearest_elements(a, ~child_a, b, ~child_b, enough, lesser(best.distance, limit))
            best = found if found.distance <= limit and found.distance < best.distance else best
        elif child_b < 0 or (
            child_a > 0 and slot_size(a.tree, slot_a) > slot_size(b.tree, slot_b) * b_scale
        ):
            if not (cull and _clear_of(a, slot_a, b, lesser(best.distance, limit))):
                depth = _open(a, child_a, b, slot_b, open_a, cutoff, stack, depth)
        elif not (cull and _clear_of(b, slot_b, a, lesser(best.distance, limit))):
            depth = _open(b, child_b, a, slot_a, open_b, cutoff, stack, depth)
    return best


@inline
def _clear_of(mesh: Body, slot: int, other: Body, limit: float) -> bool:
    """For a shape that fills its box badly, or has none: whether it is beyond `limit` of a slot."""
    loose = other.kind != MESH and other.kind != BOX and other.kind != CAPSULE
    return loose and limit < math.inf and _box_is_beyond(mesh, slot, other, limit)


@helper
def _box_is_beyond(mesh: Body, slot: int, other: Body, limit: float) -> bool:
    box, solid = slot_box_set(mesh, slot), element_set(other, 0)
    limit += 2.0 * touching_gap(box, solid)
    return gap_between(box, solid, limit, limit).least > limit


@inline
def _open(
    target: Body,
    node: int,
    query: Body,
    slot: int,
    side: _Side,
    cutoff: float,
    stack: Entries,
    depth: int,
) -> int:
    """Push the node's children that may be within the cutoff, in order, with the nearest on top."""
    far, gaps = least_gaps(target.tree, node, query.tree, slot, side.relation, side.query_unit)
    if query.kind == HALF_SPACE:
        far, gaps = 0.0, _heights(target, node, query)
    first, rest = depth, bits(used_lanes(target.tree, node))
    while rest:
        child, rest = lowest_bit(rest), rest & (rest - 1)
        bound, own = (far + lane(gaps, child)) * side.unit, node * WIDTH + child
        if not bound > cutoff:
            slot_a, slot_b = (slot, own) if side.column else (own, slot)
            depth = push_in_order(stack, first, depth, greater(bound, -math.inf), slot_a, slot_b)
    return depth


@inline
def _heights(target: Body, node: int, ground: Body) -> Lanes:
    """Only an order: the children whose centres are lowest over a half-space come first."""
    up = apply(transposed(target.pose.linear), apply(ground.pose.linear, ground.size))
    return dot(
        node_volumes(target.tree, node).center, point_to_float32(scaled(up, 1.0 / max_norm(up)))
    )
