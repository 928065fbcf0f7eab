"""The nearest points of two placed bodies, by traversing their BVHs nearest first.

A convex shape is one element, at the root of its BVH. The shaft of a height field is in no BVH, and
gets a search of its own.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.bvh.gaps import least_gaps, least_unit
from carom.bvh.overlap import Relation, relate
from carom.bvh.volumes import (
    NODES_IN_CACHE,
    in_node_axes,
    node_volumes,
    prefetch_node,
    slot_child,
    slot_size,
    used_lanes,
)
from carom.geometry.convex.gap import Gap, touching_gap
from carom.geometry.convex.kinds import (
    BOX,
    CAPSULE,
    HALF_SPACE,
    HEIGHT_FIELD,
    has_triangles,
    is_compound,
    is_unbounded,
)
from carom.geometry.convex.pair import gap_between, overlap_between
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import ALLOWANCE, apply, gain, posed, transposed
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    dot,
    greater,
    lesser,
    max_norm,
    point_at,
    scaled,
    subtract,
)
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array, lowest_bit, spare_array
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, lane, maximum, to_float64
from carom.search.containment import held_vertex
from carom.search.frontier import (
    HEAP_ENTRIES,
    STACK_ENTRIES,
    Entries,
    drop_least,
    entry,
    move_to_heap,
    push_in_order,
)
from carom.shapes.bodies import NO_FACE, Body, world_triangle
from carom.shapes.convex_sets import element_set, shape_set, slot_box_set
from carom.shapes.ground.details import reported_face
from carom.shapes.ground.shaft import SHAFT_NUMBERS, nears_shaft, with_shaft

_SMALLEST = 5e-324
_UNDERFLOW = 2.0**-960  # a gap above this has lost nothing to it
_ENDLESS = 2**63 - 1
_STEPS_PER_CHECKPOINT = 1 << 13  # a few milliseconds


class Nearest(NamedTuple):
    distance: float
    point_a: Point
    point_b: Point
    normal: Point  # of unit length from a toward b, or zero where they touch
    face_a: int
    face_b: int


Measure = Callable[[Body, int, Body, int, float, float], Nearest]


class _Side(NamedTuple):
    """What it takes to open one body's nodes against the other's volumes."""

    relation: Relation
    unit: float
    query_unit: float
    column: int


@inline
def nothing_near() -> Nearest:
    return Nearest(math.inf, NOWHERE, NOWHERE, ZERO, int64(NO_FACE), int64(NO_FACE))


@inline
def element_in(body: Body, slot: int) -> int:
    """As `slot_child`, but a convex shape is an element already at its root."""
    return int64(slot_child(body.tree, slot)) if is_compound(body.kind) else ~0


@inline
def have_a_gap(a: Body, b: Body) -> bool:
    """Whether there is anything to measure: an empty shape and two unbounded ones have none."""
    both_unbounded = is_unbounded(a.kind) and is_unbounded(b.kind)
    return len(a.faces) > 0 and len(b.faces) > 0 and not both_unbounded


@inline
def nearest_sets(a: ConvexSet, b: ConvexSet, enough: float, limit: float) -> Nearest:
    """Sets that touch are at 0, with a common point."""
    tolerance, no_face = touching_gap(a, b), int64(NO_FACE)
    gap = gap_between(a, b, enough, limit + tolerance)
    if gap.distance <= tolerance:
        common = _common_point(a, b, gap)
        return Nearest(0.0, common, common, ZERO, no_face, no_face)
    distance = _up_to_limit(gap.distance, enough, limit, tolerance)
    return Nearest(distance, gap.point_a, gap.point_b, gap.normal, no_face, no_face)


@inline
def convex_overlap(a: Body, b: Body) -> Nearest:
    """Minus the depth of two convex shapes, with the way out. It is inf if they are apart."""
    if not have_a_gap(a, b):
        return nothing_near()
    first, second, no_face = shape_set(a), shape_set(b), int64(NO_FACE)
    tolerance = touching_gap(first, second)
    gap = overlap_between(first, second, -math.inf, tolerance)
    if gap.distance > tolerance:
        return nothing_near()
    return Nearest(
        lesser(gap.distance, 0.0), gap.point_a, gap.point_b, gap.normal, no_face, no_face
    )


@inline
def _up_to_limit(distance: float, enough: float, limit: float, tolerance: float) -> float:
    """Where the limit is a margin, a distance that may be within it counts as the margin."""
    is_in_doubt = limit < distance <= limit + tolerance and limit > 0.0 and enough >= limit
    return limit if is_in_doubt else distance


@helper
def nearest_elements(
    a: Body, face_a: int, b: Body, face_b: int, enough: float, limit: float
) -> Nearest:
    """For an element on each side. Two triangles touch only exactly."""
    first, second = element_set(a, face_a), element_set(b, face_b)
    faces = face_a if is_compound(a.kind) else NO_FACE, face_b if is_compound(b.kind) else NO_FACE
    if not (has_triangles(a.kind) and has_triangles(b.kind)):
        distance, point_a, point_b, normal, _, _ = nearest_sets(first, second, enough, limit)
        return Nearest(distance, point_a, point_b, normal, faces[0], faces[1])
    tolerance = touching_gap(first, second)
    gap = gap_between(first, second, enough, limit + tolerance + _UNDERFLOW)
    may_meet = gap.lower <= tolerance + _UNDERFLOW
    if may_meet and triangles_meet(world_triangle(a, face_a), world_triangle(b, face_b)):
        return Nearest(0.0, gap.point_a, gap.point_a, ZERO, face_a, face_b)
    distance = _up_to_limit(greater(gap.distance, _SMALLEST), enough, limit, tolerance)
    return Nearest(distance, gap.point_a, gap.point_b, gap.normal, face_a, face_b)


@helper
def _deepest_elements(
    a: Body, face_a: int, b: Body, face_b: int, enough: float, limit: float
) -> Nearest:
    """The signed distance of two elements, raised by the gap that counts as touching."""
    first, second = element_set(a, face_a), element_set(b, face_b)
    tolerance = touching_gap(first, second)
    gap = overlap_between(first, second, enough - 2.0 * tolerance, greater(limit, 0.0))
    return Nearest(gap.distance + tolerance, gap.point_a, gap.point_b, gap.normal, face_a, face_b)


@inline
def _common_point(a: ConvexSet, b: ConvexSet, gap: Gap) -> Point:
    """A point of two sets that overlap: between their cores, or the deepest in a half-space."""
    if a.kind == HALF_SPACE or b.kind == HALF_SPACE:
        return gap.point_b if a.kind == HALF_SPACE else gap.point_a
    return subtract(gap.point_a, scaled(gap.normal, lesser(a.radius, greater(-gap.distance, 0.0))))


@inline
def nearest_points(a: Body, b: Body, enough: float, limit: float, cull: bool) -> Nearest:
    """The nearest points if they are within `limit`, or any two that are within `enough`."""
    if a.kind == HEIGHT_FIELD or b.kind == HEIGHT_FIELD:
        return _nearest_with_shaft(a, b, enough, limit, cull)
    return _nearest_in_trees(a, b, enough, limit, cull)


@helper
def _nearest_in_trees(a: Body, b: Body, enough: float, limit: float, cull: bool) -> Nearest:
    return _traverse(nearest_elements, a, b, enough, limit, cull)


@helper
def _nearest_with_shaft(a: Body, b: Body, enough: float, limit: float, cull: bool) -> Nearest:
    """For a height field on one side. Its shaft is `NO_FACE`."""
    found = _nearest_in_trees(a, b, enough, limit, cull)
    limit = lesser(found.distance, limit)
    if found.distance <= enough or not nears_shaft(a, b, limit):
        return found
    first, second = with_shaft(a, b, local_array(SHAFT_NUMBERS, np.float64))
    below = _nearest_in_trees(first, second, enough, limit, cull)
    return on_shaft(below, a) if below.distance < found.distance else found


@inline
def on_shaft(found: Nearest, a: Body) -> Nearest:
    """The same with `NO_FACE` on the side of the height field, which is `a` or else the other."""
    distance, point_a, point_b, normal, face_a, face_b = found
    is_first, no_face = a.kind == HEIGHT_FIELD, int64(NO_FACE)
    face_a, face_b = (no_face, face_b) if is_first else (face_a, no_face)
    return Nearest(distance, point_a, point_b, normal, face_a, face_b)


@inline
def with_reported_faces(found: Nearest, a: Body, b: Body) -> Nearest:
    """The same with the faces numbered as in a result."""
    distance, point_a, point_b, normal, face_a, face_b = found
    face_a, face_b = reported_face(a, face_a), reported_face(b, face_b)
    return Nearest(distance, point_a, point_b, normal, face_a, face_b)


@helper
def deepest_points(a: Body, b: Body, enough: float, limit: float) -> Nearest:
    """The two elements with the least signed distance if within `limit`, or any within `enough`."""
    return _traverse(_deepest_elements, a, b, enough, limit, True)


@inline
def held_point(a: Body, b: Body) -> Nearest:
    """A point of one body that is inside the other's triangles, if their surfaces do not meet."""
    for outer, inner in ((a, b), (b, a)):
        vertex = held_vertex(outer, inner) if has_triangles(outer.kind) else -1
        if vertex >= 0:
            point = posed(inner.pose, point_at(inner.vertices, vertex))
            return Nearest(0.0, point, point, ZERO, int64(NO_FACE), int64(NO_FACE))
    return nothing_near()


