"""Correct the overlap of two hulls to that of meshes which are only nearly convex.

The way out of the hulls frees the meshes too. Where the hulls touch over a hollow of a mesh, it
leaves a gap, and a few steps close that against the mesh's own faces.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.collide import collides
from carom.backends.cpu.points.nearest_faces import nearest_faces
from carom.geometry.closest import closest_on_triangle, from_barycentric
from carom.geometry.convex.primitives import unit_or
from carom.geometry.transforms import gain
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    dot,
    norm,
    point_at,
    put,
    same,
    scaled,
    subtract,
)
from carom.methods.tree import Tree
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.nearest import nearest_points
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import lone_body, rows_of
from carom.shapes.convex_sets import slot_box_set

_MOST_STEPS = 16
_ROWS_PER_CHUNK = 256
# Of the size: the gap across which a normal is measured, and by how much a depth may yet shorten.
_LIFT, _SETTLED = 2.0**-26, 2.0**-33
_LIFT_GROWTH = 16.0  # after a trial that collides
_LEAST_COSINE = 0.9  # between two normals in a row; a body that is buried gives a negative one


class OverlapFields(NamedTuple):
    """The fields of `Penetration`, for a kernel to fill."""

    depth: Float64Array
    normal: Float64Array
    point_a: Float64Array
    point_b: Float64Array


def set_apart(found: OverlapFields, rows: Any) -> None:
    found.depth[rows] = found.normal[rows] = 0
    found.point_a[rows] = found.point_b[rows] = np.nan


def settle_on_faces(
    a: Table, b: Table, concavities: tuple[float, float], found: OverlapFields, workers: int | None
) -> Int64Array:
    """Correct `found`, which holds the overlaps of the hulls. Returns the rows that fail."""
    rows = np.flatnonzero(~np.isnan(found.point_a[:, 0]))
    if len(rows):
        touching = Criterion(Tree(), None)
        meet = collides(rows_of(a, rows), rows_of(b, rows), len(rows), touching, workers)
        set_apart(found, rows[~meet])
        rows = rows[meet]
    in_a_hollow = np.zeros(len(rows), np.bool_)
    for table, concavity, points in zip((a, b), concavities, found[2:], strict=True):
        if concavity and len(rows):
            bodies = rows_of(table, rows).bodies
            in_a_hollow |= nearest_faces(bodies, points[rows], workers, touching=True)[1] < 0
    rows, is_settled = rows[in_a_hollow], np.zeros(len(found.depth), np.bool_)

    def settle(span: tuple[int, int]) -> None:
        chunk, pose = rows[slice(*span)], np.empty((1, 3, 4))
        _settle(a.bodies, b.bodies, concavities, chunk, pose, found, is_settled)

    parallel_map(settle, spans(len(rows), _ROWS_PER_CHUNK), workers)
    return rows[~is_settled[rows]]


@inline
def _shortest_beyond(planes: Triangle) -> Point:
    """The shortest x with `plane · x >= 1` for three planes.

    By duality it lies along the point of their triangle that is nearest to the origin.
    """
    nearest = from_barycentric(planes, closest_on_triangle(ZERO, planes))
    return scaled(unit_or(nearest, ZERO), 1.0 / norm(nearest))


@kernel
def _settle(
    a: Bodies,
    b: Bodies,
    concavities: tuple[float, float],
    rows: Int64Array,
    pose: Float64Array,
    found: OverlapFields,
    is_settled: BoolArray,
) -> None:
    """Move `b` just clear, and measure the gap. `pose` is room for one pose.

    Closing that gap leaves the shapes just touching, and gives a plane of contact. The next trial
    is the shortest translation that the last three planes allow, which finds the floor of a crease
    or a pit. The search ends when the touching translation is that short.
    """
    for row in rows:
        first, second = lone_body(a, row), lone_body(b, row)
        (linear, shift), box_a, box_b = second.pose, slot_box_set(first, 0), slot_box_set(second, 0)
        size, error = (
            box_a.extent + box_b.extent + box_a.radius + box_b.radius,
            box_a.error + box_b.error,
        )
        hollow = 2.0 * (concavities[0] * gain(first.pose.linear) + concavities[1] * gain(linear))
        least_lift = lift = _LIFT * size + 2.0**20 * error
        normal, planes = point_at(found.normal, row), (ZERO, ZERO, ZERO)
        target = scaled(normal, found.depth[row])
        for _ in range(_MOST_STEPS):
            trial = add(target, scaled(normal, lift))
            for axis in range(3):
                put(pose[0, axis], linear[axis])
                pose[0, axis, 3] = shift[axis] + trial[axis]
            moved = body_at(Bodies(b.shapes, pose), 0)
            gap, point_a, point_b = nearest_points(first, moved, 0.0, hollow + 2.0 * lift, True)[:3]
            if gap == 0.0:
                lift *= _LIFT_GROWTH
                continue
            outward, way = (
                unit_or(subtract(point_b, point_a), ZERO),
                subtract(trial, subtract(point_b, point_a)),
            )
            level = dot(way, outward)
            if not (level > 0.0 and dot(outward, normal) > _LEAST_COSINE):
                break
            plane, lift = scaled(outward, 1.0 / level), least_lift
            target = _shortest_beyond((plane, planes[0], planes[1]))
            # The older planes have been slid off if they forbid a translation that is free.
            if same(planes[0], ZERO) or not norm(target) <= norm(way) + _SETTLED * size + error:
                planes, target = (plane, plane, plane), scaled(outward, level)
            planes, normal = (plane, planes[0], planes[1]), unit_or(target, outward)
            if norm(way) - norm(target) <= _SETTLED * size + error:
                found.depth[row], is_settled[row] = norm(way), True
                put(found.normal[row], unit_or(way, outward))
                put(found.point_a[row], point_a)
                put(found.point_b[row], subtract(point_a, way))
                break
