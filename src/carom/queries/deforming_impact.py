"""Where a deforming shape has its first impact, once the time is known."""

import math
from typing import Any

import numpy as np

from carom.backends.arguments import ElementQuery, Obstacles, SweptMesh
from carom.backends.interface import Backend
from carom.queries.distance import distance
from carom.results.impact import Impact
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.pairs import PairCounter


def deforming_impact(
    backend: Backend, query: ElementQuery, time: float, tolerance: float | None, workers: int | None
) -> Impact:
    if time == math.inf:
        return Impact(time, backend.xp.full(3, math.nan), backend.xp.zeros(3), -1, -1)
    if query.obstacles is not None:
        return _on_body(backend, query, query.obstacles._replace(until=time), tolerance, workers)
    tolerance = backend.default_tolerance(query) if tolerance is None else tolerance
    return Impact(time, *_deforming_contact(backend, query, time, tolerance, workers), -1, -1)


def _on_body(
    backend: Backend,
    query: ElementQuery,
    obstacles: Obstacles,
    tolerance: float | None,
    workers: int | None,
) -> Impact:
    (mesh,), time, counter = query.meshes, obstacles.until, PairCounter(DEFAULT_MAX_PAIRS)
    tables = backend.table(mesh.at_start), obstacles.moving.start
    if time == 0:
        gap = backend.distance_of_bodies(*tables, 1, np.full(1, math.inf), False, False, workers)
        point, normal, body = (gap.point_a + gap.point_b)[0] / 2, gap.normal[0], gap.body_b[0]
        normal = 0.0 - normal if obstacles.come_first else normal
    else:
        found = backend.impacts(query._replace(obstacles=obstacles), tolerance, counter, workers)
        k = int(found.time.argmin())
        ends, normal, body = found.vertices[k], found.normal[k].copy(), found.body[k]
        on_core = abs(found.weights[k]) @ (mesh.start[ends] + time * (mesh.end - mesh.start)[ends])
        outward = -normal if obstacles.come_first else normal
        point = (on_core + _radius(query.meshes, int(ends[0])) * outward + found.point[k]) / 2
    return Impact(time, point, normal, *((int(body), -1)[:: 1 if obstacles.come_first else -1]))


def _radius(meshes: list[SweptMesh], vertex: int) -> float:
    """That at a vertex, which is numbered through both meshes."""
    count = len(meshes[0].start)
    radius, own = (
        (meshes[0].radius, vertex) if vertex < count else (meshes[1].radius, vertex - count)
    )
    return float(radius[own] if np.ndim(radius) else radius)


def _deforming_contact(
    backend: Backend, query: ElementQuery, time: float, tolerance: float, workers: int | None
) -> tuple[Any, Any]:
    """The point and the normal of the pair of elements that meets first."""
    xp, meshes = backend.xp, query.meshes
    if time == 0 and len(meshes) > 1 and not len(query.groups):
        gap = distance(meshes[0].at_start, meshes[1].at_start, workers=workers)
        return (gap.point_a + gap.point_b) / 2, gap.normal
    # The motion is cut off just after that time, so that few pairs meet in it.
    start, end = (xp.vstack([getattr(x, name) for x in meshes]) for name in ("start", "end"))
    travel = float(abs(end - start).max())
    cut = min(time + (4 * tolerance / travel + 2.0**-40 if time and travel else 0.0), 1.0)
    for until in (cut, 1.0):
        shortened = [x._replace(end=x.start + until * (x.end - x.start)) for x in meshes]
        counter = PairCounter(DEFAULT_MAX_PAIRS)
        found = backend.impacts(query._replace(meshes=shortened), tolerance, counter, workers)
        if len(found) and (time or not found.time.min()):
            k = int(found.time.argmin())
            corners, weights = (start + time * (end - start))[found.vertices[k]], found.weights[k]
            vector = weights @ corners
            size = math.hypot(*vector.tolist())
            normal, ends = vector / size if size else vector, found.vertices[k].tolist()
            excess = _radius(meshes, ends[0]) - _radius(meshes, ends[3])
            return (abs(weights) @ corners + excess * normal) / 2, normal
    gap = distance(meshes[0].at_start, meshes[-1].at_start, workers=workers)
    return gap.point_a, gap.normal
