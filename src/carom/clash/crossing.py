"""Whether two open surfaces pass through each other, rather than touch.

Where two faces share a segment, look along it from its middle. Each face nearby shows as one or two
rays, and the surfaces cross if rays of the one and the other alternate round the point.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.clash.depth import Probed, faces_through, probed
from carom.geometry.cells import CELL, farthest_corner, make_box, middle_of
from carom.geometry.closest import between
from carom.geometry.intersection_segment import shared_segment
from carom.geometry.prisms import triangle_axes, wrap_triangle
from carom.geometry.transforms import Matrix, apply
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import (
    Point,
    Triangle,
    add,
    lesser,
    norm,
    put,
    subtract,
    triangle_bounds,
)
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array
from carom.runtime.threads import checkpoint, spans
from carom.search.probes.surface import face_seen_from
from carom.shapes.bodies import Bodies, body_at, world_triangle

_FACES_PER_STEP = 4096
_TESTS_PER_CHECKPOINT = 10_000
# The tolerance is at most this share of a face, or a fine mesh would have no rays.
_SHARE_OF_FACE = 1 / 16


class _Room(NamedTuple):
    """Buffers that are large enough even if every face of a mesh is near one point."""

    crossed: Int64Array  # the faces that pass through one face
    near: Int64Array  # the faces round one point
    rays: Float64Array  # (2, 4 * faces): per mesh, the angle and the length of two rays per face


def crossing_point(bodies: Bodies, a: int, b: int, tolerance: float) -> Float64Array | None:
    """A point at which the faces of two instances cross by more than the tolerance."""
    (fewer, a), (more, b) = sorted((int(bodies.shapes["face_count"][k]), k) for k in (a, b))
    point = np.empty(3)
    room = _Room(np.empty(more, np.int64), np.empty(more, np.int64), np.empty((2, 4 * more)))
    for span in spans(fewer, _FACES_PER_STEP):
        checkpoint()
        if _find(bodies, a, b, tolerance, room, point, *span):
            return point
    return None


@kernel
def _find(
    bodies: Bodies,
    a: int,
    b: int,
    tolerance: float,
    room: _Room,
    point: Float64Array,
    start: int,
    stop: int,
) -> bool:
    first, second = probed(body_at(bodies, a)), probed(body_at(bodies, b))
    cells = local_array(2, CELL)
    for face in range(start, stop):
        own = world_triangle(first.body, face)
        wrap_triangle(own, lesser(tolerance, _SHARE_OF_FACE * _size(own)), cells[0], cells[1])
        middle = middle_of(cells[0])
        limit = norm(farthest_corner(cells[0], middle))
        for k in range(faces_through(second, cells[0], middle, limit, room.crossed)):
            other = world_triangle(second.body, room.crossed[k])
            if triangles_meet(own, other):
                slack = lesser(tolerance, _SHARE_OF_FACE * lesser(_size(own), _size(other)))
                p, q = shared_segment(own, other)
                if norm(subtract(q, p)) > 4.0 * slack and _alternate(
                    first, second, p, q, slack, room
                ):
                    put(point, between(p, q, 0.5))
                    return True
    return False


@inline
def _size(triangle: Triangle) -> float:
    lower, upper = triangle_bounds(triangle)
    return norm(subtract(upper, lower))


@helper
def _alternate(a: Probed, b: Probed, p: Point, q: Point, slack: float, room: _Room) -> bool:
    """Whether two rays of `a` part two of `b`, round the middle of a segment."""
    axes, middle = triangle_axes((p, q, q)), between(p, q, 0.5)
    rays_a, rays_b = room.rays[0], room.rays[1]
    count_a = _rays(a, middle, axes, slack, room.near, rays_a)
    count_b = _rays(b, middle, axes, slack, room.near, rays_b)
    for i in range(count_a):
        if i * count_b > _TESTS_PER_CHECKPOINT:
            allow_interrupt()
        for j in range(i):
            inside = outside = False
            for k in range(count_b):
                if _apart(rays_a, i, rays_b, k, slack) and _apart(rays_a, j, rays_b, k, slack):
                    angle = rays_b[2 * k]
                    parted = (rays_a[2 * i] < angle) != (rays_a[2 * j] < angle)
                    inside, outside = inside or parted, outside or not parted
            if inside and outside:
                return True
    return False


@inline
def _apart(first: Float64Array, i: int, second: Float64Array, j: int, slack: float) -> bool:
    """Whether the end of the shorter of two rays is clear of the longer."""
    turn = first[2 * i] - second[2 * j]
    share = abs(math.sin(turn)) if math.cos(turn) > 0.0 else 1.0
    return share * lesser(first[2 * i + 1], second[2 * j + 1]) > slack


@helper
def _rays(
    mesh: Probed, point: Point, axes: Matrix, slack: float, faces: Int64Array, rays: Float64Array
) -> int:
    """Section the faces near a point across the first axis, and list a ray to each end."""
    cell = local_array(1, CELL)[0]
    place, half = apply(axes, point), (slack, slack, slack)
    make_box(cell, axes, subtract(place, half), add(place, half))
    count = int64(0)
    for face in faces[: faces_through(mesh, cell, point, slack, faces)]:
        triangle = face_seen_from(mesh.body, face, point)
        for k in range(3):
            start, end = apply(axes, triangle[k]), apply(axes, triangle[(k + 1) % 3])
            if (start[0] > 0.0) != (end[0] > 0.0):
                _, x, y = between(start, end, start[0] / (start[0] - end[0]))
                rays[2 * count], rays[2 * count + 1] = math.atan2(y, x), math.hypot(x, y)
                count += 1
    return count
