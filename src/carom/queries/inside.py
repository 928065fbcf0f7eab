"""Whether a point, or a whole body, is inside a solid mesh."""

import math

import numpy as np

from carom.geometry.transforms import posed
from carom.geometry.vectors import Point, point_at
from carom.geometry.winding import ray_crossing, solid_angle
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.jit import helper, inline, kernel
from carom.runtime.lanes import WIDTH, bits
from carom.runtime.primitives import int64, local_array, lowest_bit
from carom.runtime.threads import finish_spans, spans
from carom.shapes.bodies import (
    GENERALISED_WINDING,
    NOTHING,
    ODD_CROSSINGS,
    Bodies,
    Body,
    body_at,
    world_triangle,
)
from carom.trees.build import MAX_DEPTH
from carom.trees.volumes import slot_child
from carom.trees.world import in_line_of_ray, world_bounds

_STACK_NODES = MAX_DEPTH * WIDTH
# In faces and nodes visited: a few milliseconds, and what a ray is charged.
_BUDGET = 100_000
_RAY_COST = 30


def mark_contained(
    a: Bodies, b: Bodies, tasks: Int64Array, hits: BoolArray, workers: int | None
) -> None:
    """Set `hits` where one body is inside the other, in the rows whose surfaces do not meet.

    Surfaces that do not meet leave each connected piece wholly in or out, so one vertex decides.
    """
    reached = _mark(a, b, tasks, hits, 0, len(tasks))
    if reached < len(tasks):
        rest = [(reached + i, reached + j) for i, j in spans(len(tasks) - reached, reached)]
        finish_spans(lambda start, stop: _mark(a, b, tasks, hits, start, stop), rest, workers)


@kernel
def _mark(a: Bodies, b: Bodies, tasks: Int64Array, hits: BoolArray, start: int, stop: int) -> int:
    """Work on a range of tasks for a while, and return the first that is left."""
    budget = _BUDGET
    for task in range(start, stop):
        if budget <= 0:
            return task
        if hits[tasks[task, ROW]]:
            continue
        first, second = body_at(a, tasks[task, PLACEMENT_A]), body_at(b, tasks[task, PLACEMENT_B])
        if held_vertex(first, second) >= 0 or held_vertex(second, first) >= 0:
            hits[tasks[task, ROW]] = True
        budget -= _cost(first) * len(second.pieces) + _cost(second) * len(first.pieces)
    return stop


@inline
def _cost(body: Body) -> int:
    return len(body.faces) if body.inside == GENERALISED_WINDING else _RAY_COST


@helper
def held_vertex(outer: Body, inner: Body) -> int:
    """A vertex of `inner` that is inside the solid `outer`, or -1. The surfaces must not meet."""
    if outer.inside == NOTHING or len(outer.faces) == 0:
        return -1
    lower, upper = world_bounds(outer.tree, outer.pose)
    for vertex in inner.pieces:
        point, within = posed(inner.pose, point_at(inner.vertices, vertex)), True
        for axis in range(3):
            within &= lower[axis] <= point[axis] <= upper[axis]
        if within and _is_inside(outer, point):
            return int64(vertex)
    return -1


@inline
def _is_inside(body: Body, point: Point) -> bool:
    """For a point that is not on the surface."""
    if body.inside == GENERALISED_WINDING:
        angle = 0.0
        for face in range(len(body.faces)):
            angle += solid_angle(world_triangle(body, face), point)
        return abs(angle) > 2.0 * math.pi
    winding = _winding_number(body, point)
    return (winding & 1 if body.inside == ODD_CROSSINGS else winding) != 0


@inline
def _winding_number(body: Body, point: Point) -> int:
    stack = local_array(_STACK_NODES, np.int32)
    stack[0], depth, winding = slot_child(body.tree, 0), 1, 0
    while depth:
        depth -= 1
        node = stack[depth]
        if node < 0:
            winding += ray_crossing(world_triangle(body, ~node), point)
            continue
        rest = bits(in_line_of_ray(body.tree, body.pose, node, point))
        while rest:
            stack[depth] = body.tree.children[node, lowest_bit(rest)]
            depth, rest = depth + 1, rest & (rest - 1)
    return winding
