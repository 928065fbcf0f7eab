"""Whether a point, or a whole body, is inside a solid mesh or a height field."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from carom.bvh.build import MAX_DEPTH
from carom.bvh.frame import frame_of
from carom.bvh.labels import NO_LABEL
from carom.bvh.volumes import slot_child, used_lanes
from carom.bvh.world import children_in_box
from carom.geometry.convex.kinds import MESH
from carom.geometry.rays import Ray
from carom.geometry.transforms import Pose, posed, posed_triangle
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import (
    Point,
    Triangle,
    greater,
    lesser,
    point_at,
    triangle_at,
    triangle_bounds,
)
from carom.geometry.winding import ray_crossing, rim_angle
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import array_at, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, load
from carom.runtime.threads import finish_spans, spans
from carom.search.probes.descent import NEVER
from carom.search.probes.ray_probe import RAY_PROBE, aim_along_ray, entries
from carom.search.probes.terrain import ABOVE, side_of_terrain
from carom.search.shell_tally import NO_MORE, TALLY_NUMBERS, count_crossing, finish_pass, start_pass
from carom.shapes.bodies import (
    ALL_BELOW,
    FEW_COMPONENTS,
    GENERALISED_WINDING,
    NOTHING,
    ODD_CROSSINGS,
    UNION_OF_SHELLS,
    Bodies,
    Body,
    PlainBodies,
    body_at,
    face_code,
)
from carom.shapes.body_bounds import core_bounds
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

OUTSIDE, ON_SURFACE, INSIDE = range(3)

Term = Callable[[Triangle, Point], int]  # what one face adds along a point's ray

# What a face that holds the point adds to a count of crossings: more than all others can undo.
_TOUCH = 2**32
# A point in the plane of a hole sees just 2 pi. It is outside, however its angles are rounded.
_HALF_OF_ALL_WAYS = 2.0 * math.pi * (1 + 2.0**-30)
_STACK_NODES = MAX_DEPTH * WIDTH
# In faces and nodes visited: some tens of milliseconds, and what a ray is charged.
_BUDGET = 1_000_000
_RAY_COST = 30
_COST_PER_CHECKPOINT = 2048  # one ray may cross a million faces
_SPOT_CHECKS = 4
_LEAST_DISTANCE = 5e-324  # so that the sign of a distance that rounds to 0 is still exact


def mark_contained(
    a: Bodies, b: Bodies, body_pairs: Int64Array, hits: BoolArray, workers: int | None
) -> None:
    """Set `hits` where one body is inside the other, in the rows whose surfaces do not meet.

    Surfaces that do not meet leave each connected component wholly in or out, so one of its
    vertices decides.
    """
    reached = _mark(a[:], b[:], body_pairs, hits, 0, len(body_pairs))
    if reached < len(body_pairs):
        rest = [(reached + i, reached + j) for i, j in spans(len(body_pairs) - reached, reached)]
        finish_spans(
            lambda start, stop: _mark(a[:], b[:], body_pairs, hits, start, stop), rest, workers
        )


@kernel
def _mark(
    a: PlainBodies, b: PlainBodies, body_pairs: Int64Array, hits: BoolArray, start: int, stop: int
) -> int:
    """Work on a range of body pairs for a while, and return the first that is left."""
    budget = _BUDGET
    for body_pair in range(start, stop):
        if budget <= 0:
            return body_pair
        if hits[body_pairs[body_pair, ROW]]:
            continue
        first = body_at(Bodies(*a), body_pairs[body_pair, INSTANCE_A])
        second = body_at(Bodies(*b), body_pairs[body_pair, INSTANCE_B])
        if held_vertex(first, second) >= 0 or held_vertex(second, first) >= 0:
            hits[body_pairs[body_pair, ROW]] = True
        budget -= location_cost(first) * lesser(len(second.components), FEW_COMPONENTS)
        budget -= location_cost(second) * lesser(len(first.components), FEW_COMPONENTS)
    return stop


@inline
def location_cost(body: Body) -> int:
    return _RAY_COST + len(body.boundary)


@helper
def held_vertex(outer: Body, inner: Body) -> int:
    """A vertex of `inner` that is inside the solid `outer`, or -1. The surfaces must not meet.

    Balls and voxels hold nothing here, since whatever is in them meets one of their elements.
    """
    if outer.inside == NOTHING or len(outer.faces) == 0:
        return -1
    bounds = core_bounds(outer)
    if inner.kind == MESH and len(inner.components) == 1 and outer.inside != GENERALISED_WINDING:
        # It is wholly in or out, so any corner beyond the bounds spares the ray.
        for k in range(1, _SPOT_CHECKS + 1):
            corner = inner.faces[k * (len(inner.faces) - 1) // _SPOT_CHECKS, 0]
            if not _within(bounds, posed(inner.pose, point_at(inner.vertices, corner))):
                return -1
    if inner.component_marks:
        return held_among_many(outer, inner, bounds, _any_point, None)
    for vertex in inner.components:
        if _holds(outer, inner, bounds, int64(vertex)):
            return int64(vertex)
    return -1


@helper
def _holds(outer: Body, inner: Body, bounds: tuple[Point, Point], vertex: int) -> bool:
    point = posed(inner.pose, point_at(inner.vertices, vertex))
    if not _within(bounds, point):
        return False
    if outer.inside == ALL_BELOW:
        return side_of_terrain(outer, point) != ABOVE
    return is_inside(outer, outer.pose, point)


@inline
def _any_point(_: None, inner: Body, vertex: int) -> bool:
    return True


@inline
def held_among_many(
    outer: Body,
    inner: Body,
    bounds: tuple[Point, Point],
    may_be_held: Callable[[Any, Body, int], bool],
    subject: Any,
) -> int:
    """`held_vertex` by the BVH of `inner`, so that components beyond the bounds cost nothing."""
    tree, stack = inner.tree, local_array(_STACK_NODES, np.int32)
    marks = array_at(inner.component_marks, (len(tree.children), WIDTH), np.int32)
    stack[0], depth, cost = slot_child(tree, 0), 1, 0
    while depth:
        depth, cost = depth - 1, cost + 1
        node = stack[depth]
        if cost % _COST_PER_CHECKPOINT == 0:
            allow_interrupt()
        marked = load(marks, node * WIDTH) != NO_LABEL
        rest = bits(children_in_box(tree, inner.pose, node, bounds) & marked)
        while rest:
            lane, rest = lowest_bit(rest), rest & (rest - 1)
            if tree.children[node, lane] > 0:
                stack[depth], depth = tree.children[node, lane], depth + 1
                continue
            vertex = int64(marks[node, lane])
            if may_be_held(subject, inner, vertex) and _holds(outer, inner, bounds, vertex):
                return vertex
    return -1


@inline
def is_inside(body: Body, pose: Pose, point: Point) -> bool:
    """Whether a solid mesh that has faces, at any pose, holds a point that is not on them."""
    return _encloses(body, pose, point, _count_along_ray(body, pose, point, ray_crossing)[0])


@helper
def locate(body: Body, point: Point) -> tuple[int, int]:
    """OUTSIDE, ON_SURFACE or INSIDE, for a body that has faces, and what it cost to find out."""
    if not _within(core_bounds(body), point):
        return OUTSIDE, 1
    if body.inside == ALL_BELOW:
        side = side_of_terrain(body, point)
        return OUTSIDE if side == ABOVE else INSIDE if side else ON_SURFACE, int64(_RAY_COST)
    crossings, cost = _count_along_ray(body, body.pose, point, _touch_or_crossing)
    if crossings > _TOUCH // 2:
        return ON_SURFACE, cost
    is_held = body.inside != NOTHING and _encloses(body, body.pose, point, crossings)
    return INSIDE if is_held else OUTSIDE, cost


@inline
def _within(bounds: tuple[Point, Point], point: Point) -> bool:
    within = True
    for axis in range(3):
        within &= bounds[0][axis] <= point[axis] <= bounds[1][axis]
    return within


@inline
def _touch_or_crossing(triangle: Triangle, point: Point) -> int:
    if _within(triangle_bounds(triangle), point) and triangles_meet(
        triangle, (point, point, point)
    ):
        return _TOUCH
    return ray_crossing(triangle, point)


@inline
def _encloses(body: Body, pose: Pose, point: Point, crossings: int) -> bool:
    """Whether a solid holds a point, given the `_count_along_ray` of `ray_crossing`."""
    if body.inside != GENERALISED_WINDING:
        return (crossings & 1 if body.inside == ODD_CROSSINGS else crossings) != 0
    angle = 4.0 * math.pi * crossings
    for edge in range(len(body.boundary)):
        a = posed(pose, point_at(body.vertices, body.boundary[edge, 0]))
        b = posed(pose, point_at(body.vertices, body.boundary[edge, 1]))
        angle += rim_angle(a, b, point)
    return abs(angle) > _HALF_OF_ALL_WAYS


@inline
def _count_along_ray(body: Body, pose: Pose, point: Point, term: Term) -> tuple[int, int]:
    """The sum of `term` along the point's ray, and the cost.

    A union of shells counts the solid shells round the point less the cavities, and at least 0.
    """
    if body.inside == UNION_OF_SHELLS:
        return _count_shells(body, pose, point, term)
    return _sum_along_ray(body, pose, point, term, None)


@helper
def _count_shells(body: Body, pose: Pose, point: Point, term: Term) -> tuple[int, int]:
    tally = local_array(TALLY_NUMBERS, np.int64)
    layers, cost, first = int64(0), int64(0), int64(0)
    while first != NO_MORE:
        start_pass(tally, first)
        total, visits = _sum_along_ray(body, pose, point, term, tally)
        if total > _TOUCH // 2:
            return total, visits
        found, first = finish_pass(tally)
        layers, cost = layers + found, cost + visits
    return max(layers, 0), cost


@inline
def _face_term(
    body: Body, pose: Pose, point: Point, face: int, term: Term, tally: Int64Array | None
) -> int:
    """`term` of one face, which is also credited to the face's shell if there is a tally."""
    crossing = term(posed_triangle(pose, triangle_at(body.vertices, body.faces, face)), point)
    if tally is not None:  # noqa: SIM102, since Numba drops only a plain test for None
        if crossing:
            count_crossing(tally, face_code(body, face), crossing)
    return crossing


