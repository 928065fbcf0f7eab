"""Whether two faces of one mesh meet beyond the corners and edges that they share. Exact."""

from carom.geometry.predicates import nearly_in_plane, orient2d, orient3d, sure_turn
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import Point, Triangle, absolute, cross, same, subtract
from carom.runtime.compile.jit import helper, inline

Flat = tuple[float, float]
FlatTriangle = tuple[Flat, Flat, Flat]


@helper
def has_area(triangle: Triangle) -> bool:
    a, b, c = triangle
    return orient2d(a, b, c, 2) != 0 or orient2d(a, b, c, 1) != 0 or orient2d(a, b, c, 0) != 0


@helper
def faces_cross(p: Triangle, q: Triangle) -> bool:
    """Whether two faces meet beyond their shared corners, which are those at equal positions.

    A face of no area crosses nothing, and no face crosses its duplicate.
    """
    shared = own = other = 0  # the last two sum the numbers of the shared corners
    for i in range(3):
        for j in range(3):
            if p[i][0] == q[j][0] and same(p[i], q[j]):
                shared, own, other = shared + 1, own + i, other + j
    if shared == 0:
        meet = not (nearly_in_plane(p, q[0]) and _apart_in_view(p, q)) and triangles_meet(p, q)
    elif shared == 1:
        meet = _cross_from_corner(_starting_at(p, own), _starting_at(q, other))
    elif shared == 2:
        meet = _folded(_starting_at(p, (6 - own) % 3), q[(6 - other) % 3])
    else:
        meet = False
    return meet and has_area(p) and has_area(q)


@inline
def _starting_at(triangle: Triangle, corner: int) -> Triangle:
    return triangle[corner], triangle[(corner + 1) % 3], triangle[(corner + 2) % 3]


@inline
def _cross_from_corner(p: Triangle, q: Triangle) -> bool:
    """Whether faces that share only their first corner meet anywhere else.

    Their intersection is convex, so if it is more than that corner it reaches the opposite edge of
    one of the faces.
    """
    for plane, (_, b, c) in ((p, q), (q, p)):
        if (
            orient3d(plane[0], plane[1], plane[2], b) * orient3d(plane[0], plane[1], plane[2], c)
            > 0
        ):
            return False
    return triangles_meet((p[1], p[2], p[2]), q) or triangles_meet((q[1], q[2], q[2]), p)


@inline
def _folded(triangle: Triangle, tip: Point) -> bool:
    """Whether a neighbour lies folded flat onto the triangle.

    The neighbour has the edge opposite the triangle's first corner, and `tip` for its third corner.
    """
    own_tip, a, b = triangle
    for axis in range(3):
        turn = orient2d(a, b, own_tip, axis)
        if turn:
            return orient2d(a, b, tip, axis) == turn and orient3d(a, b, own_tip, tip) == 0
    return False


@inline
def _flattened(triangle: Triangle, axis: int) -> FlatTriangle:
    a, b, c = triangle
    if axis == 0:
        return (a[1], a[2]), (b[1], b[2]), (c[1], c[2])
    if axis == 1:
        return (a[2], a[0]), (b[2], b[0]), (c[2], c[0])
    return (a[0], a[1]), (b[0], b[1]), (c[0], c[1])


@inline
def _turn(a: Flat, b: Flat, c: Flat) -> int:
    return sure_turn((b[0] - a[0]) * (c[1] - a[1]), (b[1] - a[1]) * (c[0] - a[0]))


@inline
def _surely_outside(p: FlatTriangle, q: FlatTriangle) -> bool:
    turn = _turn(p[0], p[1], p[2])
    for a, b in ((p[0], p[1]), (p[1], p[2]), (p[2], p[0])):
        if turn * (_turn(a, b, q[0]) + _turn(a, b, q[1]) + _turn(a, b, q[2])) == -3:
            return True
    return False


@helper
def _apart_in_view(p: Triangle, q: Triangle) -> bool:
    """Whether float64 alone finds a separating edge, seen along the axis that `p` faces most.

    This spares the faces of a flat region the exact arithmetic that a test in space would need.
    """
    x, y, z = absolute(cross(subtract(p[1], p[0]), subtract(p[2], p[0])))
    axis = 0 if x > y and x > z else 1 if y > z else 2
    first, second = _flattened(p, axis), _flattened(q, axis)
    return _surely_outside(first, second) or _surely_outside(second, first)
