"""Points and rays against boxes, cylinders, capsules and half-spaces, each in its own frame."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.rays import Ray, power_to_one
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

# The times at which a line enters a solid and leaves it. It misses if they are out of order.
Passage = tuple[float, float]
_MISS = (np.inf, -np.inf)
_ALWAYS = (-np.inf, np.inf)
_ERROR_BOUND = 2.0**-50  # a line that misses by 4 ulps of the terms of the test may yet touch
_X_AXIS = (1.0, 0.0, 0.0)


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
def cylinder_foot(radius: float, half_height: float, point: Point) -> Foot:
    """In the plane through the axis and the point, a cylinder is a rectangle."""
    across = point[0], point[1], 0.0
    x, y, _ = unit_or(across, _X_AXIS)
    height, foot, normal = box_foot((radius, np.inf, half_height), (norm(across), 0.0, point[2]))
    return Foot(
        height, (x * foot[0], y * foot[0], foot[2]), (x * normal[0], y * normal[0], normal[2])
    )


@inline
def capsule_foot(radius: float, half_height: float, point: Point) -> Foot:
    core = 0.0, 0.0, lesser(greater(point[2], -half_height), half_height)
    gap = subtract(point, core)
    normal = unit_or(gap, _X_AXIS)
    return Foot(norm(gap) - radius, add(core, scaled(normal, radius)), normal)


@inline
def half_space_foot(normal: Point, offset: float, point: Point) -> Foot:
    height = dot(normal, point) - offset
    return Foot(height, subtract(point, scaled(normal, height)), normal)


@inline
def _common(a: Passage, b: Passage) -> Passage:
    enters, leaves = greater(a[0], b[0]), lesser(a[1], b[1])
    return (enters, leaves) if enters <= leaves + _ERROR_BOUND * abs(leaves) else _MISS


@helper
def _range_passage(low: float, high: float, start: float, rate: float) -> Passage:
    if rate == 0.0:
        return _ALWAYS if low <= start <= high else _MISS
    first, second = (low - start) / rate, (high - start) / rate
    return lesser(first, second), greater(first, second)


@helper
def _ball_passage(radius: float, start: Point, direction: Point) -> Passage:
    """From the line's closest approach, which unlike the quadratic does not cancel from afar."""
    speed = norm(direction)
    if speed == 0.0:
        return _ALWAYS if norm(start) <= radius else _MISS
    heading = unit_or(direction, _X_AXIS)
    ahead = -dot(start, heading)
    closest = absolute(add(start, scaled(heading, ahead)))
    surely = subtract(closest, scaled(absolute(heading), _ERROR_BOUND * abs(ahead)))
    if norm(upper_corner(surely, (0.0, 0.0, 0.0))) > radius + _ERROR_BOUND * radius:
        return _MISS
    aside = norm(closest)
    chord = radius * math.sqrt(1.0 - (aside / radius) ** 2) if aside < radius else 0.0
    return (ahead - chord) / speed, (ahead + chord) / speed


@inline
def box_passage(half: Point, ray: Ray) -> Passage:
    passage = _ALWAYS
    for k in range(3):
        along = _range_passage(-half[k], half[k], ray.origin[k], ray.direction[k])
        passage = _common(passage, along)
    return passage


@helper
def cylinder_passage(radius: float, half_height: float, ray: Ray) -> Passage:
    (x, y, z), direction = ray
    tube = _ball_passage(radius, (x, y, 0.0), (direction[0], direction[1], 0.0))
    return _common(tube, _range_passage(-half_height, half_height, z, direction[2]))


@inline
def capsule_passage(radius: float, half_height: float, ray: Ray) -> Passage:
    enters, leaves = cylinder_passage(radius, half_height, ray)
    for z in (-half_height, half_height):
        cap = _ball_passage(radius, subtract(ray.origin, (0.0, 0.0, z)), ray.direction)
        enters, leaves = lesser(enters, cap[0]), greater(leaves, cap[1])
    return enters, leaves


@inline
def half_space_passage(normal: Point, offset: float, ray: Ray) -> Passage:
    return _range_passage(-np.inf, offset, dot(normal, ray.origin), dot(normal, ray.direction))