@inline
def _sum_along_ray(
    body: Body, pose: Pose, point: Point, term: Term, tally: Int64Array | None
) -> tuple[int, int]:
    """The sum of `_face_term` over the faces that the ray along +x may meet, and the cost."""
    stack, probe = local_array(_STACK_NODES, np.int32), local_array(1, RAY_PROBE)[0]
    aim_along_ray(
        probe, body.tree, frame_of(body.tree, pose), Ray(point, (1.0, 0.0, 0.0)), math.inf
    )
    stack[0], depth, total = slot_child(body.tree, 0), 1, 0
    cost, due = len(body.boundary), _COST_PER_CHECKPOINT
    while depth:
        if cost >= due:
            allow_interrupt()
            due = cost + _COST_PER_CHECKPOINT
        depth, cost = depth - 1, cost + 1
        node = stack[depth]
        if node < 0:
            total += _face_term(body, pose, point, ~node, term, tally)
            continue
        rest = bits((entries(body.tree, node, probe) < NEVER) & used_lanes(body.tree, node))
        while rest:
            stack[depth] = body.tree.children[node, lowest_bit(rest)]
            depth, rest = depth + 1, rest & (rest - 1)
    return total, cost


@inline
def signed_by(place: int, distance: float) -> float:
    distance = 0.0 if place == ON_SURFACE else greater(distance, _LEAST_DISTANCE)
    return -distance if place == INSIDE else distance
