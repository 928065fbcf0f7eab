"""Where each of many rays first meets a shape, or any body of a scene."""

import numpy as np

from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.bvh.frame import frame_of
from carom.geometry.transforms import pose_at
from carom.results.points import RayHits
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import WIDTH
from carom.search.probes.casts import Casts, cast_among, ray_and_limit, record_hit
from carom.search.probes.descent import GROUP
from carom.search.probes.ray_body import cast_at_body
from carom.search.probes.ray_probe import RAY_PROBE, aim_along_ray, probed_ray
from carom.shapes.bodies import Table, body_at
from carom.shapes.body_pairs import first_instance
from carom.shapes.store.indexed import (
    ROOM_NUMBERS,
    bodies_at,
    fit_to_row,
    handle_of,
    id_of,
    opened,
    with_tree,
)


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
        Casts(origins, directions, limits, distance, face, normal, ids),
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
            ray, limit = ray_and_limit(casts, first + k)
            aim_along_ray(probes[k], body.tree, frame, ray, limit)
        budget -= cast_at_body(bodies, probes) if len(body.faces) else 0
        for k in range(len(probes)):
            budget -= record_hit(bodies, probed_ray(probes[k]), probes[k], casts, first + k)[1]
            ids[first + k] = -1
    return stop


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
    casts, budget = Casts(origins, directions, limits, distance, face, normal, ids), BUDGET
    for row in range(start, stop):
        if budget <= 0:
            return row
        budget -= WIDTH + fit_to_row(scene, row, row == start)
        struck, cost = cast_among(scene.bodies, scene.tree, casts, row)
        ids[row], budget = id_of(scene, struck), budget - cost
    return stop
