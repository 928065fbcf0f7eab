"""When one volume of a moving BVH, the query, may be near the eight in a node of another.

About the middle of a span of time, the query goes in a straight line as the target sees it, and is
grown by how far it may turn and stray. Each separating axis then leaves one span of time in which
the volumes may overlap along it. The axes are those of `bvh.overlap`.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.axes import Corners, ends_of
from carom.bvh.fitting import padded
from carom.bvh.overlap import posing_error, volume_error
from carom.bvh.volumes import (
    Bvh,
    node_axes,
    node_origin,
    node_volumes,
    range_along,
    slot_child,
    used_lanes,
    wide_slot_volume,
    widened,
)
from carom.geometry.ccd.motion import (
    MOTION_ERROR,
    Drift,
    Twist,
    bend,
    drift_of,
    motion_from,
    pose_at_time,
    velocity_at,
)
from carom.geometry.transforms import (
    Matrix,
    Pose,
    apply,
    gain,
    posed_triangle,
    product,
    safe_gain,
    scaled_matrix,
    transposed,
)
from carom.geometry.vectors import (
    Point,
    Triangle,
    Vector,
    absolute,
    add,
    cross,
    dot,
    max_norm,
    norm,
    scaled,
    subtract,
    sum_norm,
    triangle_at,
)
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import (
    WIDTH,
    Lanes,
    bits,
    gather,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)

_VECTOR_NUMBERS, _REACH_NUMBERS = 3 * WIDTH, 6 * WIDTH
_BOX_ERRORS = 6.0  # a volume's error counts along three axes and its normal, each up to √3 long
_TINY = 2.0**-900  # covers the underflow of heights along an axis that is not of unit length

Span = tuple[Lanes, Lanes]


class Moving(NamedTuple):
    tree: Bvh
    pose: Pose  # at time 0
    motion: Twist
    vertices: Float64Array
    faces: IndexArray  # empty unless the elements are triangles


class Passage(NamedTuple):
    """The times between which each child may be near the slot."""

    lanes: int  # a bit for each child that may be near at all
    enters: Lanes
    leaves: Lanes
    blur: float  # how much the query was grown for its motion, in the world


class _Node(NamedTuple):
    """A node in the world at one time."""

    origin: Point
    linear: Matrix  # from the node's axes to the world
    normals: Matrix  # as rows, those of the faces of its boxes
    error: float  # of its volumes and of their place
    pose: Pose  # of its body


class _Query(NamedTuple):
    center: Point  # from the origin of the target's node
    velocity: Point  # of the centre
    swings: Matrix  # as rows, the velocity about the centre of each half-width of its box
    drift: Drift
    whirl: float
    arm: float


@inline
def _node_at(body: Moving, node: int, time: float) -> _Node:
    tree, pose = body.tree, pose_at_time(body.pose, body.motion, time)
    error = 4.0 * posing_error(tree, body.pose) + MOTION_ERROR * max_norm(body.motion.velocity)
    linear = scaled_matrix(pose.linear, 1.0 / tree.scale)
    origin = add(apply(linear, node_origin(tree, node)), pose.shift)
    linear = product(linear, transposed(node_axes(tree, node))) if len(tree.axes) else linear
    x, y, z = transposed(scaled_matrix(linear, 1.0 / safe_gain(linear)))
    error += _BOX_ERRORS * gain(linear) * volume_error(tree, node)
    return _Node(origin, linear, (cross(y, z), cross(z, x), cross(x, y)), error, pose)


@inline
def _length(vector: Vector) -> Lanes:
    return sqrt(dot(vector, vector))


@inline
def _unit(vector: Vector) -> Vector:
    """At most 1 long. A vector that underflows becomes short, which is still safe."""
    return scaled(vector, 1.0 / sqrt(dot(vector, vector) + 1e-290))


@inline
def _reach(
    query: _Query, ends: tuple[Lanes, Lanes], direction: Vector, time: float, room: float
) -> Vector:
    """The grown query's lower and upper end along unit directions, and how fast they move."""
    drift, height = query.drift, dot(direction, query.center)
    swing, sway = _length(cross(direction, drift.spin)), _length(cross(direction, drift.turning))
    turned = absolute(apply(query.swings, direction))
    grown = (turned[0] + turned[1] + turned[2]) * time + room
    grown += bend(drift, swing, sway, query.whirl, query.arm, time)
    return height + ends[0] - grown, height + ends[1] + grown, dot(direction, query.velocity) + 0.0


@inline
def _narrowed(span: Span, ends: tuple[Lanes, Lanes], reach: Vector) -> Span:
    """A span of time, cut down to when the query's reach overlaps the target's ends."""
    low, high, rate = reach
    first, last = (ends[0] - high) / rate, (ends[1] - low) / rate
    is_rising = rate + minimum(abs(first), 0.0) >= 0.0
    # Ends that touch and stay so give NaN, which neither of these takes.
    enters = maximum(where(is_rising, first, last), span[0])
    return enters, minimum(where(is_rising, last, first), span[1])


@inline
def _faces_in(body: Moving, node: int, seen: _Node) -> Corners:
    """The faces of a bottom node, from its origin in the world."""
    faces = ~padded(load(body.tree.children, node * WIDTH), used_lanes(body.tree, node))
    pose = Pose(seen.pose.linear, subtract(seen.pose.shift, seen.origin))
    return (
        _corner(body, faces, 0, pose),
        _corner(body, faces, 1, pose),
        _corner(body, faces, 2, pose),
    )


