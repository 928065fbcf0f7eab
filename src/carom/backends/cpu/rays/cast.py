"""Where each of many rays first meets a shape, or any body of a scene."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.points.surface import UNPOSED
from carom.backends.cpu.rays.body_tree import BodyTree, body_tree
from carom.backends.cpu.rays.ray_body import cast_at_body, hit_normal
from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.bvh.frame import Frame, frame_of
from carom.bvh.volumes import Bvh
from carom.geometry.convex.kinds import MESH
from carom.geometry.rays import Ray, ray_along
from carom.geometry.transforms import pose_at
from carom.geometry.vectors import ZERO, dot, point_at, put
from carom.results.points import RayHits
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array, prefetch
from carom.search.descent import GROUP, UNANSWERED, Probe, descend, offer
from carom.search.ray_probe import RAY_PROBE, aim_along_ray, entries, entry_cutoff, probed_ray
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import first_instance, for_row

# Putting a body into a tree costs about as much as casting this many rays at it.
_RAYS_WORTH_A_TREE = 4
# A hit in a scene is labelled by its body, and in these low bits by its face.
_FACE_BITS = 32
_FACE_MASK = (1 << _FACE_BITS) - 1
_POSE_NUMBERS = 12
# The search goes a few ulps past the limit, so that only the reported distance is compared with it.
_PAST_LIMIT = 1.0 + 2.0**-50


class _Casts(NamedTuple):
    origins: Float64Array
    directions: Float64Array
    limits: Float64Array  # one for all rays, or one per ray
    distance: Float64Array
    face: Int64Array
    normal: Float64Array
    body: Int64Array


def raycast(
    table: Table,
    origins: Float64Array,
    directions: Float64Array,
    limits: Float64Array,
    workers: int | None,
) -> RayHits:
    n = len(origins)
    hits = RayHits(np.empty(n), np.empty(n, np.int64), np.empty((n, 3)), np.empty(n, np.int64))
    casts = _Casts(origins, directions, limits, hits.distance, hits.face, hits.normal, hits.body)
    if table.ids is not None or not table.bodies.shapes["face_count"][0]:
        index = body_tree(table.bodies, table.batch is None and n >= _RAYS_WORTH_A_TREE, workers)
        for_all_rows(partial(_cast_at_scene, table.bodies, index, casts), n, workers)
    else:
        for_all_rows(partial(_cast_at_shape, table.bodies, casts), n, workers)
    if table.ids is None:
        hits.body.fill(-1)
    else:
        hits.body[hits.body >= 0] = table.ids[hits.body[hits.body >= 0]]
    return hits


@inline
def _speed(ray: Ray) -> float:
    return math.sqrt(dot(ray.direction, ray.direction))


@inline
def _aim(probe: Probe, tree: Bvh, frame: Frame, casts: _Casts, row: int) -> None:
    ray = ray_along(point_at(casts.origins, row), point_at(casts.directions, row))
    aim_along_ray(probe, tree, frame, ray, for_row(casts.limits, row) / _speed(ray) * _PAST_LIMIT)


@helper
def _record(bodies: Bodies, probes: Array, casts: _Casts, first: int) -> int:
    """Write down what the probes of the rows from `first` on have met, and return the cost."""
    cost = 0
    for k in range(len(probes)):
        probe, row = probes[k], first + k
        ray, struck, face = probed_ray(probe), probe.label >> _FACE_BITS, probe.label & _FACE_MASK
        distance, normal = probe.best * _speed(ray), ZERO
        if probe.label == UNANSWERED or distance > for_row(casts.limits, row):
            distance, struck, face = np.inf, -1, -1
        else:
            body = body_at(bodies, first_instance(bodies, row) + struck)
            normal, cost = hit_normal(body, ray, probe.best, face), cost + len(body.boundary)
            face = face if body.kind == MESH else -1
        casts.distance[row], casts.face[row], casts.body[row] = distance, face, struck
        put(casts.normal[row], normal)
    return cost


@kernel
def _cast_at_shape(bodies: Bodies, casts: _Casts, start: int, stop: int) -> int:
    body, room, budget = body_at(bodies, 0), local_array(GROUP, RAY_PROBE), BUDGET
    frame = frame_of(body.tree, body.pose)
    for first in range(start, stop, GROUP):
        if budget <= 0:
            return first
        probes = room[: min(GROUP, stop - first)]
        for k in range(len(probes)):
            probes[k].instance = instance = first_instance(bodies, first + k)
            if instance:
                frame = frame_of(body.tree, pose_at(bodies.poses, instance))
            _aim(probes[k], body.tree, frame, casts, first + k)
        budget -= cast_at_body(bodies, probes)
        budget -= _record(bodies, probes, casts, first)
    return stop


@inline
def _fetch_body(subject: tuple[Bodies, Int64Array], probe: Probe) -> None:
    bodies, row = subject[0], subject[1][~probe.target]
    prefetch(bodies.shapes, row)
    prefetch(bodies.poses, _POSE_NUMBERS * (probe.instance + row))


@helper
def _offer_body(bodies: Bodies, row: int, outer: Probe) -> int:
    """Cast the ray of a scene's probe at one body, and count the visits."""
    probes, body = local_array(1, RAY_PROBE), body_at(bodies, outer.instance + row)
    probe = probes[0]
    probe.instance = outer.instance + row
    aim_along_ray(probe, body.tree, frame_of(body.tree, body.pose), probed_ray(outer), outer.best)
    visits = cast_at_body(bodies, probes)
    if probe.label != UNANSWERED:
        offer(outer, probe.best, row << _FACE_BITS | probe.label)
    return visits


@inline
def _offer_bodies(subject: tuple[Bodies, Int64Array], probes: Array, listed: Array) -> int:
    (bodies, rows), visits = subject, 0
    for number in listed:
        visits += _offer_body(bodies, rows[~probes[number].target], probes[number])
    return visits


@kernel
def _cast_at_scene(bodies: Bodies, index: BodyTree, casts: _Casts, start: int, stop: int) -> int:
    world, room, budget = frame_of(index.tree, UNPOSED), local_array(GROUP, RAY_PROBE), BUDGET
    for first in range(start, stop, GROUP):
        if budget <= 0:
            return first
        probes = room[: min(GROUP, stop - first)]
        for k in range(len(probes)):
            probes[k].instance = first_instance(bodies, first + k)
            _aim(probes[k], index.tree, world, casts, first + k)
            for row in index.loose:
                budget -= _offer_body(bodies, row, probes[k])
        if len(index.rows):
            subject = bodies, index.rows
            budget -= descend(
                index.tree, probes, entries, entry_cutoff, subject, _fetch_body, _offer_bodies
            )
        budget -= _record(bodies, probes, casts, first)
    return stop
