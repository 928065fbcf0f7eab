"""The elements of a body that are round a point, and how its surface slopes away from there.

The BVH finds them, and not a list of neighbours. So they need not share vertices or be triangles,
and nothing is kept for a mesh.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.build import MAX_DEPTH
from carom.bvh.frame import Frame, frame_of
from carom.bvh.volumes import used_lanes
from carom.geometry.convex.kinds import CAPSULE, MESH, has_triangles
from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.manifold.frame import ASKEW
from carom.geometry.manifold.triangle import Sides, sides_of, wound_normal
from carom.geometry.transforms import gain, scaled_matrix
from carom.geometry.vectors import (
    ZERO,
    Point,
    cross,
    dot,
    greater,
    lesser,
    norm,
    same,
    scaled,
    subtract,
)
from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32, float_bits, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits
from carom.search.nearest import element_in
from carom.search.probes.descent import Probe
from carom.search.probes.point_probe import (
    POINT_PROBE,
    Metric,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.search.probes.surface import face_normal
from carom.shapes.bodies import NO_FACE, NOTHING, Body
from carom.shapes.convex_sets import element_set

STACK_SLOTS = MAX_DEPTH * WIDTH


class Surface(NamedTuple):
    """A body, with what every search round a point of it needs."""

    body: Body
    frame: Frame
    metric: Metric
    handedness: float  # -1 if the pose mirrors it, and else 1


class Slopes(NamedTuple):
    """The steepest ways along a surface from one of its points, as sines."""

    rise: float  # along the direction that was asked about
    fall: float  # against the normal of a face at the point: 0 where it is flat or hollow
    is_rim: bool  # of a mesh that is not solid


@inline
def surface_of(body: Body) -> Surface:
    frame = frame_of(body.tree, body.pose)
    x, y, z = scaled_matrix(body.pose.linear, 1.0 / gain(body.pose.linear))
    return Surface(body, frame, metric_of(frame), math.copysign(1.0, dot(x, cross(y, z))))


@inline
def is_whole(body: Body) -> bool:
    """Whether the body is one convex element."""
    return element_in(body, 0) < 0


@helper
def _found_facing(body: Body, face: int, wound: Point) -> float:
    return math.copysign(1.0, dot(face_normal(body, face, wound), wound))


@inline
def outward_sign(surface: Surface, face: int, wound: Point) -> float:
    """The factor that turns a triangle's `wound_normal` out of a solid, or 0 if there is none."""
    body = surface.body
    if body.inside == NOTHING:
        return 0.0
    if has_triangles(body.kind) and body.facing[face] != 0:
        return body.facing[face] * surface.handedness
    return _found_facing(body, face, wound)


@inline
def aim_around(surface: Surface, point: Point, radius: float, probe: Probe) -> None:
    aim_at_point(probe, surface.frame, surface.metric, point, radius + surface.body.radius)
    probe.cutoff = float32(lesser(squared_cutoff(probe), 2.0**127))


@inline
def children_around(body: Body, node: int, probe: Probe) -> int:
    """A bit for each child of a node whose volume is within the probe's radius."""
    return bits(
        (squared_gaps(body.tree, node, probe) <= probe.cutoff) & used_lanes(body.tree, node)
    )


@inline
def begin_around(
    surface: Surface, point: Point, radius: float, probe: Probe, stack: Int32Array
) -> int:
    """Returns the depth of the stack, which has room for `STACK_SLOTS`."""
    aim_around(surface, point, radius, probe)
    stack[0] = 0
    return 1


@inline
def next_around(body: Body, probe: Probe, stack: Int32Array, depth: int) -> tuple[int, int]:
    """Another element whose volume is within the radius, or `NO_FACE`, and the stack's depth."""
    while depth:
        depth -= 1
        node = element_in(body, int64(stack[depth]))
        if node < 0:
            return ~node, depth
        rest = children_around(body, node, probe)
        while rest:
            stack[depth], depth, rest = (
                node * WIDTH + lowest_bit(rest),
                depth + 1,
                rest & (rest - 1),
            )
    return int64(NO_FACE), depth


@inline
def _steepest(sides: Sides, normal: Point, through: int, direction: Point) -> float:
    """Within a triangle, from a point on the sides that `through` has bits for."""
    uphill = subtract(direction, scaled(normal, dot(normal, direction)))
    along_sides, stays_in = 0.0, True
    for k in range(3):
        if through >> k & 1:
            stays_in &= dot(sides.inward[k], uphill) >= 0.0
            slope = dot(sides.along[k], direction)
            can_go_on, can_go_back = not through >> (k + 1) % 3 & 1, not through >> (k + 2) % 3 & 1
            along_sides = greater(along_sides, greater(slope * can_go_on, -slope * can_go_back))
    return norm(uphill) if stays_in else along_sides


@helper
def _convex_rise(element: ConvexSet, point: Point, direction: Point, tolerance: float) -> float:
    """For an element that is no triangle: how far it goes on, as a share of its size."""
    height = height_along(element, direction) + element.radius
    height -= dot(direction, subtract(point, element.origin))
    dot_set = ConvexSet(CAPSULE, point, element.axes, ZERO, 0.0, element.table, 0.0, 0.0)
    if height <= tolerance or gap_between(element, dot_set, 0.0, tolerance).distance > tolerance:
        return 0.0
    return height / (element.extent + element.radius)


@helper
def slopes_at(
    surface: Surface, point: Point, tolerance: float, direction: Point, own: Point, most: float
) -> Slopes:
    """Over the elements within `tolerance` of the point. It stops once the rise is above `most`.

    `own` is the normal of one of them. Sides that are not the rim come in pairs, so their hashes
    cancel.
    """
    body, rise, fall, unpaired = surface.body, 0.0, 0.0, int64(0)
    probe, stack = local_array(1, POINT_PROBE)[0], local_array(STACK_SLOTS, np.int32)
    depth = begin_around(surface, point, tolerance, probe, stack)
    while rise <= most:
        face, depth = next_around(body, probe, stack, depth)
        if face == NO_FACE:
            break
        element = element_set(body, face)
        if element.kind != MESH:
            rise, fall = greater(rise, _convex_rise(element, point, direction, tolerance)), 1.0
            continue
        normal, offset = wound_normal(element), subtract(point, element.origin)
        if same(normal, ZERO) or abs(dot(normal, offset)) > tolerance:
            continue
        sides, through, is_on = sides_of(element, normal), int64(0), True
        for k in range(3):
            inside_by = dot(sides.inward[k], subtract(offset, sides.starts[k]))
            through, is_on = (
                through | (inside_by <= tolerance) << k,
                is_on & (inside_by >= -tolerance),
            )
        if is_on:
            rise = greater(rise, _steepest(sides, normal, through, direction))
            fall = greater(fall, _steepest(sides, normal, through, scaled(own, -1.0)))
            for k in range(3):
                unpaired ^= _side_hash(sides.along[k]) * (through >> k & 1)
    return Slopes(rise, fall, unpaired != 0 and body.inside == NOTHING)


@inline
def _side_hash(along: Point) -> int:
    """The same for a side from either end. Its last bits are rounding, and are dropped."""
    return float_bits(1.1 + abs(dot(along, ASKEW))) >> 32
