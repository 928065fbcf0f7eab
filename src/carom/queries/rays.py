"""Cast rays at a shape or a scene."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.rays import Ray, ray_along
from carom.geometry.vectors import dot, point_at
from carom.queries.body_tree import BodyTree, body_tree
from carom.queries.ray_body import first_hit, hit_normal
from carom.queries.rows import BUDGET, for_all_rows, paired_rows
from carom.queries.surface import UNPOSED, ZERO
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import lengths, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import helper, inline, kernel
from carom.shapes.bodies import MESH, Bodies, Body, body_at
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed, Shape
from carom.trees.descent import NO_LABEL, Least, descend
from carom.trees.frame import Frame, frame_of
from carom.trees.ray_probe import entries, entry_cutoff, ray_probe

# Putting a body into a tree costs about as much as casting this many rays at it.
_RAYS_WORTH_A_TREE = 4
# A hit in a scene is labelled by its body, and in these low bits by its face.
_FACE_BITS = 32
# The search goes a few ulps past the limit, so that only the reported distance is compared with it.
_PAST_LIMIT = 1.0 + 2.0**-50


@dataclass(frozen=True, eq=False)
class RayHits:
    """For each ray, where it first meets a surface. A miss has inf, -1 and a zero normal.

    `normal` points out of a solid, however its faces wind, so it points along a ray that starts
    inside. On a mesh that is not solid it is on the side from which the face winds anticlockwise,
    before any mirror in the pose. A flat hull, and a face of no area, turn it against the ray.
    """

    distance: Float64Array  # (n,): a length, whatever that of the direction
    face: Int64Array  # (n,): of a mesh, and -1 for other shapes
    normal: Float64Array  # (n, 3), of unit length
    body: Int64Array  # (n,): the id in a scene, and -1 without one


class _Casts(NamedTuple):
    origins: Float64Array
    directions: Float64Array
    limits: Float64Array  # one, or one a ray
    distance: Float64Array
    face: Int64Array
    normal: Float64Array
    body: Int64Array


def raycast(
    shape: Any,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    max_distance: ArrayLike = math.inf,
    workers: int | None = None,
) -> RayHits:
    """Where each ray first meets the surface of a shape, or of any body of a scene.

    `origins` and `directions` are (n, 3), or one for all the rays, and a batch of poses is paired
    with them row by row. Whether a ray meets a face is exact, and touching counts.

    >>> import carom
    >>> raycast(carom.Sphere(1), [0, 0, 3], [[0, 0, -5], [0, 0, 1]]).distance
    array([ 2., inf])
    """
    operand, workers = as_operand(shape, "shape"), worker_limit(workers)
    table = operand._table()
    origins, directions = paired_rows(table.batch, origins=origins, directions=directions)
    if not directions.all() and not (moving := directions.any(axis=1)).all():
        raise InputError(f"directions: row {moving.argmin()} is zero; a ray needs a direction")
    n = len(origins)
    limits = lengths(max_distance, "max_distance", n, infinite=True)
    hits = RayHits(np.empty(n), np.empty(n, np.int64), np.empty((n, 3)), np.full(n, -1, np.int64))
    casts = _Casts(origins, directions, limits, hits.distance, hits.face, hits.normal, hits.body)
    if isinstance(operand, Shape | Placed):
        for_all_rows(partial(_cast_at_shape, table.bodies, casts), n, workers)
        return hits
    index = body_tree(table.bodies, table.batch is None and n >= _RAYS_WORTH_A_TREE, workers)
    for_all_rows(partial(_cast_at_scene, table.bodies, index, casts), n, workers)
    if table.ids is not None:
        hits.body[hits.body >= 0] = table.ids[hits.body[hits.body >= 0]]
    return hits


@inline
def _speed(ray: Ray) -> float:
    return math.sqrt(dot(ray.direction, ray.direction))


@inline
def _limit(casts: _Casts, row: int) -> float:
    return casts.limits[row if len(casts.limits) > 1 else 0]


@inline
def _begin(casts: _Casts, row: int) -> tuple[Ray, float]:
    """Record a miss, and return the ray and the last time that counts."""
    casts.distance[row], casts.face[row] = np.inf, -1
    casts.normal[row, 0], casts.normal[row, 1], casts.normal[row, 2] = ZERO
    ray = ray_along(point_at(casts.origins, row), point_at(casts.directions, row))
    return ray, _limit(casts, row) / _speed(ray) * _PAST_LIMIT


@inline
def _record(
    casts: _Casts, row: int, body: Body, frame: Frame, ray: Ray, time: float, face: int
) -> bool:
    """Record a hit, if it is within the limit."""
    distance = time * _speed(ray)
    if distance > _limit(casts, row):
        return False
    normal = hit_normal(body, frame, ray, time, face)
    casts.distance[row], casts.face[row] = distance, face if body.kind == MESH else -1
    casts.normal[row, 0], casts.normal[row, 1], casts.normal[row, 2] = normal
    return True


@kernel
def _cast_at_shape(bodies: Bodies, casts: _Casts, start: int, stop: int) -> int:
    body, budget = body_at(bodies, 0), BUDGET
    frame = frame_of(body.tree, body.pose)
    for row in range(start, stop):
        if budget <= 0:
            return row
        if len(bodies.poses) > 1:
            body = body_at(bodies, row)
            frame = frame_of(body.tree, body.pose)
        ray, limit = _begin(casts, row)
        if len(body.faces):
            time, face, visits = first_hit(body, frame, ray, limit)
            budget -= visits + len(body.boundary)
            if face != NO_LABEL:
                _record(casts, row, body, frame, ray, time, face)
    return stop


@helper
def _hit_placement(bodies: Bodies, placement: int, ray: Ray, limit: float) -> Least:
    body = body_at(bodies, placement)
    time, face, visits = first_hit(body, frame_of(body.tree, body.pose), ray, limit)
    if face == NO_LABEL:
        return np.inf, NO_LABEL, visits
    return time, (placement % len(bodies.shapes)) << _FACE_BITS | face, visits


@inline
def _hit_element(subject: tuple[Bodies, Int64Array, Ray], element: int, limit: float) -> Least:
    bodies, rows, ray = subject
    return _hit_placement(bodies, rows[element], ray, limit)


@kernel
def _cast_at_scene(bodies: Bodies, index: BodyTree, casts: _Casts, start: int, stop: int) -> int:
    world, count, budget = frame_of(index.tree, UNPOSED), len(bodies.shapes), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        ray, time = _begin(casts, row)
        label, first = NO_LABEL, row * count if len(bodies.poses) > count else 0
        if len(index.rows):
            probe, subject = ray_probe(index.tree, world, ray), (bodies, index.rows, ray)
            time, label, visits = descend(
                index.tree, probe, entries, entry_cutoff, subject, _hit_element, time
            )
            budget -= visits
        for loose in index.loose:
            other, found, visits = _hit_placement(bodies, first + loose, ray, time)
            budget -= visits
            if other < time or (other == time and found < label):
                time, label = other, found
        if label != NO_LABEL:
            body, face = body_at(bodies, first + (label >> _FACE_BITS)), label % (1 << _FACE_BITS)
            budget -= len(body.boundary)
            if _record(casts, row, body, frame_of(body.tree, body.pose), ray, time, face):
                casts.body[row] = label >> _FACE_BITS
    return stop
