"""The point of one body's surface that is closest to another, and the normal there."""

from typing import NamedTuple

from carom.geometry.closest import closest_on_triangle, weighted
from carom.geometry.solids import (
    Foot,
    box_foot,
    capsule_foot,
    cylinder_foot,
    half_space_foot,
    unit_or,
)
from carom.geometry.transforms import Pose, apply, inverse, posed, transposed
from carom.geometry.vectors import (
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    max_norm,
    norm,
    scaled,
    subtract,
    triangle_at,
)
from carom.queries.inside import is_inside
from carom.runtime.jit import helper, inline
from carom.shapes.bodies import BOX, CAPSULE, CYLINDER, HULL, NOTHING, Body, world_triangle
from carom.trees.descent import Least, descend
from carom.trees.frame import Frame, frame_of
from carom.trees.point_probe import Metric, metric_of, point_probe, squared_cutoff, squared_gaps

ZERO = (0.0, 0.0, 0.0)
UNPOSED = Pose(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)), ZERO)

# A face's centre is computed to 4 ulps of its coordinates, so a step of 16 clears its plane.
_CLEAR_OF_FACE = 2.0**-48
# A point this share of its coordinates from a convex shape, 4 ulps, counts as on it.
TOUCHING = 2.0**-50


class View(NamedTuple):
    """What all the points that are measured against one placement share."""

    frame: Frame
    metric: Metric


@inline
def view_of(body: Body) -> View:
    frame = frame_of(body.tree, body.pose)
    return View(frame, metric_of(frame))


@inline
def step_to_face(body: Body, face: int, point: Point) -> Point:
    """From a point to the closest of a face. It rounds as if the point were the origin."""
    a, b, c = world_triangle(body, face)
    triangle = subtract(a, point), subtract(b, point), subtract(c, point)
    return weighted(triangle, closest_on_triangle(ZERO, triangle))


@inline
def _face_distance(subject: tuple[Body, Point], face: int, _: float) -> Least:
    return norm(step_to_face(subject[0], face, subject[1])), face, 1


@helper
def nearest_face(body: Body, view: View, point: Point, limit: float) -> Least:
    """The distance and the face, for a mesh or a hull that has faces."""
    probe = point_probe(view.frame, view.metric, point)
    return descend(
        body.tree, probe, squared_gaps, squared_cutoff, (body, point), _face_distance, limit
    )


@helper
def primitive_foot(body: Body, point: Point) -> Foot:
    """In the world, for a shape that has no faces."""
    local = apply(inverse(body.pose.linear), subtract(point, body.pose.shift))
    height, foot, normal = own_foot(body, local)
    if abs(height) <= TOUCHING * (max_norm(point) + max_norm(local)):
        height = 0.0
    return Foot(height, posed(body.pose, foot), unit_or(apply(body.pose.linear, normal), ZERO))


@helper
def own_foot(body: Body, point: Point) -> Foot:
    """In the body's own frame, for a shape that has no faces."""
    if body.kind == BOX:
        return box_foot(body.size, point)
    if body.kind == CAPSULE:
        return capsule_foot(body.radius, body.size[2], point)
    if body.kind == CYLINDER:
        return cylinder_foot(body.size[0], body.size[2], point)
    return half_space_foot(body.size, body.radius, point)


@inline
def face_normal(body: Body, frame: Frame, face: int, toward: Point) -> Point:
    """Out of a solid, and as a surface winds. With no area or no inside, it leans `toward`."""
    triangle = triangle_at(body.vertices, body.faces, face)
    u, v = subtract(triangle[1], triangle[0]), subtract(triangle[2], triangle[0])
    # The zoom, a power of two, keeps the products from underflowing.
    own = cross(scaled(u, body.tree.zoom), scaled(v, body.tree.zoom))
    normal = unit_or(apply(transposed(frame.undo), own), ZERO)
    if max_norm(normal) == 0.0:
        return unit_or(toward, ZERO)
    if body.inside == NOTHING:
        return scaled(normal, -1.0) if body.kind == HULL and dot(normal, toward) < 0.0 else normal
    if body.facing[face] == 0:
        body.facing[face] = _facing(body, triangle, unit_or(own, ZERO))
    return scaled(normal, body.facing[face])


@helper
def _facing(body: Body, triangle: Triangle, normal: Point) -> int:
    """-1 if the solid is in front of one of its own faces and not behind it, else 1."""
    a, b, c = triangle
    center = weighted(triangle, (1 / 3, 1 / 3, 1 / 3))
    reach = greater(greater(max_norm(a), max_norm(b)), max_norm(c))
    step = scaled(normal, _CLEAR_OF_FACE * reach)
    in_front = is_inside(body, UNPOSED, add(center, step))
    return -1 if in_front and not is_inside(body, UNPOSED, subtract(center, step)) else 1
