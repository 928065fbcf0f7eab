"""Arrange boxes into an 8-wide hierarchy. The bounding volumes are fitted afterwards."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import Float64Array, Int32Array, Int64Array, aligned_empty
from carom.runtime.jit import helper, kernel
from carom.runtime.lanes import WIDTH, load, store, where
from carom.runtime.primitives import int64, local_array
from carom.runtime.threads import parallel_map, thread_count
from carom.trees.split import Sketches, sketch, split

EMPTY = 0
MAX_ELEMENTS = 2**28 - 1  # so that node * 8 + lane fits in int32

# Below this depth splits are even, which leaves a child at most 4/11 of its parent's elements. So
# 2^28 elements end within 20 more levels, and a stack for `MAX_DEPTH` cannot overflow.
_EVEN_DEPTH = 12
MAX_DEPTH = _EVEN_DEPTH + 22

_SMALLEST_BLOCK = 8192  # elements that are worth a thread
_NODES_WORTH_THREADS = 10_000
_FULL_NODE = (
    56  # elements that fill a node of leaves; splitting them higher up leaves it half empty
)
_JOB = 4  # numbers that describe a range to be built: its slot, start, stop and depth
_STACK_NUMBERS = _JOB * WIDTH * MAX_DEPTH
_PART_NUMBERS = 2 * WIDTH


class Hierarchy(NamedTuple):
    """Which node holds what. A slot, `node * 8 + lane`, names one child of one node.

    Slot 0 holds the root and node 0 nothing else. A node's children come after it. They are all
    nodes or all elements, and fill its first lanes.
    """

    children: Int32Array  # (nodes, 8): a node, ~element, or EMPTY
    slots: Int32Array  # (nodes,): the slot that holds each node
    blocks: tuple[tuple[int, int], ...]  # ranges of nodes: the top, then independent subtrees


def bottom_up(hierarchy: Hierarchy, step: Callable[[int, int], None], workers: int | None) -> None:
    """Call `step` on ranges of nodes, each after those that hold its children."""
    if len(hierarchy.children) > _NODES_WORTH_THREADS and thread_count(workers) > 1:
        parallel_map(lambda block: step(*block), hierarchy.blocks[1:], workers)
        step(*hierarchy.blocks[0])
    else:
        step(1, len(hierarchy.children))


def build_hierarchy(boxes: Float64Array, workers: int | None) -> Hierarchy:
    """The hierarchy of (n, 6) boxes. It does not depend on the number of workers."""
    count = len(boxes)
    work = Sketches(boxes, np.arange(count, dtype=np.uint32), np.empty((count, WIDTH), np.float32))
    block_size = max(count // 24, _SMALLEST_BLOCK)
    top, jobs = _subtree(work, 0, count, 0, block_size if count > 2 * block_size else 0)
    subtrees = parallel_map(
        lambda job: _subtree(work, job[1], job[2], job[3], 0)[0][1:], jobs, workers
    )

    children = aligned_empty((len(top) + sum(map(len, subtrees)), WIDTH), np.int32)
    children[: len(top)] = top
    blocks = [(1, len(top))]
    for (slot, *_), subtree in zip(jobs, subtrees, strict=True):
        first = blocks[-1][1]
        children.flat[slot] = first
        _copy_renumbered(subtree, first - 1, children[first : first + len(subtree)])
        blocks.append((first, first + len(subtree)))
    slots = np.zeros(len(children), np.int32)
    _find_slots(children, slots)
    return Hierarchy(children, slots, tuple(blocks))


def _subtree(
    work: Sketches, start: int, stop: int, depth: int, put_off: int
) -> tuple[Int32Array, list[list[int]]]:
    # Room for the worst case. The pages that stay untouched cost nothing.
    children = np.empty((2 * (stop - start) + 1, WIDTH), np.int32)
    jobs = np.empty(
        (WIDTH * MAX_DEPTH * (stop - start) // put_off if put_off else 0, _JOB), np.int64
    )
    nodes, job_count = _grow(work, start, stop, depth, put_off, children, jobs)
    return children[:nodes], jobs[:job_count].tolist()


@helper
def _divide(work: Sketches, start: int, stop: int, evenly: bool, parts: Int64Array) -> int:
    """Cut a range into at most eight (start, stop) parts, always splitting the largest."""
    sizes = local_array(WIDTH, np.float64)
    parts[0], parts[1], sizes[0] = start, stop, 1.0
    whole = WIDTH if evenly or stop - start <= _FULL_NODE else _FULL_NODE
    for count in range(1, WIDTH):
        largest = -1
        for k in range(count):
            if parts[2 * k + 1] - parts[2 * k] > whole and (
                largest < 0 or sizes[k] > sizes[largest]
            ):
                largest = k
        if largest < 0:
            return count
        middle, left, right = split(work, parts[2 * largest], parts[2 * largest + 1], evenly)
        parts[2 * count], parts[2 * count + 1] = middle, parts[2 * largest + 1]
        parts[2 * largest + 1] = middle
        sizes[count] = sizes[largest] * right
        sizes[largest] *= left
    return WIDTH


@kernel
def _grow(
    work: Sketches,
    start: int,
    stop: int,
    depth: int,
    put_off: int,
    children: Int32Array,
    jobs: Int64Array,
) -> tuple[int, int]:
    """Build a range depth first, listing in `jobs` the parts of at most `put_off` elements."""
    stack, parts = local_array(_STACK_NUMBERS, np.int64), local_array(_PART_NUMBERS, np.int64)
    store(children, 0, EMPTY)
    if start == stop:
        return 1, 0
    if depth == 0:
        sketch(work, start, stop)
    stack[0], stack[1], stack[2], stack[3] = 0, start, stop, depth
    top, nodes, job_count = _JOB, 1, 0
    while top:
        top -= _JOB
        slot, start, stop, depth = stack[top], stack[top + 1], stack[top + 2], stack[top + 3]
        if stop - start <= put_off:
            for k in range(_JOB):
                jobs[job_count, k] = stack[top + k]
            job_count += 1
            continue
        node = nodes
        nodes += 1
        children[slot >> 3, slot & 7] = node
        store(children, node * WIDTH, EMPTY)
        if stop - start <= WIDTH:
            for k in range(stop - start):
                children[node, k] = ~int64(work.order[start + k])
            continue
        for k in range(_divide(work, start, stop, depth >= _EVEN_DEPTH, parts) - 1, -1, -1):
            stack[top], stack[top + 3] = node * WIDTH + k, depth + 1
            stack[top + 1], stack[top + 2] = parts[2 * k], parts[2 * k + 1]
            top += _JOB
    return nodes, job_count


@kernel
def _copy_renumbered(source: Int32Array, shift: int, target: Int32Array) -> None:
    for node in range(len(source)):
        children = load(source, node * WIDTH)
        store(target, node * WIDTH, where(children > EMPTY, children + shift, children))


@kernel
def _find_slots(children: Int32Array, slots: Int32Array) -> None:
    for node in range(len(children)):
        for k in range(WIDTH):
            if children[node, k] > EMPTY:
                slots[children[node, k]] = node * WIDTH + k
