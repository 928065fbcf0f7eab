"""The rays of one call: how each is read, cast among a scene's bodies, and written down."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.rays import Ray, ray_along
from carom.geometry.transforms import ALLOWANCE
from carom.geometry.vectors import ZERO, dot, point_at, put
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH
from carom.search.bodies.walk import PROBE_ENTRIES, begin_walk, next_on_path, tree_of_box
from carom.search.frontier import Entries
from carom.search.probes.descent import UNANSWERED, Probe, offer
from carom.search.probes.ray_body import cast_alone, hit_normal
from carom.search.probes.ray_probe import RAY_PROBE
from carom.shapes.bodies import Bodies, body_at
from carom.shapes.body_pairs import first_instance, for_row
from carom.shapes.ground.details import reported_face
from carom.shapes.store.body_tree import NODE_NUMBERS, BodyTree, box_between

# A hit in a scene is labelled by its body, and in these low bits by its face.
_FACE_BITS = 32
_FACE_MASK = (1 << _FACE_BITS) - 1
# The search goes a few ulps past the limit, so that only the reported distance is compared with it.
_PAST_LIMIT = 1.0 + 2.0**-50


class Casts(NamedTuple):
    origins: Float64Array
    directions: Float64Array
    limits: Float64Array  # one for all rays, or one per ray
    distance: Float64Array
    face: Int64Array
    normal: Float64Array
    body: Int64Array


@inline
def _speed(ray: Ray) -> float:
    return math.sqrt(dot(ray.direction, ray.direction))


@inline
def ray_and_limit(casts: Casts, row: int) -> tuple[Ray, float]:
    ray = ray_along(point_at(casts.origins, row), point_at(casts.directions, row))
    return ray, for_row(casts.limits, row) / _speed(ray) * _PAST_LIMIT


@helper
def record_hit(bodies: Bodies, ray: Ray, probe: Probe, casts: Casts, row: int) -> tuple[int, int]:
    """Write down what a row's ray has met. Returns the body's row or -1, and the cost."""
    struck, face, cost = probe.label >> _FACE_BITS, probe.label & _FACE_MASK, 0
    distance, normal = probe.best * _speed(ray), ZERO
    if probe.label == UNANSWERED or distance > for_row(casts.limits, row):
        distance, struck, face = np.inf, -1, -1
    else:
        body = body_at(bodies, first_instance(bodies, row) + struck)
        normal, cost = hit_normal(body, ray, probe.best, face), len(body.boundary)
        face = reported_face(body, face)
    casts.distance[row], casts.face[row] = distance, face
    put(casts.normal[row], normal)
    return struck, cost


@inline
def cast_among(bodies: Bodies, tree: BodyTree, casts: Casts, row: int) -> tuple[int, int]:
    """Cast a row's ray and `record_hit`. The tree is that of the row; one body needs none."""
    stack = Entries(local_array(PROBE_ENTRIES, np.float64), local_array(PROBE_ENTRIES, np.int64))
    bounds, children = local_array(NODE_NUMBERS, np.float64), local_array(WIDTH, np.int32)
    hit = local_array(1, RAY_PROBE)[0]
    (ray, hit.best), hit.label = ray_and_limit(casts, row), UNANSWERED
    source = tree_of_box(box_between(ray.origin, ray.origin), bounds, children)
    depth, struck, visits = begin_walk(stack, 0), int64(0), int64(0)
    while depth:
        if len(bodies.shapes) <= 1:
            struck, depth = len(bodies.shapes) - 1, 0
        else:
            # A time is right to 2^-30, and the search must not pass over a body that ties.
            cutoff = hit.best * ALLOWANCE * ALLOWANCE
            _, struck, _, depth = next_on_path(source, ray.direction, tree, cutoff, stack, depth)
        if struck >= 0 and bodies.shapes[struck].face_count:
            body = body_at(bodies, first_instance(bodies, row) + struck)
            time, face, cost = cast_alone(body, ray, hit.best)
            visits += cost
            if face != UNANSWERED:
                offer(hit, time, struck << _FACE_BITS | face)
    struck, cost = record_hit(bodies, ray, hit, casts, row)
    return struck, visits + cost
