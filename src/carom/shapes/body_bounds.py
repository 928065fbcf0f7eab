"""The boxes and balls of placed bodies in the world, and the filters between bodies."""

import math

import numpy as np

from carom.bvh.ball import world_ball
from carom.bvh.volumes import prefetch_node
from carom.bvh.world import world_bounds
from carom.geometry.convex.kinds import HALF_SPACE, HEIGHT_FIELD
from carom.geometry.transforms import ALLOWANCE, apply
from carom.geometry.vectors import Point, add, lesser, norm, put, scaled, subtract
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import pair_key
from carom.shapes.bodies import GENERALISED_WINDING, Bodies, Body, Filters, body_at

_LOOK_AHEAD = 4  # bodies whose trees are on their way from memory


def body_boxes(bodies: Bodies, margin: float) -> Float64Array:
    """(instances, 6), with each upper corner raised by the margin. An empty body is a point."""
    boxes = np.zeros((len(bodies.poses), 6))
    _bound(bodies, margin, boxes)
    return boxes


def without_shafts(bodies: Bodies) -> Bodies:
    """The same bodies, but a height field's box ends just below its lowest sample."""
    shapes = bodies.shapes.copy()
    shapes["size"][shapes["kind"] == HEIGHT_FIELD] = 0
    return Bodies(shapes, bodies.poses)


@inline
def _prefetch_root(bodies: Bodies, instance: int) -> None:
    """Bodies that each have their own shape have their trees all over memory."""
    tree = body_at(bodies, lesser(instance, len(bodies.poses) - 1)).tree
    prefetch_node(tree, 0)
    prefetch_node(tree, 1)


@kernel
def _bound(bodies: Bodies, margin: float, boxes: Float64Array) -> None:
    for row in range(len(boxes)):
        _prefetch_root(bodies, row + _LOOK_AHEAD)
        body = body_at(bodies, row)
        if len(body.faces):
            lower, upper = world_box(body, margin)
            boxes[row, 0], boxes[row, 1], boxes[row, 2] = lower
            boxes[row, 3], boxes[row, 4], boxes[row, 5] = upper


@inline
def _endless(bounds: Point, way: Point, end: float) -> Point:
    """The bounds, with `end` for those along which a direction has a positive part."""
    x, y, z = bounds
    return end if way[0] > 0.0 else x, end if way[1] > 0.0 else y, end if way[2] > 0.0 else z


@inline
def core_bounds(body: Body) -> tuple[Point, Point]:
    """The corners of a box round all that a BVH bounds, and round the shaft of a height field."""
    lower, upper = world_bounds(body.tree, body.pose)
    if body.kind != HEIGHT_FIELD:
        return lower, upper
    down = apply(body.pose.linear, body.size)
    return _endless(lower, scaled(down, -1.0), -math.inf), _endless(upper, down, math.inf)


@inline
def world_box(body: Body, margin: float) -> tuple[Point, Point]:
    """The corners of a box round a body that has faces, the upper one raised by the margin."""
    lower, upper = core_bounds(body)
    below = math.inf if body.kind == HALF_SPACE else body.radius * ALLOWANCE
    above = below + margin * ALLOWANCE
    return subtract(lower, (below, below, below)), add(upper, (above, above, above))


def body_balls(bodies: Bodies, margin: float) -> Float64Array:
    """(instances, 4): the centre, and the radius with half the margin."""
    balls = np.empty((len(bodies.poses), 4))
    _enclose(bodies, margin, balls)
    return balls


@kernel
def _enclose(bodies: Bodies, margin: float, balls: Float64Array) -> None:
    for row in range(len(balls)):
        _prefetch_root(bodies, row + _LOOK_AHEAD)
        body = body_at(bodies, row)
        center, radius = world_ball(body.tree, body.ball_radius, body.pose)
        if body.inside == GENERALISED_WINDING:
            radius = math.inf  # layers of faces enclose points beyond their hull
        put(balls[row], center)
        balls[row, 3] = (radius + body.radius + 0.5 * margin) * ALLOWANCE


@inline
def balls_apart(a: Float64Array, b: Float64Array) -> bool:
    """For two rows of `body_balls`."""
    return norm((a[0] - b[0], a[1] - b[1], a[2] - b[2])) > a[3] + b[3]


@inline
def _is_listed(keys: Int64Array, key: int) -> bool:
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low < len(keys) and keys[low] == key


@inline
def may_meet(a: Filters, i: int, b: Filters, j: int, within: bool) -> bool:
    """Whether two bodies are to be tested. `within` says that both are of one table."""
    wanted = a.layers[i, 0] & b.layers[j, 1] != 0 and b.layers[j, 0] & a.layers[i, 1] != 0
    return wanted and not (within and _is_listed(a.ignored, pair_key(i, j)))
