"""The face, ball or voxel that is nearest to each of many points."""

from functools import partial

import numpy as np

from carom.backends.cpu.rows import BUDGET, for_all_rows
from carom.bvh.frame import frame_of
from carom.geometry.convex.kinds import COMPOUND, HULL, has_solids, is_faceted, is_primitive
from carom.geometry.vectors import Point, norm, point_at
from carom.runtime.arrays import Array, Float64Array, Int64Array, address
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import local_array, prefetch
from carom.search.probes.descent import GROUP, UNANSWERED, descend, offer
from carom.search.probes.point_body import NO_LIMIT, hull_tolerance
from carom.search.probes.point_order import probing_order
from carom.search.probes.point_probe import (
    POINT_PROBE,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.search.probes.solids import nearest_solid
from carom.search.probes.surface import (
    closest_to_origin,
    face_seen_from,
    fetch_face,
)
from carom.shapes.bodies import Bodies, body_at
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.store.indexed import bodies_at

_CORNER_NUMBERS, _STEP_NUMBERS = 9 * GROUP, 3 * GROUP
_SPARE = 3  # faces are measured in fours, which is the float64 in a vector register


def nearest_faces(
    bodies: Bodies,
    points: Float64Array,
    workers: int | None,
    *,
    limits: Float64Array = NO_LIMIT,
    touching: bool = False,
) -> tuple[Float64Array, Int64Array]:
    """Per point, the distance to the nearest face and its number: inf and -1 beyond its limit.

    With `touching`, only the faces of a mesh or a hull within `hull_tolerance` are looked for.
    """
    distances, faces = np.empty(len(points)), np.empty(len(points), np.int64)
    has_tree = bodies.shapes["kind"][0] in (*COMPOUND, HULL)
    scattered = len(bodies.poses) == 1 and len(points) > GROUP and has_tree
    order = probing_order(points, workers) if scattered else np.arange(len(points))
    question = address(bodies.shapes), bodies.poses, points, limits, order, touching
    for_all_rows(partial(search_faces, *question, distances, faces), len(points), workers)
    return distances, faces


@helper
def _offer_faces(bodies: Bodies, probes: Array, listed: Array) -> int:
    """Measure each listed probe's face. Coordinates lie in columns, so that SIMD lanes are used."""
    corners = local_array(_CORNER_NUMBERS, np.float64)
    steps = local_array(_STEP_NUMBERS, np.float64)
    for k in range(len(listed)):
        probe = probes[listed[k]]
        triangle = face_seen_from(body_at(bodies, probe.instance), ~probe.target, probe.point)
        for corner in range(3):
            _set_column(corners, 3 * corner * GROUP + k, triangle[corner])
    padded = (len(listed) + _SPARE) & ~_SPARE
    for k in range(len(listed), padded):
        for corner in range(3):
            _set_column(corners, 3 * corner * GROUP + k, (1.0, 1.0, 1.0))
    for k in range(padded):
        triangle = (
            _column(corners, k),
            _column(corners, 3 * GROUP + k),
            _column(corners, 6 * GROUP + k),
        )
        _set_column(steps, k, closest_to_origin(triangle))
    for k in range(len(listed)):
        offer(probes[listed[k]], norm(_column(steps, k)), ~probes[listed[k]].target)
    return len(listed)


@inline
def _column(rows: Float64Array, at: int) -> Point:
    return rows[at], rows[at + GROUP], rows[at + 2 * GROUP]


@inline
def _set_column(rows: Float64Array, at: int, point: Point) -> None:
    rows[at], rows[at + GROUP], rows[at + 2 * GROUP] = point


@kernel
def search_faces(
    records: int,
    poses: Float64Array,
    points: Float64Array,
    limits: Float64Array,
    order: Int64Array,
    touching: bool,
    distances: Float64Array,
    faces: Int64Array,
    start: int,
    stop: int,
) -> int:
    """Write what `nearest_faces` returns, for the rows at some places of `order`."""
    bodies = bodies_at(records, poses, 1)
    kind, budget = bodies.shapes[0].kind, BUDGET
    if not bodies.shapes[0].face_count or is_primitive(kind) or (touching and not is_faceted(kind)):
        for k in range(start, stop):
            distances[order[k]], faces[order[k]] = np.inf, -1
        return stop
    if has_solids(kind):
        for k in range(start, stop):
            if budget <= 0:
                return k
            row = order[k]
            body, point = body_at(bodies, first_instance(bodies, row)), point_at(points, row)
            distances[row], faces[row], cost = nearest_solid(body, point, for_row(limits, row))
            budget -= cost
        return stop
    body, room = body_at(bodies, 0), local_array(GROUP, POINT_PROBE)
    frame = frame_of(body.tree, body.pose)
    metric, everyone = metric_of(frame), local_array(GROUP, np.int32)
    for k in range(GROUP):
        everyone[k] = k
    for first in range(start, stop, GROUP):
        if budget <= 0:
            return first
        probes = room[: min(GROUP, stop - first)]
        for k in range(len(probes)):
            probe, point = probes[k], point_at(points, order[first + k])
            prefetch(points, 3 * order[min(first + k + GROUP, stop - 1)] + 1)
            # The last answer, most often a neighbour's, is a close bound to begin with.
            probe.target = ~(probe.label if first > start and probe.label != UNANSWERED else 0)
            probe.instance = first_instance(bodies, order[first + k])
            if probe.instance:
                body = body_at(bodies, probe.instance)
                frame = frame_of(body.tree, body.pose)
                metric = metric_of(frame)
            limit = hull_tolerance(body, point) if touching else for_row(limits, order[first + k])
            aim_at_point(probe, frame, metric, point, limit)
        _offer_faces(bodies, probes, everyone[: len(probes)])
        budget -= descend(
            body.tree, probes, squared_gaps, squared_cutoff, bodies, fetch_face, _offer_faces
        )
        for k in range(len(probes)):
            probe, row = probes[k], order[first + k]
            is_found = probe.label != UNANSWERED
            distances[row], faces[row] = (probe.best, probe.label) if is_found else (np.inf, -1)
    return stop
