"""Whether a contact between two elements is one between their bodies.

An element does not know its neighbours. It offers normals at edges that are within a flat floor,
and ways out of a solid that are far longer than another close by.
"""

import numpy as np

from carom.geometry.closest import between, closest_on_triangle, from_barycentric
from carom.geometry.convex.kinds import CAPSULE, MESH
from carom.geometry.convex.pair import gap_between
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.manifold.triangle import BY_HOLLOW, CORNER_SLOPE, ON_FACE, wound_normal
from carom.geometry.vectors import ZERO, Point, add, dot, lesser, norm, same, scaled, subtract
from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import local_array
from carom.search.containment import is_inside
from carom.search.manifolds.around import (
    STACK_SLOTS,
    Surface,
    begin_around,
    is_whole,
    next_around,
    outward_sign,
    slopes_at,
)
from carom.search.manifolds.patches import Contact
from carom.search.manifolds.walk import ball_of
from carom.search.probes.descent import Probe
from carom.search.probes.point_probe import POINT_PROBE
from carom.search.probes.terrain import ABOVE, side_of_terrain
from carom.shapes.bodies import ALL_BELOW, NO_FACE, NOTHING, UNION_OF_SHELLS, Body
from carom.shapes.convex_sets import element_set

LEVEL_SLOPE = 2.0**-30  # no more than rounding gives
ON_ELEMENT = 16.0  # in touching gaps: a point of contact is this near to all the faces that hold it
# A way out replaces another if it is at most this share as long. That is less than the cosine of
# `CORNER_SLOPE`, so the faces round a blunt tip do not replace the floor that the tip is in.
_MUCH_SHORTER = 0.8
_STEP_PAST = 2.0**12  # times the nearness of a point to its faces: well past any edge that it is on
_INWARD = 2.0**-12  # of the way to a body's middle, which takes a point off its surface
SHALLOW = 2.0**-4  # of a body's size
_SAME_SIDE = 0.5  # a cosine


@helper
def _is_in_solid(body: Body, point: Point) -> bool:
    if body.inside == ALL_BELOW:
        return side_of_terrain(body, point) != ABOVE
    return is_inside(body, body.pose, point)


@inline
def _is_buried(surface: Surface, point: Point) -> bool:
    """For a point just out of one shell: whether it is in another."""
    return surface.body.inside == UNION_OF_SHELLS and _is_in_solid(surface.body, point)


@inline
def is_exposed(
    surface: Surface, point: Point, direction: Point, own: Point, slope: float, tolerance: float
) -> bool:
    """Whether a body can push along a direction from a point on a face with the normal `own`.

    The surface may rise that way by `slope`, but by no more than it is convex there. So a flat or
    hollow place pushes only along the normals of its faces.
    """
    is_union = surface.body.inside == UNION_OF_SHELLS
    if is_whole(surface.body) or (slope == ON_FACE and not is_union):
        return True
    return _is_exposed(surface, point, direction, own, slope, ON_ELEMENT * tolerance)


@helper
def _is_exposed(
    surface: Surface, point: Point, direction: Point, own: Point, slope: float, near: float
) -> bool:
    most = slope + LEVEL_SLOPE if slope >= 0.0 else 2.0
    rise, fall, is_rim = slopes_at(surface, point, near, direction, own, most)
    if slope == ON_FACE:  # a face between two shells is told by a neighbour that stands out of it
        is_clear = rise < 1.0 - LEVEL_SLOPE
    elif slope == BY_HOLLOW:  # a floor that is not solid may go on behind a wall
        most_fall = rise if surface.body.inside == NOTHING else 0.0
        is_clear = rise > LEVEL_SLOPE and fall <= most_fall + LEVEL_SLOPE
    else:
        is_clear = rise <= (slope if is_rim else lesser(slope, fall)) + LEVEL_SLOPE
        if is_clear and rise > LEVEL_SLOPE:  # the edge of one shell may be where the next begins
            downhill = unit_or(subtract(scaled(own, dot(own, direction)), direction), ZERO)
            past = subtract(scaled(downhill, _STEP_PAST * near), scaled(own, 2.0 * near))
            is_clear = not _is_buried(surface, add(point, past))
    return is_clear and not _is_buried(surface, add(point, scaled(direction, 2.0 * near)))


@inline
def lowest_over(shape: ConvexSet, origin: Point, normal: Point) -> float:
    """The height of a bounded set's lowest point over a plane."""
    below = height_along(shape, scaled(normal, -1.0)) + shape.radius
    return dot(normal, subtract(shape.origin, origin)) - below


