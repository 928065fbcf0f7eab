"""The point of a primitive's surface that is closest to another, in the primitive's own frame."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.kinds import BOX, CAPSULE, CONE, ELLIPSOID, HALF_SPACE
from carom.geometry.rays import power_to_one
from carom.geometry.vectors import (
    Point,
    absolute,
    add,
    dot,
    greater,
    lesser,
    lower_corner,
    max_norm,
    norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.compile.jit import helper, inline

_X_AXIS, _DOWN = (1.0, 0.0, 0.0), (0.0, 0.0, -1.0)
_MOST_NEWTON_STEPS = 200  # ten are usual; next to a plane of symmetry each may gain only half a bit
_NEGLIGIBLE = 2.0**-200  # of an ellipsoid and a point, so that no square underflows


class Foot(NamedTuple):
    """The point of a surface that is closest to another."""

    height: float  # of the other over it, negative inside
    point: Point
    normal: Point


@inline
def unit_or(vector: Point, otherwise: Point) -> Point:
    """The vector at unit length, if it has any."""
    size = max_norm(vector)
    if size == 0.0:
        return otherwise
    vector = scaled(vector, power_to_one(size))
    return scaled(vector, 1.0 / math.sqrt(dot(vector, vector)))


@inline
def square_to(vector: Point) -> Point:
    """Some unit vector at right angles to another."""
    x, y, z = vector
    return unit_or((y, -x, 0.0) if abs(x) > abs(z) else (0.0, z, -y), _X_AXIS)


@helper
def box_foot(half: Point, point: Point) -> Foot:
    within = lower_corner(upper_corner(point, scaled(half, -1.0)), half)
    gap = subtract(point, within)
    if max_norm(gap) > 0.0:
        return Foot(norm(gap), within, unit_or(gap, _X_AXIS))
    axis = 0
    for k in (1, 2):
        if abs(point[k]) - half[k] > abs(point[axis]) - half[axis]:
            axis = k
    height, way = abs(point[axis]) - half[axis], math.copysign(1.0, point[axis])
    normal = way if axis == 0 else 0.0, way if axis == 1 else 0.0, way if axis == 2 else 0.0
    return Foot(height, subtract(point, scaled(normal, height)), normal)


@inline
def _cone_section_foot(radius: float, half_height: float, point: Point) -> Foot:
    """For a point with x >= 0 and y = 0, where a cone's section is a triangle."""
    rim, apex = (radius, 0.0, -half_height), (0.0, 0.0, half_height)
    side, outward = subtract(apex, rim), unit_or((2.0 * half_height, 0.0, radius), _X_AXIS)
    over_side, under_base = dot(outward, subtract(point, rim)), -half_height - point[2]
    within = point[0] <= radius and point[2] <= half_height  # which matters where it has no volume
    if within and over_side <= 0.0 and under_base <= 0.0:
        height, normal = (over_side, outward) if over_side > under_base else (under_base, _DOWN)
        return Foot(height, subtract(point, scaled(normal, height)), normal)
    if under_base > 0.0 and point[0] < radius:
        return Foot(under_base, (point[0], 0.0, -half_height), _DOWN)
    along = dot(subtract(point, rim), (-outward[2], 0.0, outward[0]))
    if 0.0 < along < norm(side):
        return Foot(abs(over_side), subtract(point, scaled(outward, over_side)), outward)
    corner = rim if along <= 0.0 else apex
    return Foot(norm(subtract(point, corner)), corner, unit_or(subtract(point, corner), outward))


@inline
def _revolved_foot(kind: int, radius: float, half_height: float, point: Point) -> Foot:
    """For a cone or a cylinder, in the plane through its axis and the point."""
    across = point[0], point[1], 0.0
    (x, y, _), flat = unit_or(across, _X_AXIS), (norm(across), 0.0, point[2])
    if kind == CONE:
        height, foot, normal = _cone_section_foot(radius, half_height, flat)
    else:
        height, foot, normal = box_foot((radius, np.inf, half_height), flat)
    return Foot(
        height, (x * foot[0], y * foot[0], foot[2]), (x * normal[0], y * normal[0], normal[2])
    )


@inline
def _termwise(a: Point, b: Point) -> Point:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def _reciprocals(excess: Point, t: float) -> Point:
    return 1.0 / (excess[0] + t), 1.0 / (excess[1] + t), 1.0 / (excess[2] + t)


@helper
def _ellipsoid_foot(radii: Point, point: Point) -> Foot:
    """By Lagrange's condition, as in Eberly, "Distance from a Point to an Ellipsoid" (2013).

    With c the least radius, the foot has the coordinates r² p / (r² - c² + t) for the one t > 0
    that puts it on the surface. Let u be the foot over the radii. Then 1 / |u| is concave and
    rising in t, so Newton's method climbs to its root from below. A point on a plane of symmetry
    may have no such t, and is moved off it by a negligible amount.
    """
    scale = power_to_one(max_norm(radii) + max_norm(point) + 2.0**-1000)
    floor = _NEGLIGIBLE, _NEGLIGIBLE, _NEGLIGIBLE
    r, p = (
        upper_corner(scaled(radii, scale), floor),
        upper_corner(absolute(scaled(point, scale)), floor),
    )
    c = lesser(lesser(r[0], r[1]), r[2])
    excess, weighted = _termwise(subtract(r, (c, c, c)), add(r, (c, c, c))), _termwise(r, p)
    starts = subtract(weighted, excess)
    t = greater(greater(starts[0], starts[1]), starts[2])
    for _ in range(_MOST_NEWTON_STEPS):
        factors = _reciprocals(excess, t)
        u = _termwise(weighted, factors)
        squared = dot(u, u)
        step = (math.sqrt(squared) - 1.0) * squared / dot(_termwise(u, u), factors)
        if not step > 2.0**-52 * t or squared <= 1.0 + 2.0**-51:
            break
        t += step
    signs = math.copysign(1.0, point[0]), math.copysign(1.0, point[1]), math.copysign(1.0, point[2])
    gradient = _termwise(_termwise(p, _reciprocals(excess, t)), signs)
    foot, length = _termwise(_termwise(r, gradient), radii), norm(gradient)
    return Foot((t - c * c) * length / scale, foot, unit_or(gradient, _X_AXIS))


@inline
def ball_foot(center: Point, radius: float, point: Point) -> Foot:
    gap = subtract(point, center)
    normal = unit_or(gap, _X_AXIS)
    return Foot(norm(gap) - radius, add(center, scaled(normal, radius)), normal)


@inline
def _capsule_foot(radius: float, half_height: float, point: Point) -> Foot:
    core = 0.0, 0.0, lesser(greater(point[2], -half_height), half_height)
    return ball_foot(core, radius, point)


@inline
def _half_space_foot(normal: Point, offset: float, point: Point) -> Foot:
    height = dot(normal, point) - offset
    return Foot(height, subtract(point, scaled(normal, height)), normal)


@helper
def foot_on(kind: int, size: Point, radius: float, point: Point) -> Foot:
    """`size` and `radius` are as in a shape's record."""
    if kind == BOX:
        return box_foot(size, point)
    if kind == CAPSULE:
        return _capsule_foot(radius, size[2], point)
    if kind == ELLIPSOID:
        return _ellipsoid_foot(size, point)
    if kind == HALF_SPACE:
        return _half_space_foot(size, radius, point)
    return _revolved_foot(kind, size[0], size[2], point)
