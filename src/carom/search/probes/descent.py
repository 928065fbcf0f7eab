"""For each of a group of probes, the element of a BVH with the least measure.

A probe is a point or a ray, and its measure is a distance or a time. It opens its most promising
child first, so each of its steps waits for the last, and for memory. The probes of a group take
their steps in turn, with no branch that depends on one of them, and so their waits overlap.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from carom.bvh.build import MAX_DEPTH
from carom.bvh.volumes import Bvh, prefetch_node, slot_child, used_lanes, with_known_shapes
from carom.geometry.vectors import lesser
from carom.runtime.arrays import Array
from carom.runtime.compile.jit import inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import float32, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Lanes, bits, lane, least, load, store, where
from carom.search.frontier import Entries, entry, push_in_order

GROUP = 64  # the most probes that descend together
UNANSWERED = 2**63 - 1
NEVER = float32(np.inf)  # the key of a child that need not be opened

# What the record of every kind of probe begins with.
PROBE_FIELDS = [
    ("best", np.float64),  # the least measure so far, and at first the limit
    ("label", np.int64),  # of the element with that measure, and at first UNANSWERED
    ("instance", np.int64),  # set by the caller, to find the pose by
    ("target", np.int64),  # the node to open next, or ~element
    ("level", np.int64),  # the top of its stack: depth * GROUP + its own number
    ("cutoff", np.float32),
]
Probe = Any

_LARGEST_KEY = 2.0**127
# Adding row k makes key k NEVER. A blend would become a masked store, which AMD runs slowly.
_CROSSING_OUT = np.diag(np.full(WIDTH, NEVER))
_LOOK_AHEAD = 6  # nodes on their way from memory; more would only queue
_VISITS_PER_CHECKPOINT = 1 << 17  # a probe may have to measure every element
_STACK_NODES = MAX_DEPTH * GROUP
_LONE_ENTRIES = MAX_DEPTH * WIDTH
_STACK_KEYS = _STACK_NODES * WIDTH


@inline
def offer(probe: Probe, value: float, label: int) -> None:
    """Keep a measure if it is the probe's best. The lower label wins a tie, whatever the BVH."""
    wins = (value < probe.best) | ((value == probe.best) & (label < probe.label))
    probe.label = label if wins else probe.label
    probe.best = lesser(value, probe.best)


@inline
def descend(
    tree: Bvh,
    probes: Array,
    keys_of: Callable[[Bvh, int, Probe], Lanes],
    cutoff_of: Callable[[Probe], float],
    subject: Any,
    fetch: Callable[[Any, Probe], None],
    measure: Callable[[Any, Array, Array], int],
) -> int:
    """Offer each probe the measures that can beat its best, and count the visits.

    A child whose key is above `cutoff_of(probe)` holds no element that is as good as the best.
    `measure` offers each listed probe the element `~probe.target` and returns the cost, and `fetch`
    starts loading what it will read. The tree must have elements.
    """
    tree = with_known_shapes(tree)
    nodes, keys = local_array(_STACK_NODES, np.int32), local_array(_STACK_KEYS, np.float32)
    active, opening = local_array(GROUP, np.int32), local_array(GROUP, np.int32)
    measuring = local_array(GROUP, np.int32)
    for k in range(len(probes)):
        probe, active[k], opening[k] = probes[k], k, k
        probe.target, probe.level = slot_child(tree, 0), k
        probe.cutoff = lesser(cutoff_of(probe), _LARGEST_KEY)
    actives, openings, measurings, visits = len(probes), len(probes), 0, 0
    due = _VISITS_PER_CHECKPOINT
    while actives + measurings:
        if visits >= due:
            allow_interrupt()
            due = visits + _VISITS_PER_CHECKPOINT
        for k in range(openings):
            prefetch_node(tree, probes[opening[lesser(k + _LOOK_AHEAD, openings - 1)]].target)
            probe = probes[opening[k]]
            node, level = probe.target, probe.level
            nodes[level], found = node, keys_of(tree, node, probe)
            store(keys, level * WIDTH, where(used_lanes(tree, node), found, NEVER))
        visits += measure(subject, probes, measuring[:measurings])
        for number in measuring[:measurings]:
            probes[number].cutoff = lesser(cutoff_of(probes[number]), _LARGEST_KEY)
        for k in range(actives):
            _choose_target(tree, nodes, keys, probes[active[k]])
        visits, previous = visits + openings, actives
        actives = openings = measurings = 0
        for k in range(previous):
            number = active[k]
            probe = probes[number]
            level, target = probe.level, probe.target
            active[actives] = opening[openings] = measuring[measurings] = number
            actives += level >= 0
            openings += target > 0
            measurings += target < 0
        for k in range(lesser(openings, _LOOK_AHEAD)):
            prefetch_node(tree, probes[opening[k]].target)
        for k in range(measurings):
            fetch(subject, probes[measuring[k]])
    return visits


@inline
def _choose_target(tree: Bvh, nodes: Array, keys: Array, probe: Probe) -> None:
    """Take the least key off the top of a probe's stack. The target is 0 if it is cut off."""
    level = probe.level
    pending = load(keys, level * WIDTH)
    hopeful, first = bits(pending <= probe.cutoff), lowest_bit(bits(pending == least(pending)))
    store(keys, level * WIDTH, pending + load(_CROSSING_OUT, first * WIDTH))
    target = int64(tree.children[nodes[level], first]) * (hopeful != 0)
    exhausted = hopeful & (hopeful - 1) == 0
    probe.target, probe.level = target, level + GROUP * (int64(target > 0) - int64(exhausted))


@inline
def descend_alone(
    tree: Bvh,
    probe: Probe,
    keys_of: Callable[[Bvh, int, Probe], Lanes],
    cutoff_of: Callable[[Probe], float],
    subject: Any,
    measure: Callable[[Any, Probe, int], None],
) -> int:
    """`descend` for one probe. `measure` offers it the element with the given number."""
    stack = Entries(local_array(_LONE_ENTRIES, np.float64), local_array(_LONE_ENTRIES, np.int64))
    depth, visits = push_in_order(stack, 0, 0, 0.0, 0, 0), 0
    while depth:
        depth = first = depth - 1
        (key, _, slot), cutoff = entry(stack, depth), lesser(cutoff_of(probe), _LARGEST_KEY)
        if key > cutoff:
            continue
        child, visits = int64(slot_child(tree, slot)), visits + 1
        if visits % _VISITS_PER_CHECKPOINT == 0:
            allow_interrupt()
        if child < 0:
            measure(subject, probe, ~child)
            continue
        keys = keys_of(tree, child, probe)
        rest = bits((keys <= cutoff) & used_lanes(tree, child))
        while rest:
            k, rest = lowest_bit(rest), rest & (rest - 1)
            depth = push_in_order(stack, first, depth, lane(keys, k), 0, child * WIDTH + k)
    return visits
