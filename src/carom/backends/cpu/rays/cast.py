"""Where each of many rays first meets a shape, or any body of a scene."""

import math
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.rays.ray_body import cast_at_body, hit_normal
from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.bvh.frame import frame_of
from carom.geometry.convex.kinds import MESH
from carom.geometry.rays import Ray, ray_along
from carom.geometry.transforms import ALLOWANCE, pose_at
from carom.geometry.vectors import ZERO, dot, point_at, put
from carom.results.points import RayHits
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import WIDTH
from carom.search.bodies.walk import WALK_ENTRIES, begin_walk, next_on_path, tree_of_box
from carom.search.descent import GROUP, UNANSWERED, Probe, offer
from carom.search.frontier import Entries
from carom.search.ray_probe import RAY_PROBE, aim_along_ray, probed_ray
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.store.body_tree import NODE_NUMBERS, box_between
from carom.shapes.store.indexed import (
    ROOM_NUMBERS,
    bodies_at,
    fit_to_row,
    handle_of,
    id_of,
    opened,
    with_tree,
)

# A hit in a scene is labelled by its body, and in these low bits by its face.
_FACE_BITS = 32
_FACE_MASK = (1 << _FACE_BITS) - 1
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
    n, table = len(origins), with_tree(table, len(origins))
    hits = RayHits(np.empty(n), np.empty(n, np.int64), np.empty((n, 3)), np.empty(n, np.int64))
    casts = origins, directions, limits, hits.distance, hits.face, hits.normal, hits.body
    cast = cast_at_shape if table.ids is None else cast_at_scene

    def step(start: int, stop: int) -> int:
        handle = handle_of(table, None, workers)
        return cast(handle.records, handle.poses, handle.header, *casts, start, stop)

    for_all_rows(step, n, workers)
    return hits


@inline
def _speed(ray: Ray) -> float:
    return math.sqrt(dot(ray.direction, ray.direction))


@inline
def _ray_and_limit(casts: _Casts, row: int) -> tuple[Ray, float]:
    ray = ray_along(point_at(casts.origins, row), point_at(casts.directions, row))
    return ray, for_row(casts.limits, row) / _speed(ray) * _PAST_LIMIT


@helper
def _record(bodies: Bodies, ray: Ray, probe: Probe, casts: _Casts, row: int) -> tuple[int, int]:
    """Write down what a row's ray has met. Returns the body's row or -1, and the cost."""
    struck, face, cost = probe.label >> _FACE_BITS, probe.label & _FACE_MASK, 0
    distance, normal = probe.best * _speed(ray), ZERO
    if probe.label == UNANSWERED or distance > for_row(casts.limits, row):
        distance, struck, face = np.inf, -1, -1
    else:
        body = body_at(bodies, first_instance(bodies, row) + struck)
        normal, cost = hit_normal(body, ray, probe.best, face), len(body.boundary)
        face = face if body.kind == MESH else -1
    casts.distance[row], casts.face[row] = distance, face
    put(casts.normal[row], normal)
    return struck, cost


@kernel
def cast_at_shape(
    records: int,
    poses: Float64Array,
    _header: Int64Array,
    origins: Float64Array,
    directions: Float64Array,
    limits: Float64Array,
    distance: Float64Array,
    face: Int64Array,
    normal: Float64Array,
    ids: Int64Array,
    start: int,
    stop: int,
) -> int:
    bodies, casts = (
        bodies_at(records, poses, 1),
        _Casts(origins, directions, limits, distance, face, normal, ids),
    )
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
            ray, limit = _ray_and_limit(casts, first + k)
            aim_along_ray(probes[k], body.tree, frame, ray, limit)
        budget -= cast_at_body(bodies, probes) if len(body.faces) else 0
        for k in range(len(probes)):
            budget -= _record(bodies, probed_ray(probes[k]), probes[k], casts, first + k)[1]
            ids[first + k] = -1
    return stop


@inline
def _offer_body(bodies: Bodies, row: int, struck: int, ray: Ray, outer: Probe) -> int:
    """Cast the ray of a row at one body of a scene, and count the visits."""
    probes, instance = local_array(1, RAY_PROBE), first_instance(bodies, row) + struck
    probe, body = probes[0], body_at(bodies, instance)
    if not len(body.faces):
        return 0
    probe.instance = instance
    aim_along_ray(probe, body.tree, frame_of(body.tree, body.pose), ray, outer.best)
    visits = cast_at_body(bodies, probes)
    if probe.label != UNANSWERED:
        offer(outer, probe.best, struck << _FACE_BITS | probe.label)
    return visits


@kernel
def cast_at_scene(
    records: int,
    poses: Float64Array,
    header: Int64Array,
    origins: Float64Array,
    directions: Float64Array,
    limits: Float64Array,
    distance: Float64Array,
    face: Int64Array,
    normal: Float64Array,
    ids: Int64Array,
    start: int,
    stop: int,
) -> int:
    scene = opened(records, poses, header, local_array(ROOM_NUMBERS, np.float64))
    casts, budget = _Casts(origins, directions, limits, distance, face, normal, ids), BUDGET
    stack = Entries(local_array(WALK_ENTRIES, np.float64), local_array(WALK_ENTRIES, np.int64))
    bounds, children = local_array(NODE_NUMBERS, np.float64), local_array(WIDTH, np.int32)
    hit = local_array(1, RAY_PROBE)[0]
    for row in range(start, stop):
        if budget <= 0:
            return row
        budget -= WIDTH + fit_to_row(scene, row, row == start)
        (ray, hit.best), hit.label = _ray_and_limit(casts, row), UNANSWERED
        source = tree_of_box(box_between(ray.origin, ray.origin), bounds, children)
        depth = begin_walk(stack, 0)
        while depth:
            # A time is right to 2^-30, and the search must not pass over a body that ties.
            cutoff = hit.best * ALLOWANCE * ALLOWANCE
            _, struck, _, depth = next_on_path(
                source, ray.direction, scene.tree, cutoff, stack, depth
            )
            if struck >= 0:
                budget -= _offer_body(scene.bodies, row, struck, ray, hit)
        struck, cost = _record(scene.bodies, ray, hit, casts, row)
        ids[row], budget = id_of(scene, struck), budget - cost
    return stop
