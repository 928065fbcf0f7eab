"""Choose the best of what many groups find for each answer, such as the nearest two points.

A group that finds something as good as any so far lists it as a claim. Later launches pick one
claim per answer, and copy it out.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import Point, put
from carom.gpu.atomics import atomic_min, compare_and_swap
from carom.gpu.device import Device, per_thread
from carom.gpu.workspace import Listing, Workspace, append
from carom.results.distance import Distance
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float_bits, from_bits
from carom.runtime.simd.lanes import is_first_lane, uniform
from carom.search.nearest import Nearest
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

# A claim is its answer, its measure, both instances and both faces, and the bits of three vectors.
_ANSWER, _MEASURE, _INSTANCES, _FACES, _VECTORS, _CLAIM_NUMBERS = 0, 1, 2, 4, 6, 15
_CLAIMS, _CLAIMS_PER_ANSWER, _LEAST_ROOM = "claims", 2, 1 << 12
_NOTHING_YET, _UNCLAIMED = int(np.float64(math.inf).view(np.int64)), -1


class Claims(NamedTuple):
    least: Int64Array  # per answer, the least measure so far, as `_ordered` bits
    listing: Listing


class Best(NamedTuple):
    """The winning claims. The measure is a distance or a time."""

    measures: Float64Array
    vectors: Float64Array  # (3, answers, 3): both points and the normal
    numbers: Int64Array  # (4, answers): both faces and both ids


def blank_best(device: Device, answers: int) -> Best:
    xp = device.xp
    best = Best(xp.empty(answers), xp.empty((3, answers, 3)), xp.empty((4, answers), np.int64))
    device.launch(_clear, answers, best)
    return best


def as_distance(best: Best) -> Distance:
    (point_a, point_b, normal), (face_a, face_b, body_a, body_b) = best.vectors, best.numbers
    return Distance(best.measures, point_a, point_b, face_a, face_b, body_a, body_b, normal)


def open_claims(work: Workspace, answers: int) -> Claims:
    """With no answers, nothing is claimed."""
    least = work.array("least", (answers,), np.int64)
    if answers:
        least.fill(_NOTHING_YET)
    room = _CLAIMS_PER_ANSWER * answers + _LEAST_ROOM
    return Claims(least, work.listing(_CLAIMS, _CLAIM_NUMBERS, room))


def award(work: Workspace, claims: Claims, a: Table, b: Table, best: Best) -> None:
    """Wait for an attempt. If it fitted, put its claims in `best` where they are no worse."""
    if work.fits() and (count := work.count(_CLAIMS)):
        device, winners = work.device, work.array("winners", claims.least.shape, np.int64)
        winners.fill(_UNCLAIMED)
        device.launch(_choose, count, claims, winners)
        ids = (winners[:0] if table.ids is None else table.ids for table in (a, b))
        device.launch(_copy_out, count, claims.listing, winners, *ids, best)


@inline
def _ordered(bits: int) -> int:
    """Turn a float's bits into an integer that orders as the float does, or back again."""
    return bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)


@inline
def least_claimed(claims: Claims, answer: int) -> float:
    return from_bits(_ordered(uniform(claims.least[answer]))) if len(claims.least) else math.inf


@inline
def _point_bits(point: Point) -> tuple[int, int, int]:
    return float_bits(point[0]), float_bits(point[1]), float_bits(point[2])


@inline
def claim(claims: Claims, body_pair: Int64Array, found: Nearest) -> None:
    """Offer what a group has found for a body pair, with the measure in place of the distance."""
    answer, measure = body_pair[ROW], _ordered(float_bits(found.distance + 0.0))
    if (
        is_first_lane()
        and len(claims.least)
        and measure <= atomic_min(claims.least, answer, measure)
    ):
        instances = body_pair[INSTANCE_A], body_pair[INSTANCE_B]
        vectors = (
            _point_bits(found.point_a) + _point_bits(found.point_b) + _point_bits(found.normal)
        )
        append(
            claims.listing, (answer, measure) + instances + (found.face_a, found.face_b) + vectors
        )


@per_thread
def _clear(answer: int, best: Best) -> None:
    best.measures[answer] = math.inf
    for k in range(3):
        value = 0.0 if k == 2 else math.nan
        put(best.vectors[k, answer], (value, value, value))
    for k in range(4):
        best.numbers[k, answer] = -1


@inline
def _comes_first(rows: Int64Array, k: int, other: int) -> bool:
    for column in range(_INSTANCES, _VECTORS):
        if rows[k, column] != rows[other, column]:
            return rows[k, column] < rows[other, column]
    return False


@per_thread
def _choose(k: int, claims: Claims, winners: Int64Array) -> None:
    """Of claims that tie, that with the lowest bodies and faces wins."""
    rows = claims.listing.rows
    answer, held = rows[k, _ANSWER], _UNCLAIMED + 0
    while rows[k, _MEASURE] == claims.least[answer]:
        seen = compare_and_swap(winners, answer, held, k)
        if seen == held or not _comes_first(rows, k, seen):
            break
        held = seen


@per_thread
def _copy_out(
    k: int, claims: Listing, winners: Int64Array, ids_a: Int64Array, ids_b: Int64Array, best: Best
) -> None:
    row = claims.rows[k]
    answer, measure = row[_ANSWER], from_bits(_ordered(row[_MEASURE]))
    if winners[answer] != k or measure > best.measures[answer]:
        return
    best.measures[answer] = measure
    for place in range(9):
        best.vectors[place // 3, answer, place % 3] = from_bits(row[_VECTORS + place])
    for side, ids in enumerate((ids_a, ids_b)):
        best.numbers[side, answer] = row[_FACES + side]
        best.numbers[2 + side, answer] = ids[row[_INSTANCES + side] % len(ids)] if len(ids) else -1
