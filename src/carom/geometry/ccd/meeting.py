"""Whether a vertex and a face, or two edges, really meet, decided in exact integers.

They meet when their gap polygon holds the origin. The polygon's corners are linear in time, so the
first such time is a root of one of a few polynomials, and signs at that root tell whether it is.
"""

from collections.abc import Iterator, Sequence

from carom.geometry.ccd.rational import integer_polygons
from carom.geometry.ccd.roots import Polynomial, Root, roots_in_step, sign_at
from carom.runtime.arrays import Float64Array

Corner = Sequence[tuple[int, int]]  # for each axis, the start and the velocity
Side = tuple[Corner, Corner]

_TIME = (0, 1)  # the polynomial t, whose root is the start


def meeting_times(start: Float64Array, end: Float64Array, edges: bool) -> Iterator[Root]:
    """Some times at which a pair with (4, 3) start and end meets. The first time is among them."""
    first, last, _ = integer_polygons(start, end, edges, 0.0)
    corners = [
        ((x, later_x - x), (y, later_y - y), (z, later_z - z))
        for (x, y, z), (later_x, later_y, later_z) in zip(first, last, strict=True)
    ]
    sides: list[Side] = [(corners[k - 1], corner) for k, corner in enumerate(corners)]
    for polynomial in _events(sides):
        for root in roots_in_step(polynomial):
            if _holds_origin(sides, root):
                yield root
                break


def _events(sides: list[Side]) -> list[Polynomial]:
    """Polynomials at whose roots the polygon and the origin lie in one plane, and may first meet.

    If they always lie in one plane, the origin is inside from the start, or comes in through a side
    and is then in line with it. If it is always in line with that side, it comes in at a corner.
    """
    volume = _volume(*sides[0], sides[1][1])
    if any(volume):
        return [volume]
    events: list[Polynomial] = [_TIME]
    for a, b in sides:
        area = next(filter(any, (_area(a, b, axis) for axis in range(3))), None)
        events += [area] if area else [next(filter(any, corner), ()) for corner in (a, b)]
    return events


def _holds_origin(sides: list[Side], time: Root) -> bool:
    """Whether the polygon holds the origin, at a time when the two lie in one plane.

    Seen along an axis, the origin is outside if two sides pass it in opposite senses, and inside if
    they all pass in one sense or through it. If all pass through it, that view tells nothing.
    """
    for axis in range(3):
        sense = 0
        for a, b in sides:
            turn = sign_at(time, *_area(a, b, axis))
            if turn * sense < 0:
                return False
            sense = sense or turn
        if sense:
            return True
    # The polygon has collapsed into a line through the origin, so its box decides.
    return all(
        abs(sum(sign_at(time, *corner[axis]) for corner, _ in sides)) < len(sides)
        for axis in range(3)
    )


def _area(a: Corner, b: Corner, axis: int) -> tuple[int, int, int]:
    """One coordinate of the cross product of two corners."""
    (x, dx), (y, dy), (u, du), (v, dv) = a[axis - 2], a[axis - 1], b[axis - 2], b[axis - 1]
    return x * v - y * u, x * dv + dx * v - y * du - dy * u, dx * dv - dy * du


def _volume(a: Corner, b: Corner, c: Corner) -> Polynomial:
    """The determinant of three corners: the coplanarity cubic."""
    f0 = f1 = f2 = f3 = 0
    for axis, (x, dx) in enumerate(c):
        g0, g1, g2 = _area(a, b, axis)
        f0, f1, f2, f3 = f0 + g0 * x, f1 + g0 * dx + g1 * x, f2 + g1 * dx + g2 * x, f3 + g2 * dx
    return f0, f1, f2, f3
