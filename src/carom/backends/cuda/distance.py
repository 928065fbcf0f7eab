"""How far apart meshes and scenes on a device are, and where."""

import math

import numpy as np

from carom.backends.cuda.broad_phase import near_body_pairs
from carom.backends.cuda.collide import mark_sharing
from carom.backends.cuda.containment import held_point
from carom.backends.cuda.lbvh_traversal import Goal, near_faces, search_lbvhs
from carom.geometry.intersection_segment import shared_segment
from carom.geometry.triangle_gap import gap_error_bound, triangle_gap
from carom.geometry.vectors import put
from carom.gpu.atomics import lower_to
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import KeptRows, compact, concatenated, keep, sorted_rows
from carom.gpu.inputs import extent_of, for_each_row
from carom.results.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import float_bits, from_bits
from carom.search.device_search import faces_of
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW
from carom.shapes.device.bodies import device_body

# A claim to be the nearest pair of a row is its body pair, its faces' key and its distance's bits.
_KEY, _BITS, _CLAIM_NUMBERS = 3, 4, 5
_FEW_PAIRS = 4096  # body pairs


def measure(
    device: Device, a: Table, b: Table | None, rows: int, limits: Float64Array, workers: int | None
) -> Distance:
    xp, claims = device.xp, sorted_rows(device, _best_claims(device, a, b, rows, limits))
    b = a if b is None else b
    distances, points = xp.full(rows, math.inf), xp.full((2, rows, 3), math.nan)
    numbers = xp.full((4, rows), -1, np.int64)
    device.launch(_describe, len(claims), a.bodies, b.bodies, claims, distances, points, numbers)
    ids = _ids(device, a, numbers[2]), _ids(device, b, numbers[3])
    return Distance(distances, points[0], points[1], numbers[0], numbers[1], *ids)


def _best_claims(
    device: Device, a: Table, b: Table | None, rows: int, limits: Float64Array
) -> DeviceArray:
    """The claims that tie for the least distance in their row, if that is within its limit."""
    xp, hits, claims = device.xp, device.xp.zeros(rows, np.int32), []
    other, b = b, a if b is None else b
    for body_pairs in near_body_pairs(device, a, other, rows, 0.0):
        shared = concatenated(device, mark_sharing(device, search_lbvhs, a, b, body_pairs, hits), 2)
        zeros = xp.zeros((len(shared), 1), np.int64)
        claims.append(xp.hstack([body_pairs[shared[:, BODY_PAIR]], shared[:, KEY:], zeros]))
    longest = for_each_row(device, limits, rows)
    least = longest.copy().view(np.int64)
    goal = Goal(hits, least.copy(), True, False)
    for margin in _margins(device, a, b, float(limits.max(initial=0))):
        for body_pairs in near_body_pairs(device, a, other, rows, margin):
            for found in near_faces(device, a.bodies, b.bodies, body_pairs, goal):
                arguments = a.bodies, b.bodies, body_pairs, found, longest, goal.cutoffs, least
                claims.append(compact(device, _measure, len(found), _CLAIM_NUMBERS, *arguments))
        if ((hits != 0) | (least.view(np.float64) <= margin)).all():
            break
    every = concatenated(device, claims, _CLAIM_NUMBERS)
    return every[every[:, _BITS] <= least[every[:, ROW]]]


def _margins(device: Device, a: Table, b: Table, limit: float) -> list[float]:
    """Ever wider margins to try, so that distant bodies are paired only if none are near."""
    if len(a.bodies.shapes) * len(b.bodies.shapes) <= _FEW_PAIRS:
        return [limit]
    extent = max(extent_of(device, table.bodies.poses) for table in (a, b))
    return [*(extent / 8**k for k in range(5, -1, -1) if extent / 8**k < limit), limit]


def _ids(device: Device, table: Table, bodies: DeviceArray) -> DeviceArray:
    if table.ids is None or not len(table.ids):
        return device.xp.full(len(bodies), -1, np.int64)
    return device.xp.where(bodies < 0, -1, table.ids[bodies])


@per_thread
def _measure(
    k: int,
    kept: KeptRows,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    found: Int64Array,
    limits: Float64Array,
    cutoffs: Int64Array,
    least: Int64Array,
) -> None:
    body_pair, key = body_pairs[found[k, BODY_PAIR]], found[k, KEY]
    p, q = faces_of(a, b, body_pair, key)
    row, distance = body_pair[ROW], triangle_gap(p, q)[0]
    if 0.0 < limits[row] < distance <= limits[row] + gap_error_bound(p, q):
        distance = limits[row]
    if distance <= from_bits(least[row]):
        lower_to(least, row, distance)
        lower_to(cutoffs, row, distance)
        keep(kept, (row, body_pair[INSTANCE_A], body_pair[INSTANCE_B], key, float_bits(distance)))


@per_thread
def _describe(
    k: int,
    a: Bodies,
    b: Bodies,
    claims: Int64Array,
    distances: Float64Array,
    points: Float64Array,
    numbers: Int64Array,
) -> None:
    """Write the result of one row from its first claim. The claims are sorted."""
    claim = claims[k]
    row, key, distance = claim[ROW], claim[_KEY], from_bits(claim[_BITS])
    if k and claims[k - 1, ROW] == row:
        return
    if key < 0:
        first, second = device_body(a, claim[INSTANCE_A]), device_body(b, claim[INSTANCE_B])
        point_a = point_b = held_point(first, second, key)
    else:
        numbers[0, row], numbers[1, row] = key_rows(key)
        p, q = faces_of(a, b, claim, key)
        if distance > 0.0:
            _, point_a, point_b = triangle_gap(p, q)
        else:
            point_a = point_b = shared_segment(p, q)[0]
    distances[row] = distance
    put(points[0, row], point_a)
    put(points[1, row], point_b)
    numbers[2, row] = claim[INSTANCE_A] % len(a.shapes)
    numbers[3, row] = claim[INSTANCE_B] % len(b.shapes)
