"""Find the element of a tree with the least measure, opening the most promising child first."""

from collections.abc import Callable
from typing import Any

import numpy as np

from carom.geometry.vectors import lesser
from carom.runtime.jit import inline
from carom.runtime.lanes import WIDTH, Lanes, bits, least, load, store, where
from carom.runtime.primitives import float32, int64, local_array, lowest_bit
from carom.trees.build import MAX_DEPTH
from carom.trees.volumes import Tree, slot_child, used_lanes, with_known_shapes

NO_LABEL = 2**63 - 1
NEVER = float32(np.inf)  # the key of a child that need not be opened

_LARGEST_KEY = 2.0**127
_STACK_KEYS = MAX_DEPTH * WIDTH
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)

# The least measure, its label, and how many nodes and elements were visited to find it.
Least = tuple[float, int, int]


@inline
def descend(
    tree: Tree,
    probe: Any,
    keys_of: Callable[[Tree, int, Any], Lanes],
    cutoff_of: Callable[[Any, float], float],
    subject: Any,
    measure: Callable[[Any, int, float], Least],
    limit: float,
) -> Least:
    """The least `measure(subject, element, best so far)` up to `limit`, in a tree that has some.

    A child whose key is above `cutoff_of(probe, m)` holds no element that measures `m` or less.
    The lower label wins a tie, so the shape of the tree never shows in the result.
    """
    tree = with_known_shapes(tree)
    nodes, pending = local_array(MAX_DEPTH, np.int64), local_array(_STACK_KEYS, np.float32)
    best, label, visits, depth = limit, NO_LABEL, 1, 0
    cutoff = float32(lesser(cutoff_of(probe, best), _LARGEST_KEY))
    node = int64(slot_child(tree, 0))
    keys = where(used_lanes(tree, node), keys_of(tree, node, probe), NEVER)
    while True:
        while not bits(keys <= cutoff):
            if depth == 0:
                return best, label, visits
            depth -= 1
            node, keys = nodes[depth], load(pending, depth * WIDTH)
        first = lowest_bit(bits(keys == least(keys)))
        keys = where(load(_LANE_NUMBERS, 0) == first, NEVER, keys)
        child = int64(tree.children[node, first])
        if child < 0:
            value, found, cost = measure(subject, ~child, best)
            visits += cost
            if value < best or (value == best and found < label):
                best, label = value, found
                cutoff = float32(lesser(cutoff_of(probe, best), _LARGEST_KEY))
        else:
            nodes[depth] = node
            store(pending, depth * WIDTH, keys)
            depth += bits(keys <= cutoff) != 0
            node, visits = child, visits + 1
            keys = where(used_lanes(tree, node), keys_of(tree, node, probe), NEVER)
