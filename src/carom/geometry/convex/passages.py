"""Where a line enters and leaves a primitive, in the primitive's own frame."""

import math

import numpy as np

from carom.geometry.convex.kinds import BOX, CAPSULE, CONE, CYLINDER, ELLIPSOID
from carom.geometry.convex.primitives import unit_or
from carom.geometry.rays import Ray
from carom.geometry.transforms import apply
from carom.geometry.vectors import (
    ZERO,
    Point,
    absolute,
    add,
    cross,
    dot,
    greater,
    lesser,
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
_GRAZING = 2.0**-50  # a line that misses by 4 ulps of the terms of the test may yet touch
_THINNEST = 2.0**-40  # of the largest radius: an ellipsoid is stretched into a ball from no less


@inline
def _common(a: Passage, b: Passage) -> Passage:
    enters, leaves = greater(a[0], b[0]), lesser(a[1], b[1])
    return (enters, leaves) if enters <= leaves + _GRAZING * abs(leaves) else _MISS


@helper
def _range_passage(low: float, high: float, start: float, rate: float) -> Passage:
    if rate == 0.0:
        return _ALWAYS if low <= start <= high else _MISS
    first, second = (low - start) / rate, (high - start) / rate
    return lesser(first, second), greater(first, second)


@helper
def ball_passage(radius: float, start: Point, direction: Point) -> Passage:
    """From the line's closest approach, which unlike the quadratic does not cancel from afar."""
    speed = norm(direction)
    if speed == 0.0:
        return _ALWAYS if norm(start) <= radius else _MISS
    heading = unit_or(direction, ZERO)
    ahead = -dot(start, heading)
    closest = absolute(add(start, scaled(heading, ahead)))
    surely = subtract(closest, scaled(absolute(heading), _GRAZING * abs(ahead)))
    if norm(upper_corner(surely, (0.0, 0.0, 0.0))) > radius + _GRAZING * radius:
        return _MISS
    aside = norm(closest)
    chord = radius * math.sqrt(1.0 - (aside / radius) ** 2) if aside < radius else 0.0
    return (ahead - chord) / speed, (ahead + chord) / speed


@inline
def box_passage(lower: Point, upper: Point, ray: Ray) -> Passage:
    passage = _ALWAYS
    for k in range(3):
        along = _range_passage(lower[k], upper[k], ray.origin[k], ray.direction[k])
        passage = _common(passage, along)
    return passage


@helper
def _cylinder_passage(radius: float, half_height: float, ray: Ray) -> Passage:
    (x, y, z), direction = ray
    tube = ball_passage(radius, (x, y, 0.0), (direction[0], direction[1], 0.0))
    return _common(tube, _range_passage(-half_height, half_height, z, direction[2]))


@inline
def capsule_passage(radius: float, half_height: float, ray: Ray) -> Passage:
    enters, leaves = _cylinder_passage(radius, half_height, ray)
    for z in (-half_height, half_height):
        cap = ball_passage(radius, subtract(ray.origin, (0.0, 0.0, z)), ray.direction)
        enters, leaves = lesser(enters, cap[0]), greater(leaves, cap[1])
    return enters, leaves


@inline
def _half_space_passage(normal: Point, offset: float, ray: Ray) -> Passage:
    return _range_passage(-np.inf, offset, dot(normal, ray.origin), dot(normal, ray.direction))


@inline
def _ellipsoid_passage(radii: Point, ray: Ray) -> Passage:
    """Stretching the ellipsoid into a ball leaves the times as they are."""
    largest = max_norm(radii)
    x, y, z = upper_corner(scaled(radii, 1.0 / largest), (_THINNEST, _THINNEST, _THINNEST))
    stretch = (1.0 / x, 0.0, 0.0), (0.0, 1.0 / y, 0.0), (0.0, 0.0, 1.0 / z)
    return ball_passage(largest, apply(stretch, ray.origin), apply(stretch, ray.direction))


@inline
def _in_unit_cone(radius: float, half_height: float, ray: Ray, time: float) -> Point:
    """The ray's point at a time, where the cone is x² + y² <= z² for z from 0 to 1."""
    x, y, z = add(ray.origin, scaled(ray.direction, time))
    return x / radius, y / radius, 0.5 - 0.5 * z / half_height


@helper
def _cone_passage(radius: float, half_height: float, ray: Ray) -> Passage:
    """Only the chord in the cone's cylinder is looked at, so a far origin cancels nothing."""
    first, last = _cylinder_passage(radius, half_height, ray)
    if first == np.inf or lesser(radius, half_height) <= _THINNEST * greater(radius, half_height):
        return first, last
    p, q = (
        _in_unit_cone(radius, half_height, ray, first),
        _in_unit_cone(radius, half_height, ray, last),
    )
    starts_in = norm((p[0], p[1], 0.0)) <= p[2] + 4.0 * _GRAZING
    ends_in = norm((q[0], q[1], 0.0)) <= q[2] + 4.0 * _GRAZING
    # Along the chord, x² + y² - z² is a t² + 2 b t + c. Its discriminant is written by Lagrange's
    # identity, in which a line through the apex has nothing to cancel.
    step, moment = subtract(q, p), cross(p, q)
    a, b = dot(step, (step[0], step[1], -step[2])), dot(step, (p[0], p[1], -p[2]))
    c, across = dot(p, (p[0], p[1], -p[2])), norm((moment[0], moment[1], 0.0))
    grazes = across + 16.0 * _GRAZING >= abs(moment[2])
    if not (starts_in or ends_in or (grazes and 0.0 < -b < a)):
        return _MISS
    root = math.sqrt(greater((across - moment[2]) * (across + moment[2]), 0.0))
    far = -b - root if b >= 0.0 else root - b
    enters, leaves = (far / a, c / far) if b >= 0.0 else (c / far, far / a)
    enters = 0.0 if starts_in else lesser(greater(enters, 0.0), 1.0)
    leaves = 1.0 if ends_in else lesser(greater(leaves, enters), 1.0)
    return first + enters * (last - first), first + leaves * (last - first)


@inline
def primitive_passage(kind: int, size: Point, radius: float, ray: Ray) -> Passage:
    """`size` and `radius` are as in a shape's record."""
    if kind == BOX:
        return box_passage(scaled(size, -1.0), size, ray)
    if kind == CAPSULE:
        return capsule_passage(radius, size[2], ray)
    if kind == CYLINDER:
        return _cylinder_passage(size[0], size[2], ray)
    if kind == CONE:
        return _cone_passage(size[0], size[2], ray)
    if kind == ELLIPSOID:
        return _ellipsoid_passage(size, ray)
    return _half_space_passage(size, radius, ray)
