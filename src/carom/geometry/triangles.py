"""Whether two closed triangles share a point. Exact, and a triangle may have no area."""

from carom.geometry.predicates import Sides, orient2d, orient3d, sides
from carom.geometry.vectors import Point, Triangle, triangle_bounds
from carom.runtime.compile.jit import helper, inline


@inline
def _all_to_one_side(found: Sides) -> bool:
    return abs(found[0] + found[1] + found[2]) == 3


@inline
def _all_in_plane(found: Sides) -> bool:
    return (found[0] | found[1] | found[2]) == 0


@helper
def triangles_meet(p: Triangle, q: Triangle) -> bool:
    sides_q = sides(p, q)
    if _all_to_one_side(sides_q):
        return False
    sides_p = sides(q, p)
    if _all_to_one_side(sides_p):
        return False
    if _all_in_plane(sides_p):
        return _flat_meet(p, q) if _all_in_plane(sides_q) else _needle_meets(q, sides_q, p)
    if _all_in_plane(sides_q):
        return _needle_meets(p, sides_p, q)
    return _crossing_meet(p, sides_p, q, sides_q)


@inline
def _lone_corner(found: Sides) -> tuple[int, bool]:
    """The corner that is strictly above or below both others, and whether it is above.

    Both edges at that corner meet the plane in one point each, and the triangle meets the plane in
    the segment between those points.
    """
    balance = found[0] + found[1] + found[2]
    corner = 0
    for k in (1, 2):
        if abs(3 * found[k] - balance) > abs(3 * found[corner] - balance):
            corner = k
    return corner, 3 * found[corner] > balance


@inline
def _crossing_meet(p: Triangle, sides_p: Sides, q: Triangle, sides_q: Sides) -> bool:
    """Whether triangles in crossing planes meet, by their segments on the planes' common line.

    Guigue and Devillers, "Fast and Robust Triangle-Triangle Overlap Test Using Orientation
    Predicates" (2003): with each lone corner above the other's plane, two orientations compare
    the ends of the segments.
    """
    i, p_above = _lone_corner(sides_p)
    j, q_above = _lone_corner(sides_q)
    # Reversing one triangle turns its plane over, which brings the other's lone corner above it.
    step_p, step_q = 1 if q_above else 2, 1 if p_above else 2
    p0, p1, p2 = p[i], p[(i + step_p) % 3], p[(i + 3 - step_p) % 3]
    q0, q1, q2 = q[j], q[(j + step_q) % 3], q[(j + 3 - step_q) % 3]
    return orient3d(p0, p1, q0, q1) <= 0 and orient3d(p0, p2, q2, q0) <= 0


@helper
def line_pierces(a: Point, b: Point, triangle: Triangle) -> bool:
    """Whether the line through `a` and `b`, which crosses the triangle's plane, meets it."""
    left = right = False
    for k in range(3):
        side = orient3d(a, b, triangle[k], triangle[(k + 1) % 3])
        left, right = left or side > 0, right or side < 0
    return not (left and right)


@helper
def _needle_meets(needle: Triangle, found: Sides, triangle: Triangle) -> bool:
    """Whether a needle, a triangle of no area, meets a triangle whose plane it meets in a point."""
    corner, _ = _lone_corner(found)
    return line_pierces(needle[corner], needle[(corner + 1) % 3], triangle)


@helper
def _edge_separates(p: Triangle, turn: int, q: Triangle, axis: int) -> bool:
    """Whether, seen from `axis`, all of `q` is strictly outside an edge of `p`."""
    for k in range(3):
        a, b = p[k], p[(k + 1) % 3]
        side = orient2d(a, b, q[0], axis)
        outside = side != 0 and side != turn
        if outside and side == orient2d(a, b, q[1], axis) and side == orient2d(a, b, q[2], axis):
            return True
    return False


@inline
def boxes_apart(p: Triangle, q: Triangle) -> bool:
    """Whether the bounding boxes of two triangles are disjoint."""
    (low_p, high_p), (low_q, high_q) = triangle_bounds(p), triangle_bounds(q)
    apart = False
    for axis in range(3):
        apart |= (low_p[axis] > high_q[axis]) | (low_q[axis] > high_p[axis])
    return apart


@helper
def _flat_meet(p: Triangle, q: Triangle) -> bool:
    """Whether two triangles meet that lie in one plane, or that both have no area.

    Sets in one plane meet if they do in every view along an axis, since some view keeps that plane
    whole. In a view, an edge separates disjoint triangles, or their boxes do if all is in line.
    """
    if boxes_apart(p, q):
        return False
    for axis in range(3):
        turn_p, turn_q = orient2d(p[0], p[1], p[2], axis), orient2d(q[0], q[1], q[2], axis)
        if _edge_separates(p, turn_p, q, axis) or _edge_separates(q, turn_q, p, axis):
            return False
        if turn_p or turn_q:
            return True
    for i in (1, 2):
        for j in (1, 2):
            if orient3d(p[0], p[i], q[0], q[j]):
                return False  # two segments on skew lines
    return True