@helper
def nearest_bodies(a: Body, b: Body, enough: float, limit: float) -> Nearest:
    """As `nearest_points`, but a body that is inside the other is at 0."""
    # Where meshes cross, a search for just that finds it far sooner than one for the least gap.
    crossing_first = has_triangles(a.kind) and has_triangles(b.kind) and enough < limit
    enough = greater(enough, 0.0)
    found = nearest_points(a, b, enough, enough if crossing_first else limit, True)
    if found.distance > enough and (has_triangles(a.kind) or has_triangles(b.kind)):
        held = held_point(a, b)
        if held.distance == 0.0:
            return held
        if crossing_first and limit > enough:
            return nearest_points(a, b, enough, limit, True)
    return found


@inline
def _traverse(
    measure: Measure, a: Body, b: Body, enough: float, limit: float, cull: bool
) -> Nearest:
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    heap = Entries(spare_array(HEAP_ENTRIES, np.float64), spare_array(HEAP_ENTRIES, np.int64))
    depth = push_in_order(stack, 0, 0, -math.inf, 0, 0)
    return resume_nearest(measure, a, b, enough, limit, cull, stack, depth, heap, _ENDLESS)[0]


@inline
def resume_nearest(
    measure: Measure,
    a: Body,
    b: Body,
    enough: float,
    limit: float,
    cull: bool,
    stack: Entries,
    depth: int,
    heap: Entries,
    budget: int,
) -> tuple[Nearest, int]:
    """Work off a stack of pairs of slots for so many steps. Returns the best, and the depth left.

    `heap` is room to go best first. What is in it is lost at the end, so with a budget give none.
    """
    best = nothing_near()
    if not have_a_gap(a, b):
        return best, 0
    if not (is_compound(a.kind) or is_compound(b.kind)):
        found = measure(a, 0, b, 0, enough, limit)
        return found if found.distance <= limit else best, 0
    unit_a, unit_b = least_unit(a.tree, a.pose), least_unit(b.tree, b.pose)
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    open_a = _Side(b_in_a, unit_a, unit_b / unit_a, 0)
    open_b = _Side(a_in_b, unit_b, unit_a / unit_b, 1)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    bounded = a.kind != HALF_SPACE and b.kind != HALF_SPACE and cull
    radii = (a.radius + b.radius) * ALLOWANCE if bounded else math.inf
    size = steps = int64(0)
    while depth + size and best.distance > enough and steps < budget:
        steps += 1
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        wanted = greater(lesser(best.distance, limit), 0.0)  # volumes bound only gaps, not depths
        cutoff = greater(lesser(best.distance, limit * ALLOWANCE), 0.0) + radii
        # Best first pays once there is a distance to beat, and only if it must be the least.
        if best.distance < math.inf and size + depth <= len(heap.keys) and enough < limit:
            kept = int64(depth > 0 and size > 0 and stack.keys[depth - 1] <= heap.keys[0])
            size = move_to_heap(stack, depth - kept, heap, size)
            if kept:
                stack.keys[0], stack.slots[0] = stack.keys[depth - 1], stack.slots[depth - 1]
            depth = kept
        if depth:
            (bound, slot_a, slot_b), depth = entry(stack, depth - 1), depth - 1
        else:
            bound, slot_a, slot_b = entry(heap, 0)
            size = 0 if bound > cutoff else drop_least(heap, size)
        if bound > cutoff:
            continue
        child_a, child_b = element_in(a, slot_a), element_in(b, slot_b)
        if child_a < 0 and child_b < 0:
            found = measure(a, ~child_a, b, ~child_b, enough, lesser(best.distance, limit))
            best = found if found.distance <= limit and found.distance < best.distance else best
        elif child_b < 0 or (
            child_a > 0 and slot_size(a.tree, slot_a) > slot_size(b.tree, slot_b) * b_scale
        ):
            if not (cull and _clear_of(a, slot_a, b, wanted)):
                depth = _open(a, child_a, b, slot_b, open_a, cutoff, stack, depth)
        elif not (cull and _clear_of(b, slot_b, a, wanted)):
            depth = _open(b, child_b, a, slot_a, open_b, cutoff, stack, depth)
    return best, depth


