"""The method `tree` on a device: traverse two LBVHs together, always opening the larger box."""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.transforms import ALLOWANCE, gain, posed
from carom.geometry.vectors import dot, greater, max_norm, norm, point_at, subtract, sum_norm
from carom.gpu.atomics import lower_to
from carom.gpu.boxes import Aabb, box_at
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frames import RelativePose, axis_gaps, line_gap, relative_pose
from carom.gpu.frontier import (
    NOTES,
    STACK,
    Frontier,
    Traversal,
    count_tests,
    entry_of,
    hand_on,
    note,
)
from carom.gpu.lbvh import BOX_NUMBER, CHILD, LEAF
from carom.results.stats import Stats
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import from_bits, int64, local_array
from carom.search.device_search import DeviceSearch
from carom.shapes.bodies import Bodies
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW
from carom.shapes.device.bodies import DeviceBody, device_body

# In pairs of slots opened. A round lasts as long as its slowest thread.
_BUDGET = 256
_NARROW_BUDGET = 48  # breadth first, so that what is left over fits the ring


class Goal(NamedTuple):
    hits: Int32Array  # nonzero for a row that needs no more
    cutoffs: Int64Array  # per row, the bits of the largest distance of interest; empty for 0
    least_only: bool  # whether any two points that are found may lower the cutoff
    one_is_enough: bool  # whether finds are to be tested soon


def search_lbvhs(search: DeviceSearch) -> None:
    device, none = search.device, search.device.xp.empty(0, np.int64)
    goal = Goal(search.hits, none, False, not search.listing)
    traversal = near_faces(device, search.a.bodies, search.b.bodies, search.body_pairs, goal)
    for candidates in traversal:
        search.propose(candidates)
    search.count(Stats(traversal.volume_tests, 0))


def near_faces(
    device: Device, a: Bodies, b: Bodies, body_pairs: DeviceArray, goal: Goal
) -> Traversal:
    """A traversal that finds (body pair, face of a << 32 | face of b) within the goal's cutoffs."""
    return Traversal(device, _traverse, len(body_pairs), a, b, body_pairs, goal)


@inline
def _compare(
    b_in_a: RelativePose, a_in_b: RelativePose, box_a: Aabb, box_b: Aabb, cutoff: float
) -> tuple[bool, float]:
    """Whether two boxes may be within the cutoff, and a number that is lower for likelier pairs."""
    gaps, offset = axis_gaps(b_in_a, box_a, box_b)
    other_gaps, _ = axis_gaps(a_in_b, box_b, box_a)
    if cutoff == 0.0:
        return max_norm(gaps) + max_norm(other_gaps) == 0.0, dot(offset, offset)
    along = line_gap(b_in_a, box_a, box_b, offset)
    bound = greater(greater(along, norm(gaps)) * b_in_a.stretch, norm(other_gaps) * a_in_b.stretch)
    return not bound > cutoff * ALLOWANCE, along


@inline
def _some_distance(a: DeviceBody, slot_a: int, b: DeviceBody, slot_b: int) -> float:
    """An upper bound on the gap of two slots: the distance between a vertex under each."""
    first = point_at(a.vertices, a.faces[a.tree.links[slot_a, BOX_NUMBER], 0])
    second = point_at(b.vertices, b.faces[b.tree.links[slot_b, BOX_NUMBER], 0])
    return norm(subtract(posed(a.pose, first), posed(b.pose, second)))


@inline
def _size(body: DeviceBody, box: Aabb) -> float:
    return sum_norm(subtract(box[1], box[0])) * gain(body.pose.linear)


@per_thread
def _traverse(
    thread: int,
    frontier: Frontier,
    first: Bodies,
    second: Bodies,
    body_pairs: Int64Array,
    goal: Goal,
) -> None:
    """Traverse from one key, a slot of each LBVH. A root that is a leaf is its own only child."""
    number, key = entry_of(frontier, thread)
    row = body_pairs[number, ROW]
    a = device_body(first, body_pairs[number, INSTANCE_A])
    b = device_body(second, body_pairs[number, INSTANCE_B])
    if goal.hits[row] or len(a.faces) == 0 or len(b.faces) == 0:
        return
    b_in_a = relative_pose(a.pose, 1.0 / a.scale, b.pose, 1.0 / b.scale)
    a_in_b = relative_pose(b.pose, 1.0 / b.scale, a.pose, 1.0 / a.scale)
    ring, notes = local_array(STACK, np.int64), local_array(NOTES, np.int64)
    ring[0], head, tail, count, steps = key, 0, 1, 0, 0
    budget = _NARROW_BUDGET if frontier.narrow else _BUDGET
    most = NOTES - 1 if goal.one_is_enough else NOTES + 1
    while 0 < tail - head < STACK and steps < budget and count < most:
        head, tail = (head + 1, tail) if frontier.narrow else (head, tail - 1)
        slot_a, slot_b = key_rows(ring[(head - 1 if frontier.narrow else tail) & (STACK - 1)])
        cutoff, steps = from_bits(goal.cutoffs[row]) if len(goal.cutoffs) else 0.0, steps + 1
        if goal.least_only:
            lower_to(goal.cutoffs, row, _some_distance(a, slot_a, b, slot_b))
        child_a, child_b = int64(a.tree.links[slot_a, CHILD]), int64(b.tree.links[slot_b, CHILD])
        larger = _size(a, box_at(a.tree.boxes, slot_a)) > _size(b, box_at(b.tree.boxes, slot_b))
        open_a = child_b == LEAF or (child_a != LEAF and larger)
        last_order = math.inf
        for side in range(1 if child_a == LEAF and child_b == LEAF else 2):
            i, j = (child_a + side, slot_b) if open_a else (slot_a, child_b + side)
            box_a, box_b = box_at(a.tree.boxes, i), box_at(b.tree.boxes, j)
            near, order = _compare(b_in_a, a_in_b, box_a, box_b, cutoff)
            if near and a.tree.links[i, CHILD] == LEAF and b.tree.links[j, CHILD] == LEAF:
                faces = int64(a.tree.links[i, BOX_NUMBER]) << 32 | b.tree.links[j, BOX_NUMBER]
                count = note(frontier, number, notes, count, faces)
            elif near:
                _push(ring, tail, i << 32 | j, order > last_order)
                tail, last_order = tail + 1, order
    hand_on(frontier, number, ring, range(head, tail), notes, count)
    count_tests(frontier, thread, 2 * steps)


@inline
def _push(ring: Int64Array, tail: int, key: int, under_top: bool) -> None:
    top, below = tail & (STACK - 1), (tail - 1) & (STACK - 1)
    ring[top] = ring[below] if under_top else key
    if under_top:
        ring[below] = key
