"""The closest points of one call: what is written down once a point's nearest face is known."""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.closest import Barycentric, closest_on_triangle, from_barycentric
from carom.geometry.convex.kinds import (
    HEIGHT_FIELD,
    HULL,
    VOXELS,
    has_solids,
    is_primitive,
)
from carom.geometry.convex.primitives import Foot, unit_or
from carom.geometry.transforms import posed
from carom.geometry.vectors import (
    NOWHERE,
    ZERO,
    Point,
    add,
    dot,
    greater,
    lesser,
    max_norm,
    put,
    scaled,
    subtract,
)
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64
from carom.search.probes.point_body import hull_tolerance
from carom.search.probes.solids import solid_foot
from carom.search.probes.surface import (
    face_normal,
    face_seen_from,
    own_point,
    posed_normal,
    primitive_foot,
    touching_height,
)
from carom.search.probes.terrain import shaft_foot
from carom.shapes.bodies import NO_FACE, NOTHING, Body
from carom.shapes.ground.details import reported_face

# The step between a point and its foot is right to this many times `touching_height`: 16 ulps.
_STEP_ERROR = 4.0


class Feet(NamedTuple):
    """A row for each point. The first five arrays are those of `Closest`."""

    distance: Float64Array
    point: Float64Array
    face: Int64Array
    normal: Float64Array
    barycentric: Float64Array
    direction: Float64Array  # the gradient of the signed distance, or see `unsigned`
    unsigned: BoolArray  # the direction leads away from the foot, so inside it must be reversed


def blank_feet(xp: Any, distances: Float64Array, faces: Int64Array) -> Feet:
    """These two arrays, and room for the others in the array module `xp`."""
    point, normal, barycentric, direction = (xp.empty((len(faces), 3)) for _ in range(4))
    unsigned = xp.empty(len(faces), np.bool_)
    return Feet(distances, point, faces, normal, barycentric, direction, unsigned)


class Described(NamedTuple):
    """One row of `Feet`."""

    distance: float
    point: Point
    face: int
    normal: Point
    barycentric: Barycentric
    direction: Point
    unsigned: bool


@inline
def write_foot(
    body: Body, point: Point, limit: float, distance: float, face: int, feet: Feet, row: int
) -> None:
    """Fill in a row, given what `nearest_face` has found within the limit."""
    found = _described(body, point, distance, face)
    if found.distance > limit:
        found = _nothing()
    feet.distance[row], feet.face[row] = found.distance, found.face
    feet.unsigned[row] = found.unsigned
    put(feet.point[row], found.point)
    put(feet.normal[row], found.normal)
    put(feet.barycentric[row], found.barycentric)
    put(feet.direction[row], found.direction)


@inline
def _nothing() -> Described:
    return Described(math.inf, NOWHERE, int64(NO_FACE), NOWHERE, NOWHERE, ZERO, False)


@inline
def _along_normal(foot: Foot, face: int) -> Described:
    """For a surface whose normal, even at an edge, is the gradient."""
    return Described(abs(foot.height), foot.point, face, foot.normal, NOWHERE, foot.normal, False)


@inline
def _described(body: Body, point: Point, distance: float, face: int) -> Described:
    if is_primitive(body.kind):
        return _along_normal(primitive_foot(body, point), int64(NO_FACE))
    # A height field's shaft is in no BVH, and may be within the limit where no triangle is.
    if body.kind == HEIGHT_FIELD and shaft_foot(body, own_point(body, point)).height < distance:
        return _on_ground(body, point, int64(NO_FACE))
    if face < 0:
        return _nothing()
    if has_solids(body.kind):
        return _on_ground(body, point, face)
    return _on_triangle(body, point, distance, face)


@helper
def _on_ground(body: Body, point: Point, face: int) -> Described:
    """On a ball, on a voxel, or on the shaft of a height field."""
    own = own_point(body, point)
    found = solid_foot(body, face, own) if has_solids(body.kind) else shaft_foot(body, own)
    touching, normal = touching_height(point, own), posed_normal(body.pose, found.normal)
    height = abs(found.height) if abs(found.height) > touching else 0.0
    foot = posed(body.pose, found.point)
    if body.kind != VOXELS or height <= _STEP_ERROR * touching:
        return _along_normal(Foot(height, foot, normal), face)
    away = posed_normal(body.pose, subtract(own, found.point))
    return Described(height, foot, face, normal, NOWHERE, away, True)


@inline
def _on_triangle(body: Body, point: Point, distance: float, face: int) -> Described:
    """On a mesh, on a hull, or on the terrain or a wall of a height field.

    A short step has lost its direction to rounding. So the normal stands for the step wherever the
    two agree to within that rounding, and within the face, where they must.
    """
    a, b, c = triangle = face_seen_from(body, face, point)
    u, v, w = barycentric = closest_on_triangle(ZERO, triangle)
    step = from_barycentric(triangle, barycentric)
    away, named = scaled(step, -1.0), int64(reported_face(body, face))
    normal = face_normal(body, face, away)
    extent = greater(greater(max_norm(a), max_norm(b)), max_norm(c))
    error = _STEP_ERROR * touching_height(point, (extent, 0.0, 0.0))
    error = greater(error, hull_tolerance(body, point)) if body.kind == HULL else error
    height = dot(away, normal)
    is_over = lesser(lesser(u, v), w) > 0.0
    if is_over or max_norm(subtract(away, scaled(normal, height))) <= error:
        is_off = abs(height) > error
        direction = scaled(normal, -1.0) if is_off and height < 0.0 else normal
    else:
        is_off, direction = True, unit_or(away, normal)
    barycentric = barycentric if named != NO_FACE else NOWHERE
    unsigned = is_off and body.inside != NOTHING
    return Described(distance, add(point, step), named, normal, barycentric, direction, unsigned)