@inline
def _corner(body: Moving, faces: Lanes, corner: int, pose: Pose) -> Vector:
    rows, points = gather(body.faces, faces, 3, corner), body.vertices
    own = gather(points, rows, 3, 0), gather(points, rows, 3, 1), gather(points, rows, 3, 2)
    return add(apply(pose.linear, own), pose.shift)


@inline
def _edges(corners: Corners) -> Corners:
    a, b, c = corners
    return subtract(b, a), subtract(c, b), subtract(a, c)


@inline
def _narrowed_along(
    span: Span, axis: Vector, eight: Corners, one: Triangle, velocity: Point, room: float
) -> Span:
    (a, b, c), (p, q, r), grown = (
        apply(eight, axis),
        apply(one, axis),
        room * sum_norm(axis) + _TINY,
    )
    low, high = ends_of(p, q, r)
    return _narrowed(span, ends_of(a, b, c), (low - grown, high + grown, dot(axis, velocity) + 0.0))


@inline
def _narrowed_by_faces(
    span: Span, eight: Corners, one: Triangle, velocity: Point, room: float
) -> Span:
    """By the axes across an edge of each face, which no volume has. Most pairs end here."""
    own, others = _edges(eight), _edges(one)
    for edge in others:
        for k in range(3):
            span = _narrowed_along(span, cross(own[k], edge), eight, one, velocity, room)
    return span


@helper
def passage(
    target: Moving, node: int, query: Moving, slot: int, room: float, enter: float, leave: float
) -> Passage:
    """When, between two times, the children of the target's node may be within `room` of a slot."""
    middle = 0.5 * (enter + leave)
    half = 0.5 * (leave - enter) + MOTION_ERROR
    own, other = _node_at(target, node, middle), _node_at(query, slot >> 3, middle)
    eight, one = widened(node_volumes(target.tree, node)), wide_slot_volume(query.tree, slot)
    drift = drift_of(motion_from(query.motion, middle), motion_from(target.motion, middle))
    center, columns = add(other.origin, apply(other.linear, one.center)), transposed(other.linear)
    x, y, z = (
        scaled(columns[0], one.half[0]),
        scaled(columns[1], one.half[1]),
        scaled(columns[2], one.half[2]),
    )
    swings = cross(drift.spin, x), cross(drift.spin, y), cross(drift.spin, z)
    swung, arm = norm(swings[0]) + norm(swings[1]) + norm(swings[2]), subtract(center, drift.pivot)
    whirl, extent = norm(cross(drift.spin, arm)) + swung, norm(arm) + norm(x) + norm(y) + norm(z)
    seen = _Query(
        subtract(center, own.origin), velocity_at(drift, center), swings, drift, whirl, extent
    )
    # The errors of a box also swing, by less than 2π and in under twice the time.
    slack = room + own.error + other.error * (1.0 + 16.0 * half * norm(drift.spin))
    into_own = transposed(own.linear)

    # The slab of each child.
    normals = _unit(apply(transposed(own.normals), eight.normal))
    reach = _reach(seen, range_along(one, apply(columns, normals)), normals, half, slack)
    along, zero = apply(into_own, normals), minimum(abs(eight.offset), 0.0)
    (low, high), heights = range_along(eight, along), dot(along, eight.center)
    span = _narrowed((zero - half, zero + half), (heights + low, heights + high), reach)

    # Eight more axes, a lane each: those of both boxes, the slot's slab, and across all slivers.
    table, reaches = (
        local_array(_VECTOR_NUMBERS, np.float64),
        local_array(_REACH_NUMBERS, np.float64),
    )
    normal = apply(transposed(other.normals), one.normal)
    across = cross(cross(own.normals[1], own.normals[2]), cross(other.normals[1], other.normals[2]))
    for k, axis in enumerate((normal,) + own.normals + other.normals + (across,)):
        table[k], table[WIDTH + k], table[2 * WIDTH + k] = axis
    axes = _unit((load(table, 0), load(table, WIDTH), load(table, 2 * WIDTH)))
    rows = _reach(seen, range_along(one, apply(columns, axes)), axes, half, slack) + apply(
        into_own, axes
    )
    for k in range(6):
        store(reaches, k * WIDTH, rows[k])
    lanes = bits(used_lanes(target.tree, node))
    for k in range(WIDTH):
        lanes &= bits(span[0] <= span[1])
        if not lanes:
            break
        r = reaches[k:]
        own_axis = r[3 * WIDTH], r[4 * WIDTH], r[5 * WIDTH]
        (low, high), heights = range_along(eight, own_axis), dot(own_axis, eight.center)
        span = _narrowed(span, (heights + low, heights + high), (r[0], r[WIDTH], r[2 * WIDTH]))
    blur = swung * half + bend(drift, norm(drift.spin), norm(drift.turning), whirl, extent, half)
    face = ~slot_child(query.tree, slot)
    are_faces = face >= 0 and slot_child(target.tree, node * WIDTH) < 0
    if are_faces and len(target.faces) and len(query.faces) and lanes & bits(span[0] <= span[1]):
        a, b, c = posed_triangle(other.pose, triangle_at(query.vertices, query.faces, face))
        moving = subtract(a, own.origin), subtract(b, own.origin), subtract(c, own.origin)
        span = _narrowed_by_faces(
            span, _faces_in(target, node, own), moving, seen.velocity, slack + blur
        )
    enters, leaves = maximum(span[0] + middle, enter), minimum(span[1] + middle, leave)
    return Passage(lanes & bits(span[0] <= span[1]), enters, leaves, blur)
