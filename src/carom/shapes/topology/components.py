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
    return labels_of_forest(parents)


def labels_of_forest(parents: IndexArray) -> Int64Array:
    """The component of each node of a forest that `unite` has grown."""
    labels = np.empty(len(parents), np.int64)
    _number(parents, labels)
    return labels


@inline
def root_of(parents: IndexArray, node: int) -> int:
    """The lowest node of the component. The path to it is halved on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@inline
def unite(parents: IndexArray, first: int, second: int) -> bool:
    """Link two nodes, and return whether they were in different components."""
    first, second = root_of(parents, first), root_of(parents, second)
    parents[max(first, second)] = min(first, second)
    return first != second


@kernel
def _link(parents: IndexArray, first: IndexArray, second: IndexArray) -> None:
    for k in range(len(first)):
        unite(parents, first[k], second[k])


@kernel
def _number(parents: IndexArray, labels: Int64Array) -> None:
    count = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        labels[node] = count if is_root else labels[parents[node]]  # a parent is a lower node
        count += is_root
