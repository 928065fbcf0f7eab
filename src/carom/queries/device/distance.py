"""How far apart meshes and scenes on a device are, and where."""

import math
from typing import Any

import numpy as np

from carom.geometry.overlap import shared_segment
from carom.geometry.triangle_gap import gap_doubt, triangle_gap
from carom.geometry.vectors import put
from carom.gpu.atomics import lower_to
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.front import KEY, TASK
from carom.gpu.gather import Kept, compact, joined, keep, sorted_rows
from carom.gpu.inputs import reach_of
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B, ROW
from carom.methods.device_search import faces_of
from carom.methods.linear_walk import Goal, near_faces, search_linear_trees
from carom.queries.device.body_tasks import body_tasks
from carom.queries.device.collide import mark_sharing
from carom.queries.device.inside import held_point
from carom.queries.device.operands import for_each_row, read_lengths, read_tables
from carom.queries.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import float_bits, from_bits
from carom.shapes.bodies import Bodies, Table
from carom.shapes.device_bodies import device_body

# A claim to be the nearest pair of a row is its task, then these.
_KEY, _BITS, _CLAIM_NUMBERS = 3, 4, 5
_FEW_PAIRS = 4096  # of bodies


def distance_on(device: Device, a: Any, b: Any, max_distance: Any) -> Distance:
    with device.session():
        xp, (first, second, batch) = device.xp, read_tables(a, b)
        limits = read_lengths(device, max_distance, "max_distance", batch, infinite=True)
        rows = 1 if batch is None else batch
        claims = sorted_rows(device, _best_claims(device, first, second, rows, limits))
        distances, points = xp.full(rows, math.inf), xp.full((2, rows, 3), math.nan)
        numbers = xp.full((4, rows), -1, np.int64)
        device.launch(
            _describe, len(claims), first.bodies, second.bodies, claims, distances, points, numbers
        )
        ids = [_ids(device, *side) for side in ((first, numbers[2]), (second, numbers[3]))]
        found = Distance(distances, points[0], points[1], numbers[0], numbers[1], *ids)
        return found if batch is not None else found._only_row()


def _best_claims(
    device: Device, a: Table, b: Table, rows: int, limits: Float64Array
) -> DeviceArray:
    """Those that tie for the least distance in their row, if that is within its limit."""
    xp, hits, claims = device.xp, device.xp.zeros(rows, np.int32), []
    for tasks in body_tasks(device, a, b, rows, 0.0):
        shared = joined(device, mark_sharing(device, search_linear_trees, a, b, tasks, hits), 2)
        zeros = xp.zeros((len(shared), 1), np.int64)
        claims.append(xp.hstack([tasks[shared[:, TASK]], shared[:, KEY:], zeros]))
    longest = for_each_row(device, limits, rows)
    least = longest.copy().view(np.int64)
    goal = Goal(hits, least.copy(), True, False)
    for margin in _margins(device, a, b, float(limits.max(initial=0))):
        for tasks in body_tasks(device, a, b, rows, margin):
            for found in near_faces(device, a.bodies, b.bodies, tasks, goal):
                arguments = a.bodies, b.bodies, tasks, found, longest, goal.cutoffs, least
                claims.append(compact(device, _measure, len(found), _CLAIM_NUMBERS, *arguments))
        if ((hits != 0) | (least.view(np.float64) <= margin)).all():
            break
    every = joined(device, claims, _CLAIM_NUMBERS)
    return every[every[:, _BITS] <= least[every[:, ROW]]]


def _margins(device: Device, a: Table, b: Table, limit: float) -> list[float]:
    """Ever wider, so that of many bodies only those near each other are paired if any are."""
    if len(a.bodies.shapes) * len(b.bodies.shapes) <= _FEW_PAIRS:
        return [limit]
    reach = max(reach_of(device, table.bodies.poses) for table in (a, b))
    return [*(reach / 8**k for k in range(5, -1, -1) if reach / 8**k < limit), limit]


def _ids(device: Device, table: Table, bodies: DeviceArray) -> DeviceArray:
    if table.ids is None or not len(table.ids):
        return device.xp.full(len(bodies), -1, np.int64)
    return device.xp.where(bodies < 0, -1, table.ids[bodies])


@per_thread
def _measure(
    k: int,
    kept: Kept,
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    found: Int64Array,
    limits: Float64Array,
    cutoffs: Int64Array,
    least: Int64Array,
) -> None:
    task, key = tasks[found[k, TASK]], found[k, KEY]
    p, q = faces_of(a, b, task, key)
    row, distance = task[ROW], triangle_gap(p, q)[0]
    if 0.0 < limits[row] < distance <= limits[row] + gap_doubt(p, q):
        distance = limits[row]
    if distance <= from_bits(least[row]):
        lower_to(least, row, distance)
        lower_to(cutoffs, row, distance)
        keep(kept, (row, task[PLACEMENT_A], task[PLACEMENT_B], key, float_bits(distance)))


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
    """The first claim of a row wins."""
    claim = claims[k]
    row, key, distance = claim[ROW], claim[_KEY], from_bits(claim[_BITS])
    if k and claims[k - 1, ROW] == row:
        return
    if key < 0:
        first, second = device_body(a, claim[PLACEMENT_A]), device_body(b, claim[PLACEMENT_B])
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
    numbers[2, row] = claim[PLACEMENT_A] % len(a.shapes)
    numbers[3, row] = claim[PLACEMENT_B] % len(b.shapes)
