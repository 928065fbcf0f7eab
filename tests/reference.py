"""Slow answers in rational arithmetic. They share no code and no method with carom."""

from fractions import Fraction
from itertools import combinations


def rational(points):
    return [tuple(Fraction(float(x)) for x in point) for point in points]


def sub(a, b):
    return tuple(x - y for x, y in zip(a, b, strict=True))


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def normal(triangle):
    return cross(sub(triangle[1], triangle[0]), sub(triangle[2], triangle[0]))


def half_spaces(triangle):
    """(direction, limit) such that the triangle is where every direction · x <= limit."""
    axes = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    edges = [sub(a, b) for a, b in combinations(triangle, 2)]
    up = normal(triangle)
    if any(up):
        directions = [up] + [cross(up, edge) for edge in edges]
    else:
        directions = axes + [cross(axis, edge) for axis in axes for edge in edges]
    for direction in filter(any, directions):
        for way in (direction, sub((0, 0, 0), direction)):
            yield way, max(dot(way, corner) for corner in triangle)


def intersection(p, q):
    """The corners of what two triangles share: one, clipped by the half-spaces of the other."""
    polygon = rational(p)
    for direction, limit in half_spaces(rational(q)):
        clipped = []
        for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            over_a, over_b = dot(direction, a) - limit, dot(direction, b) - limit
            if over_a <= 0:
                clipped.append(a)
            if over_a * over_b < 0:
                t = over_a / (over_a - over_b)
                clipped.append(tuple(x + t * (y - x) for x, y in zip(a, b, strict=True)))
        polygon = clipped
    return set(polygon)


def face_pairs(first, second):
    """The pairs that meet, for two arrays of triangles."""
    return [
        [i, j]
        for i, p in enumerate(first)
        for j, q in enumerate(second)
        if (p.min(0) <= q.max(0)).all() and (q.min(0) <= p.max(0)).all() and intersection(p, q)
    ]


def in_hull(point, corners):
    """Whether the point is one of no, one or two corners, or lies between the two."""
    if len(corners) < 2:
        return point in corners
    to_a, to_b = (sub(corner, point) for corner in corners)
    return not any(cross(to_a, to_b)) and dot(to_a, to_b) <= 0


def self_pairs(triangles):
    """The faces with an area that share more than the hull of their common corners."""
    found = []
    for i, j in combinations(range(len(triangles)), 2):
        p, q = rational(triangles[i]), rational(triangles[j])
        common = list(set(p) & set(q))
        if any(normal(p)) and any(normal(q)) and len(common) < 3:
            shared = intersection(triangles[i], triangles[j])
            found += [[i, j]] * any(not in_hull(point, common) for point in shared)
    return found