@inline
def _clear_of(mesh: Body, slot: int, other: Body, limit: float) -> bool:
    """For a shape that fills its box badly, or has none: whether it is beyond `limit` of a slot."""
    loose = not is_compound(other.kind) and other.kind != BOX and other.kind != CAPSULE
    return loose and limit < math.inf and box_is_beyond(mesh, slot, other, limit)


@helper
def box_is_beyond(mesh: Body, slot: int, other: Body, limit: float) -> bool:
    box, shape = slot_box_set(mesh, slot), element_set(other, 0)
    limit += 2.0 * touching_gap(box, shape)
    return gap_between(box, shape, limit, limit).lower > limit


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
    gaps = least_gaps(target.tree, node, query.tree, slot, side.relation, side.query_unit)
    if query.kind == HALF_SPACE:
        gaps = _heights(target, node, query)
    bounds = maximum(gaps * side.unit, -math.inf)
    first, rest = depth, bits(used_lanes(target.tree, node) & (bounds <= cutoff))
    while rest:
        child, rest = lowest_bit(rest), rest & (rest - 1)
        own = node * WIDTH + child
        slot_a, slot_b = (slot, own) if side.column else (own, slot)
        depth = push_in_order(stack, first, depth, lane(bounds, child), slot_a, slot_b)
        if len(target.tree.children) > NODES_IN_CACHE:
            prefetch_node(target.tree, max(target.tree.children[node, child], 0))
    return depth


@inline
def _heights(target: Body, node: int, ground: Body) -> Lanes:
    """Only an order: the children whose centres are lowest over a half-space come first."""
    up = apply(transposed(target.pose.linear), apply(ground.pose.linear, ground.size))
    up = in_node_axes(target.tree, node, scaled(up, 1.0 / max_norm(up)))
    return to_float64(dot(node_volumes(target.tree, node).center, up))
