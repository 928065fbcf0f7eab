"""The pairs of small nodes whose DOPs come near, within a tree or between two in one frame.

A swept DOP is a DOP at the start and one at the end of a step. Each bound of vertices that move in
straight lines stays below the line between its two values, so a gap at two times holds between.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from carom.broad.collector import BATCH
from carom.bvh.labels import NO_LABEL
from carom.methods.kdop.build import COUNT, FIRST_CHILD, MAX_DOP_DEPTH, ROOT, DopHierarchy
from carom.methods.kdop.dops import girth, least_overlaps, overlaps
from carom.results.stats import Stats
from carom.runtime.arrays import Float32Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, with_row_shape
from carom.runtime.simd.lanes import WIDTH, bits, load, maximum
from carom.runtime.threads import checkpoint, parallel_map, thread_count
from carom.search.driver import Tally

_STACK_ENTRIES = 4 * MAX_DOP_DEPTH
_BUDGET = 1 << 20  # tests in one call
_FACES_PER_JOB = 4096


class SweptDops(NamedTuple):
    nodes: Int32Array
    start: Float32Array
    end: Float32Array
    labels: Int32Array  # (nodes, kinds), from `node_labels`. Nodes that share one are not paired.


class DopTraversal(NamedTuple):
    a: SweptDops
    b: SweptDops
    alone: bool  # whether `a` and `b` are the same tree
    margins: Float32Array  # for each bound; empty for trees that stand still and must touch


def node_labels(layout: DopHierarchy, kinds: list[Int32Array]) -> Int32Array:
    """For each kind of face label, the label that all of a node's faces have, or `NO_LABEL`."""
    labels = np.empty((len(layout.nodes), len(kinds)), np.int32)
    for kind, of_faces in enumerate(kinds):
        _carry_up(layout.nodes, of_faces, kind, labels)
    return labels


def for_node_pairs(
    traversal: DopTraversal,
    faces: int,
    horizon: Callable[[], float],
    take: Callable[[Int64Array], None],
    tally: Tally,
    workers: int | None,
) -> None:
    """Hand `take` the keys of the largest near nodes that have at most `faces` faces each.

    The search ends once `horizon()` is below 0. Within one tree a pair comes once, and each node is
    also paired with itself.
    """

    def below(key: int, faces: int) -> Iterator[Int64Array]:
        stack, depth = np.full(_STACK_ENTRIES, key), 1
        keys = np.empty(BATCH, np.int64)
        while depth and (until := horizon()) >= 0:
            checkpoint()
            depth, count, tests = _descend(traversal, faces, until, stack, depth, keys)
            tally.count(Stats(tests, 0))
            yield keys[:count]

    def finish(key: int) -> None:
        for keys in below(key, faces):
            take(keys)

    jobs = [ROOT << 32 | ROOT]
    if thread_count(workers) > 1:
        size = max(_FACES_PER_JOB, (len(traversal.a.nodes) + len(traversal.b.nodes)) // 128)
        jobs = [key for keys in below(jobs[0], size) for key in keys.tolist()]
    parallel_map(finish, jobs, workers)


@kernel
def _carry_up(nodes: Int32Array, of_faces: Int32Array, kind: int, labels: Int32Array) -> None:
    for node in range(len(nodes) - 1, 0, -1):
        child = nodes[node, FIRST_CHILD]
        if child < 0:
            labels[node, kind] = of_faces[~child]
        else:
            alike = labels[child, kind] == labels[child + 1, kind]
            labels[node, kind] = labels[child, kind] if alike else NO_LABEL


@inline
def _apart(traversal: DopTraversal, i: int, j: int, horizon: float) -> bool:
    a, b, _, margins = traversal
    if not len(margins):
        return bits(least_overlaps(a.start[i], b.start[j]) < 0.0) != 0
    gaps = 0
    for at in range(0, len(margins), WIDTH):
        before, after = overlaps(a.start[i], b.start[j], at), overlaps(a.end[i], b.end[j], at)
        later = before * (1.0 - horizon) + after * horizon
        gaps |= bits(maximum(before, later) + load(margins, at) < 0.0)
    return gaps != 0


@inline
def _share_a_label(a: Int32Array, b: Int32Array) -> bool:
    shared = False
    for kind in range(len(a)):
        shared |= (a[kind] == b[kind]) & (a[kind] != NO_LABEL)
    return shared


@kernel
def _descend(
    traversal: DopTraversal,
    faces: int,
    horizon: float,
    stack: Int64Array,
    depth: int,
    keys: Int64Array,
) -> tuple[int, int, int]:
    """Resume a traversal. Returns the new depth of the stack, and the keys and tests counted."""
    a, b, alone, _ = traversal
    nodes_a, nodes_b = with_row_shape(a.nodes, (4,)), with_row_shape(b.nodes, (4,))
    count = tests = 0
    while depth and count < len(keys) and tests < _BUDGET:
        depth, tests = depth - 1, tests + 1
        i, j = key_rows(stack[depth])
        if _share_a_label(a.labels[i], b.labels[j]) | _apart(traversal, i, j, horizon):
            continue
        left_a, left_b = int64(nodes_a[i, FIRST_CHILD]) << 32, int64(nodes_b[j, FIRST_CHILD])
        large_a, large_b = nodes_a[i, COUNT] > faces, nodes_b[j, COUNT] > faces
        if not (large_a | large_b):
            keys[count], count = stack[depth], count + 1
        elif alone & (i == j):
            both = left_a | left_b
            stack[depth], stack[depth + 1], stack[depth + 2] = both + (1 << 32) + 1, both + 1, both
            depth += 3
        else:
            open_a = large_a & ((not large_b) | (girth(a.start[i]) > girth(b.start[j])))
            first = (left_a | j) if open_a else (i << 32 | left_b)
            stack[depth], stack[depth + 1] = first + (1 << 32 if open_a else 1), first
            depth += 2
    return depth, count, tests