@helper
def _next_face(
    surface: Surface, point: Point, radius: float, probe: Probe, stack: Int32Array, depth: int
) -> tuple[Point, float, int]:
    """Another triangle within a radius: its normal, how far behind it the point is, and the depth.

    The normal is zero once there are no more. A mesh that is not solid faces away from the point.
    """
    while True:
        face, depth = next_around(surface.body, probe, stack, depth)
        if face == NO_FACE:
            return ZERO, 0.0, depth
        element = element_set(surface.body, face)
        wound, offset = wound_normal(element), subtract(point, element.origin)
        if element.kind != MESH or same(wound, ZERO) or abs(dot(wound, offset)) > radius:
            continue
        corners = ZERO, element.axes[0], element.axes[1]
        foot = from_barycentric(corners, closest_on_triangle(offset, corners))
        if norm(subtract(foot, offset)) <= radius:
            sign = outward_sign(surface, face, wound) or (
                1.0 if dot(wound, offset) <= 0.0 else -1.0
            )
            return scaled(wound, sign), -sign * dot(wound, offset), depth


@helper
def _is_thin(surface: Surface, point: Point, own: Point, thickness: float) -> bool:
    """Whether a solid has a face that looks the other way, within a distance of a point."""
    probe, stack = local_array(1, POINT_PROBE)[0], local_array(STACK_SLOTS, np.int32)
    depth = begin_around(surface, point, thickness, probe, stack)
    while depth:
        normal, _, depth = _next_face(surface, point, thickness, probe, stack, depth)
        if dot(normal, own) < -_SAME_SIDE:
            return True
    return False


@helper
def _has_way_out(
    outer: Surface, inner: Surface, point: Point, own: Point, length: float, tolerance: float
) -> bool:
    """Whether a move of this length along a face's normal frees `inner` round a point of it.

    It is not enough that the point comes out. The corner of a box that is stacked flush on another
    is on that one's side already, and the rest of the box is not.
    """
    probe, stack = local_array(1, POINT_PROBE)[0], local_array(STACK_SLOTS, np.int32)
    depth = begin_around(outer, point, length, probe, stack)
    while depth:
        out, behind, depth = _next_face(outer, point, length, probe, stack, depth)
        if same(out, ZERO):
            break
        if is_whole(inner.body):
            frees = behind - lowest_over(element_set(inner.body, 0), point, out) < length
        elif inner.body.inside != NOTHING and dot(out, own) > _SAME_SIDE:
            frees = _is_thin(inner, point, own, length - behind)  # its far side must come out too
        else:
            near, back = ON_ELEMENT * tolerance, scaled(out, -1.0)
            frees = slopes_at(inner, point, near, back, own, CORNER_SLOPE).rise <= CORNER_SLOPE
        exit_point = add(point, scaled(out, behind + 2.0 * ON_ELEMENT * tolerance))
        if frees and not _is_buried(outer, exit_point):
            return True
    return False


@inline
def _is_sheet(surface: Surface) -> bool:
    return surface.body.inside == NOTHING and not is_whole(surface.body)


@helper
def _is_cut_by_sheet(
    surface: Surface, point: Point, direction: Point, depth: float, tolerance: float
) -> bool:
    """Whether a body holds a point of a sheet, and is mostly on the side that it is pushed to."""
    body, middle = surface.body, ball_of(surface.body)[0]
    if _is_sheet(surface) or dot(direction, subtract(middle, point)) < 0.0:
        return False
    if not is_whole(body):
        return _is_in_solid(body, between(point, middle, _INWARD))
    shape, near = element_set(body, 0), ON_ELEMENT * tolerance
    dot_set = ConvexSet(CAPSULE, point, shape.axes, ZERO, 0.0, shape.table, 0.0, 0.0)
    is_shallow = depth <= SHALLOW * shape.extent  # a slanted tip is not under the rest of its set
    return is_shallow or gap_between(shape, dot_set, near, near).distance <= near


@helper
def is_local_depth(
    a: Surface,
    b: Surface,
    contact: Contact,
    slopes: tuple[float, float],
    trusted: float,
    tolerance: float,
) -> bool:
    """Whether a contact at a negative distance is how the bodies overlap there.

    There must be no much shorter way out for either. Beyond the `trusted` depth, a corner
    must also be inside the solid whose face it is behind, and of two sides one must be inside.
    """
    point, normal, distance, _, _ = contact
    on_b, shorter = add(point, scaled(normal, distance)), -_MUCH_SHORTER * distance
    back = scaled(normal, -1.0)
    if -distance > trusted:
        if _is_sheet(a):
            is_held = _is_cut_by_sheet(b, point, normal, -distance, tolerance)
        elif _is_sheet(b):
            is_held = _is_cut_by_sheet(a, on_b, back, -distance, tolerance)
        else:
            is_held = slopes[1] >= 0.0 and _is_in_solid(a.body, on_b)
            is_held = is_held or (slopes[0] >= 0.0 and _is_in_solid(b.body, point))
        if not is_held:
            return False
    if _has_way_out(a, b, on_b, back, shorter, tolerance):
        return False
    return is_whole(b.body) or not _has_way_out(b, a, point, normal, shorter, tolerance)
