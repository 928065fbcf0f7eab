"""Bounds on a gap from spheres, eight at a time: against each other, an obstacle or a BVH."""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.build import MAX_DEPTH
from carom.bvh.frame import frame_of
from carom.bvh.gaps import least_unit
from carom.bvh.overlap import volume_error
from carom.bvh.volumes import (
    node_origin,
    node_volumes,
    slot_child,
    used_lanes,
    wide_slot_volume,
    widened,
)
from carom.geometry.convex.kinds import BOX, CAPSULE, CYLINDER, HALF_SPACE, HEIGHT_FIELD
from carom.geometry.convex.support import height_along
from carom.geometry.transforms import UNTURNED, Pose, apply, magnitudes, posed, product, transposed
from carom.geometry.vectors import (
    Point,
    Vector,
    absolute,
    add,
    dot,
    lesser,
    max_norm,
    point_at,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array, lowest_bit
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    least,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from carom.search.robots.rig import BLOCK, COVER_BLOCKS, INNER
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import shape_set, slot_box_set
from carom.shapes.poses import is_rotation, squared_up

# An obstacle is a box or a cylinder along z, grown by a radius; or all that is below its z = 0.
_ORIGIN, _AXES, _HALF, RADIUS, _KIND, ERROR, IS_TIGHT = 0, 3, 12, 15, 16, 17, 18
# Of an obstacle's size and coordinates: above rounding, and above the gap that counts as touching.
_OF_SIZE, OF_COORDINATES = 2.0**-34, 2.0**-44
_STACK_NODES = MAX_DEPTH * WIDTH
_MOST_ELEMENTS = 6  # that are tried for a sure hit, before the exact test is left to find one


class Spheres(NamedTuple):
    center: Vector
    radius: Lanes


@inline
def spheres_at(numbers: Float64Array, at: int) -> Spheres:
    x, y, z = load(numbers, at), load(numbers, at + WIDTH), load(numbers, at + 2 * WIDTH)
    return Spheres((x, y, z), load(numbers, at + 3 * WIDTH))


@inline
def sphere_at(numbers: Float64Array, at: int) -> tuple[Point, float]:
    return (numbers[at], numbers[at + WIDTH], numbers[at + 2 * WIDTH]), numbers[at + 3 * WIDTH]


@inline
def put_posed(pose: Pose, own: Float64Array, at: int, placed: Float64Array) -> None:
    center, radius = spheres_at(own, at)
    x, y, z = add(apply(pose.linear, center), pose.shift)
    store(placed, at, x)
    store(placed, at + WIDTH, y)
    store(placed, at + 2 * WIDTH, z)
    store(placed, at + 3 * WIDTH, radius)


@inline
def sphere_gaps(eight: Spheres, center: Point, radius: float) -> Lanes:
    offset = subtract(eight.center, center)
    return sqrt(dot(offset, offset)) - (eight.radius + radius)


@inline
def _box_squares(offset: Vector, half: Vector) -> Lanes:
    x, y, z = subtract(absolute(offset), half)
    outside = maximum(x, 0.0), maximum(y, 0.0), maximum(z, 0.0)
    return dot(outside, outside)


@inline
def _box_distances(offset: Vector, half: Vector) -> Lanes:
    return sqrt(_box_squares(offset, half))


@helper
def describe_obstacle(body: Body, out: Float64Array) -> None:
    """A shape round a body that has faces. If it `IS_TIGHT`, it is the body itself."""
    kind = body.kind
    is_tight = (kind == BOX) | (kind == CAPSULE) | (kind == CYLINDER) | (kind == HALF_SPACE)
    shape = shape_set(body) if is_tight else slot_box_set(body, 0)
    origin, axes, half = shape.origin, shape.axes, shape.half_widths
    if kind == HEIGHT_FIELD:
        kind, axes = HALF_SPACE, transposed(body.pose.linear)
        origin = add(origin, scaled(axes[2], height_along(shape, axes[2])))
    elif not is_tight:
        kind, axes = BOX, squared_up(shape.axes) if is_rotation(shape.axes) else UNTURNED
        half = apply(magnitudes(product(axes, transposed(shape.axes))), half)
    put(out[_ORIGIN:], origin)
    for k in range(3):
        put(out[_AXES + 3 * k :], axes[k])
    put(out[_HALF:], half)
    out[RADIUS], out[_KIND], out[IS_TIGHT] = shape.radius, kind, is_tight
    out[ERROR] = (
        _OF_SIZE * (shape.extent + shape.radius) + OF_COORDINATES * max_norm(origin) + shape.error
    )


@inline
def _three(numbers: Float64Array, at: int) -> Point:
    return numbers[at], numbers[at + 1], numbers[at + 2]


@inline
def core_squares(obstacle: Float64Array, centers: Vector, as_box: bool) -> Lanes:
    """The squared distances to an obstacle before it is grown. A cylinder's box is quicker."""
    axes = _three(obstacle, _AXES), _three(obstacle, _AXES + 3), _three(obstacle, _AXES + 6)
    x, y, z = apply(axes, subtract(centers, _three(obstacle, _ORIGIN)))
    if obstacle[_KIND] == HALF_SPACE:
        return maximum(z, 0.0) * z
    if obstacle[_KIND] == CYLINDER and not as_box:
        x, y = sqrt(x * x + y * y), y * 0.0
    return _box_squares((x, y, z), _three(obstacle, _HALF))


@inline
def obstacle_gaps(obstacle: Float64Array, eight: Spheres) -> Lanes:
    """The gaps to an obstacle, up to its `ERROR`. Where they overlap it is 0 or less."""
    return sqrt(core_squares(obstacle, eight.center, False)) - (eight.radius + obstacle[RADIUS])


@inline
def cover_gap(obstacle: Float64Array, spheres: Float64Array) -> float:
    gaps = obstacle_gaps(obstacle, spheres_at(spheres, 0))
    for block in range(1, COVER_BLOCKS):
        gaps = minimum(gaps, obstacle_gaps(obstacle, spheres_at(spheres, block * BLOCK)))
    return least(gaps)


@inline
def gap_between_covers(
    a: Float64Array, b: Float64Array, ball: tuple[Point, float], need: float
) -> float:
    """A lower bound, which is as tight as the spheres allow up to `need`. The ball holds `b`."""
    first, second, gap = spheres_at(b, 0), spheres_at(b, BLOCK), math.inf
    for block in range(COVER_BLOCKS):
        gaps = sphere_gaps(spheres_at(a, block * BLOCK), ball[0], ball[1])
        rest, gaps = bits(gaps <= need), where(gaps <= need, math.inf, gaps)
        while rest:
            (center, radius), rest = (
                sphere_at(a, block * BLOCK + lowest_bit(rest)),
                rest & (rest - 1),
            )
            own = minimum(sphere_gaps(first, center, radius), sphere_gaps(second, center, radius))
            gaps = minimum(gaps, own)
        gap = lesser(gap, least(gaps))
    return gap


@inline
def gap_between_insides(a: Float64Array, b: Float64Array) -> float:
    """An upper bound on the gap, which is 0 or less if the spheres overlap."""
    inside = spheres_at(b, INNER)
    gaps = abs(inside.radius) + math.inf
    for k in range(WIDTH):
        center, radius = sphere_at(a, INNER + k)
        gaps = minimum(gaps, sphere_gaps(inside, center, radius))
    return least(gaps)


@helper
def bounds_in_tree(
    body: Body, spheres: Float64Array, ball: tuple[Point, float], need: float, sure: float
) -> tuple[float, float]:
    """A lower and an upper bound on the gap from a part to the elements of an upright BVH.

    The search ends once the first is down to `need`, and the second to `sure` or unlikely to be.
    """
    tree, frame, unit = body.tree, frame_of(body.tree, body.pose), least_unit(body.tree, body.pose)
    if not (unit > 0.0 and frame.error < math.inf):
        return -math.inf, math.inf
    per_unit, offset = 1.0 / unit, subtract(ball[0], frame.shift)
    error = 2.0 * (frame.error + frame.error_rate * (max_norm(offset) + 4.0 * ball[1]))
    center, reach, wanted = apply(frame.undo, offset), ball[1] * per_unit, need * per_unit
    (first, first_radii), (second, second_radii) = (
        spheres_at(spheres, 0),
        spheres_at(spheres, BLOCK),
    )
    first, second = (
        apply(frame.undo, subtract(first, frame.shift)),
        apply(frame.undo, subtract(second, frame.shift)),
    )
    first_radii, second_radii = first_radii * per_unit, second_radii * per_unit
    stack = local_array(_STACK_NODES, np.int32)
    stack[0], depth, lower, upper, elements = slot_child(tree, 0), 1, math.inf, math.inf, 0
    while depth and elements < _MOST_ELEMENTS and upper > sure:
        depth -= 1
        node = stack[depth]
        origin, boxes = node_origin(tree, node), widened(node_volumes(tree, node))
        slack = 2.0 * volume_error(tree, node) + error
        gaps = _box_distances(add(boxes.center, subtract(origin, center)), boxes.half) - (
            reach + slack
        )
        gaps = where(used_lanes(tree, node), gaps, math.inf)
        rest, lower = (
            bits(gaps <= wanted),
            lesser(lower, least(where(gaps <= wanted, math.inf, gaps))),
        )
        while rest:
            k, rest = lowest_bit(rest), rest & (rest - 1)
            box, child = wide_slot_volume(tree, node * WIDTH + k), tree.children[node, k]
            place = add(origin, box.center)
            gap = -slack + least(
                minimum(
                    _box_distances(subtract(first, place), box.half) - first_radii,
                    _box_distances(subtract(second, place), box.half) - second_radii,
                )
            )
            if gap <= wanted and child > 0:
                stack[depth], depth = child, depth + 1
                continue
            lower = lesser(lower, gap)
            if gap <= wanted:
                corner = posed(body.pose, point_at(body.vertices, body.faces[~child, 0]))
                upper = lesser(upper, least(sphere_gaps(spheres_at(spheres, INNER), corner, 0.0)))
                elements += 1
    return -math.inf if elements else lower * unit, upper
