"""The time of impact of shapes in rigid motion on a device, with a group for each body pair."""

import math

import numpy as np

from carom.backends.arguments import Criterion, MovingBodies, RigidQuery, Wanted
from carom.backends.cpu.ccd import rigid as on_cpu
from carom.backends.cuda.bodies.broad_phase import OF_ROW, Reach, near_body_pairs
from carom.backends.cuda.bodies.claims import (
    Claims,
    award,
    blank_best,
    claim,
    least_claimed,
    open_claims,
)
from carom.backends.cuda.bodies.collide import collides
from carom.backends.cuda.bodies.distance import measure_with_depths
from carom.backends.cuda.on_host import ask_host
from carom.geometry.ccd.advancement import clearance
from carom.gpu.device import Device, DeviceArray, per_group
from carom.gpu.workspace import Listing, listed
from carom.methods.tree import Tree
from carom.results.impact import Impact
from carom.runtime.arrays import Float64Array
from carom.search.motion.body_paths import twist_of
from carom.search.motion.contact import LATEST, Terms, first_contact_of
from carom.search.nearest import have_a_gap, nearest_bodies
from carom.shapes.bodies import Bodies, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, for_row, rows_of
from carom.shapes.device.tables import lengths_on


def rigid_impact(device: Device, query: RigidQuery, workers: int | None) -> Impact:
    a, b, rows, min_distances, tolerance, wanted = query
    if min_distances.min(initial=0) < 0:
        return ask_host(device, on_cpu.rigid_impact, query, workers)
    xp, other, gaps = device.xp, a if b is None else b, lengths_on(device, min_distances)
    # The path ends on a true rotation, which a float32 end pose misses by a little.
    criterion = Criterion(Tree(), min_distances if min_distances.any() else None)
    at_end = collides(device, a.end, b and b.end, rows, criterion, workers)
    any_time, best = wanted is Wanted.ANY_TIME, blank_best(device, rows)
    options = math.nan if tolerance is None else tolerance, math.inf, any_time
    terms, twists = (
        Terms(0.0, *options, wanted is Wanted.CONTACT, 1.0),
        (_twists(device, a), _twists(device, other)),
    )
    reach = Reach(OF_ROW, 2.0 * gaps, at_end if any_time else at_end[:0], xp.empty(0, np.int64))
    for work, pairs in near_body_pairs(device, a.start, b and b.start, rows, reach, twists):
        claims, sides = open_claims(work, rows), (a.start.bodies, other.start.bodies, *twists)
        device.launch(_claim_time, len(pairs.rows), *sides, gaps, terms, pairs, claims)
        award(work, claims, a.start, other.start, best)
    (point_a, point_b, normal), late = best.vectors, at_end & (best.measures > 1)
    times = xp.where(late, LATEST, best.measures)
    found = Impact(
        times, point_a + (point_b - point_a) / 2, normal, best.numbers[2], best.numbers[3]
    )
    if wanted is Wanted.CONTACT and len(chosen := xp.flatnonzero(late)):
        ends = rows_of(a.end, chosen), b and rows_of(b.end, chosen)
        gap = measure_with_depths(
            device, *ends, len(chosen), np.full(1, math.inf), True, False, workers
        )
        found.point[chosen], found.normal[chosen] = (gap.point_a + gap.point_b) / 2, gap.normal
        found.body_a[chosen], found.body_b[chosen] = gap.body_a, gap.body_b
    return found


def _twists(device: Device, side: MovingBodies) -> DeviceArray:
    return device.xp.asarray(side.twists)


@per_group
def _claim_time(
    k: int,
    first: Bodies,
    second: Bodies,
    twists_a: Float64Array,
    twists_b: Float64Array,
    min_distances: Float64Array,
    terms: Terms,
    pairs: Listing,
    claims: Claims,
) -> None:
    """Each pair is followed to the end, so that its time does not depend on which came first."""
    if k >= listed(pairs):
        return
    pair = pairs.rows[k]
    a, b = body_at(first, pair[INSTANCE_A]), body_at(second, pair[INSTANCE_B])
    if have_a_gap(a, b) and not (terms.any_time and least_claimed(claims, pair[ROW]) <= 1.0):
        motion_a = twist_of(first, twists_a, pair[INSTANCE_A])
        motion_b = twist_of(second, twists_b, pair[INSTANCE_B])
        _, tolerance, most_tolerance, any_time, is_described, end = terms
        own = Terms(
            for_row(min_distances, pair[ROW]),
            tolerance,
            most_tolerance,
            any_time,
            is_described,
            end,
        )
        found = first_contact_of(nearest_bodies, clearance, a, motion_a, b, motion_b, own)
        if found.distance < math.inf:
            claim(claims, pair, found)
