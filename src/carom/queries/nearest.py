"""The face of a mesh or a hull that is nearest to each of many points."""

from functools import partial

import numpy as np

from carom.geometry.transforms import gain
from carom.geometry.vectors import Point, max_norm, norm, point_at
from carom.queries.rows import BUDGET, for_all_rows, placement_of
from carom.queries.surface import TOUCHING, fetch_face, step_to_face
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.runtime.primitives import local_array, prefetch
from carom.shapes.bodies import HULL, Bodies, Body, body_at
from carom.trees.descent import GROUP, NO_LABEL, Measure, Probe, descend, offer
from carom.trees.frame import frame_of
from carom.trees.point_order import probing_order
from carom.trees.point_probe import (
    POINT_PROBE,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.trees.volumes import node_radius

# A hull's faces may leave out points that are 1e-12 of its size outside them.
_HULL_DOUBT = 1e-11


def nearest_faces(
    bodies: Bodies, points: Float64Array, workers: int | None, *, touching: bool = False
) -> tuple[Float64Array, Int64Array]:
    """The distances and faces, or inf and -1 for a shape that has none.

    With `touching`, only faces within `hull_doubt` are looked for.
    """
    distances, faces = np.full(len(points), np.inf), np.full(len(points), -1, np.int64)
    (shape,) = bodies.shapes
    if shape["kind"] <= HULL and shape["face_count"]:
        scattered = len(bodies.poses) == 1 and len(points) > GROUP
        order = probing_order(points, workers) if scattered else np.arange(len(points))
        step = partial(_search, bodies, points, order, touching, distances, faces)
        for_all_rows(step, len(points), workers)
    return distances, faces


@inline
def hull_doubt(body: Body, point: Point) -> float:
    """The distance from its faces within which a point counts as on a hull."""
    size = gain(body.pose.linear) * (node_radius(body.tree, 0) / body.tree.zoom)
    return _HULL_DOUBT * size + TOUCHING * (max_norm(point) + max_norm(body.pose.shift))


@inline
def _face_distance(bodies: Bodies, face: int, probe: Probe) -> Measure:
    return norm(step_to_face(body_at(bodies, probe.placement), face, probe.point)), face, 1


@kernel
def _search(
    bodies: Bodies,
    points: Float64Array,
    order: Int64Array,
    touching: bool,
    distances: Float64Array,
    faces: Int64Array,
    start: int,
    stop: int,
) -> int:
    body, room, budget = body_at(bodies, 0), local_array(GROUP, POINT_PROBE), BUDGET
    frame = frame_of(body.tree, body.pose)
    metric = metric_of(frame)
    for first in range(start, stop, GROUP):
        if budget <= 0:
            return first
        probes = room[: min(GROUP, stop - first)]
        for k in range(len(probes)):
            probe, point = probes[k], point_at(points, order[first + k])
            prefetch(points, 3 * order[min(first + k + GROUP, stop - 1)] + 1)
            last_face = probe.label if first > start else NO_LABEL
            probe.placement = placement_of(bodies, order[first + k])
            if probe.placement:
                body = body_at(bodies, probe.placement)
                frame = frame_of(body.tree, body.pose)
                metric = metric_of(frame)
            limit = hull_doubt(body, point) if touching else np.inf
            aim_at_point(probe, frame, metric, point, limit)
            if last_face != NO_LABEL:  # a neighbour's answer is a close bound to begin with
                offer(probe, _face_distance(bodies, last_face, probe)[0], last_face)
        budget -= descend(
            body.tree, probes, squared_gaps, squared_cutoff, bodies, fetch_face, _face_distance
        )
        for k in range(len(probes)):
            if probes[k].label != NO_LABEL:
                row = order[first + k]
                distances[row], faces[row] = probes[k].best, probes[k].label
    return stop
