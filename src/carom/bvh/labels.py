"""Carry labels of elements up a hierarchy, so that a search can skip pairs of subtrees."""

import numpy as np

from carom.bvh.build import EMPTY, Hierarchy
from carom.runtime.arrays import Array, Int32Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.simd.lanes import WIDTH, bits, gather, lane, load, store, where

NO_LABEL = -1


def common_labels(hierarchy: Hierarchy, labels: Int32Array) -> Int32Array:
    """The label that all the elements under each slot have, or `NO_LABEL`, as (nodes, 8)."""
    common = np.full_like(hierarchy.children, NO_LABEL)
    _carry_up(hierarchy.children, hierarchy.slots, labels, common)
    return common


@kernel
def _carry_up(
    children: Int32Array, slots: Int32Array, labels: Int32Array, common: Int32Array
) -> None:
    for node in range(len(children) - 1, 0, -1):
        own = load(children, node * WIDTH)
        if lane(own, 0) < EMPTY:
            store(common, node * WIDTH, gather(labels, where(own != EMPTY, ~own, 0), 1, 0))
        found = load(common, node * WIDTH)
        if not bits((own != EMPTY) & (found != lane(found, 0))):
            common[slots[node] >> 3, slots[node] & 7] = lane(found, 0)


def greatest_labels(hierarchy: Hierarchy, labels: Int32Array) -> Int32Array:
    """The greatest label of any element under each slot, or `NO_LABEL`, as (nodes, 8)."""
    children = hierarchy.children
    found = np.where(children < EMPTY, labels[np.where(children < EMPTY, ~children, 0)], NO_LABEL)
    nodes = np.flatnonzero(children[:, 0] < EMPTY)
    while len(nodes):
        slots = hierarchy.slots[nodes]
        found.flat[slots] = found[nodes].max(axis=1)
        nodes = np.unique(slots[slots > 0] >> 3)
    return found


def face_labels(labels: Array, faces: Array) -> Array:
    """For each face, the label that its vertices share, or `NO_LABEL`. Empty without labels."""
    if not len(labels):
        return labels
    a, b, c = labels[faces.T]
    return np.where((a == b) & (b == c), a, NO_LABEL).astype(labels.dtype, copy=False)


def labels_to_int32(labels: Int64Array) -> Int32Array:
    """The same groups with labels that fit int32, and with -1 for every negative label."""
    if labels.max(initial=0) > np.iinfo(np.int32).max:
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    return np.maximum(labels, -1).astype(np.int32)
