"""The nearest points of body pairs, by the CPU's traversal and its test of containment."""

import math
from typing import NamedTuple

import numpy as np

from carom.backends.cuda.bodies.claims import Claims, claim, least_claimed
from carom.geometry.convex.kinds import MESH
from carom.geometry.vectors import lesser
from carom.gpu.device import per_group
from carom.gpu.rounds import NO_JOB, Round, budget_in, hand_on, next_entry, rounds
from carom.gpu.workspace import Listing, Workspace, append, listed
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import local_array
from carom.runtime.simd.lanes import is_first_lane, uniform
from carom.search.frontier import STACK_ENTRIES, Entries
from carom.search.nearest import (
    Nearest,
    held_point,
    nearest_elements,
    on_shaft,
    resume_nearest,
    with_reported_faces,
)
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW, for_row
from carom.shapes.device.tables import has_compounds
from carom.shapes.ground.shaft import SHAFT_NUMBERS, nears_shaft, with_shaft


class Goal(NamedTuple):
    limits: Float64Array  # the widest gap that counts: one in all, or one per answer
    hits: BoolArray  # per answer, whether it is settled
    claims: Claims  # if that takes none, any two points within the limit settle an answer


def search_gaps(
    work: Workspace, a: Table, b: Table, pairs: Listing, goal: Goal, meshes: bool = True
) -> None:
    """Without `meshes`, the pairs of two meshes are left out."""
    for groups, turn in rounds(work, "gaps", pairs, has_compounds(a) or has_compounds(b)):
        work.device.launch(_search, groups, turn, a.bodies, b.bodies, pairs.rows, goal, meshes)


def search_contained(
    work: Workspace,
    a: Table,
    b: Table,
    pairs: Listing,
    goal: Goal,
    hit_pairs: Listing | None = None,
) -> None:
    """Settle the answers where one body holds the other. Their surfaces must have been tested.

    Then list the key of both instances of each body pair whose answer is settled, if asked to.
    """
    hit_pairs = Listing(pairs.rows[:0], work.counter("nothing")) if hit_pairs is None else hit_pairs
    work.device.launch(_contain, len(pairs.rows), a.bodies, b.bodies, pairs, goal, hit_pairs)


@inline
def _note(goal: Goal, pair: Int64Array, found: Nearest, enough: float) -> None:
    if found.distance < math.inf:
        claim(goal.claims, pair, found)
    if found.distance <= enough:
        goal.hits[pair[ROW]] = True


@per_group
def _search(
    _: int,
    turn: Round,
    first: Bodies,
    second: Bodies,
    body_pairs: Int64Array,
    goal: Goal,
    meshes: bool,
) -> None:
    """A key is a slot of each BVH. The group that starts a pair searches all of its shaft too."""
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    no_heap = Entries(stack.keys[:0], stack.slots[:0])
    room, (number, key) = local_array(SHAFT_NUMBERS, np.float64), next_entry(turn)
    while number != NO_JOB:
        pair = body_pairs[number]
        a, b = body_at(first, pair[INSTANCE_A]), body_at(second, pair[INSTANCE_B])
        widest = for_row(goal.limits, pair[ROW])
        enough = 0.0 if len(goal.claims.least) else widest
        for is_shaft in range(1 + (turn.is_first and nears_shaft(a, b, widest))):
            one, other = with_shaft(a, b, room) if is_shaft else (a, b)
            stack.keys[0], stack.slots[0] = -math.inf, key
            depth = 1 if meshes or a.kind != MESH or b.kind != MESH else 0
            while depth and not uniform(goal.hits[pair[ROW]]):
                limit = lesser(widest, least_claimed(goal.claims, pair[ROW]))
                budget = budget_in(turn)
                found, depth = resume_nearest(
                    nearest_elements, one, other, enough, limit, True, stack, depth, no_heap, budget
                )
                found = with_reported_faces(on_shaft(found, a) if is_shaft else found, a, b)
                _note(goal, pair, found, enough)
                if found.distance <= enough or (
                    depth and not is_shaft and hand_on(turn, number, stack.slots[:depth])
                ):
                    depth = 0
        number, key = next_entry(turn)


@per_group
def _contain(
    k: int, first: Bodies, second: Bodies, pairs: Listing, goal: Goal, hit_pairs: Listing
) -> None:
    if k >= listed(pairs):
        return
    pair = pairs.rows[k]
    is_hit = uniform(goal.hits[pair[ROW]])
    if not is_hit:
        found = held_point(body_at(first, pair[INSTANCE_A]), body_at(second, pair[INSTANCE_B]))
        _note(goal, pair, found, 0.0)
        is_hit = found.distance == 0.0
    if is_hit and len(hit_pairs.rows) and is_first_lane():
        append(hit_pairs, (pair[INSTANCE_A] << 32 | pair[INSTANCE_B],))
