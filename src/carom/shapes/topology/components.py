"""Connected components, by union-find."""

import numpy as np

from carom.runtime.arrays import Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel


def component_labels(count: int, first: Array, second: Array) -> Int64Array:
    """The component of each of `count` nodes, where each `first[k]` is linked to `second[k]`.

    Components are numbered from 0, in the order of their lowest nodes.
    """
    parents = np.arange(count, dtype=np.uint32)
    _link(parents, first.astype(np.uint32), second.astype(np.uint32))
    labels = np.empty(count, np.int64)
    _number(parents, labels)
    return labels


@inline
def merge_sets(parents: IndexArray, first: int, second: int) -> bool:
    """Link two nodes, and return whether they were in different components.

    This is Rem's algorithm with splicing. A parent is never a higher node than its child.
    """
    while parents[first] != parents[second]:
        if parents[first] < parents[second]:
            first, second = second, first
        above, parents[first] = parents[first], parents[second]
        if above == first:
            return True
        first = above
    return False


@kernel
def _link(parents: IndexArray, first: IndexArray, second: IndexArray) -> None:
    for k in range(len(first)):
        merge_sets(parents, first[k], second[k])


@kernel
def _number(parents: IndexArray, labels: Int64Array) -> None:
    count = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        labels[node] = count if is_root else labels[parents[node]]  # a parent is a lower node
        count += is_root
