"""Arrange boxes into the hierarchy of an 8-wide BVH. The volumes are fitted afterwards."""

import itertools
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from carom.bvh.axes import is_slender
from carom.bvh.sketches import Sketches, sketch
from carom.bvh.split import split
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array, aligned_empty
from carom.runtime.compile.jit import helper, kernel
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH, load, store, where
from carom.runtime.threads import in_spans, parallel_map, thread_count

EMPTY = 0
MAX_ELEMENTS = 2**28 - 1  # so that node * 8 + lane fits in int32
FEW_FACES = 2 * WIDTH  # they fill two nodes, for which their order is as good as any split

# Below this depth splits are even, which leaves a child at most 4/11 of its parent's elements. So
# 2^28 elements end within 20 more levels, and a stack for `MAX_DEPTH` cannot overflow.
_EVEN_DEPTH = 12
MAX_DEPTH = _EVEN_DEPTH + 22

_SMALLEST_BLOCK = 8192  # elements that are worth a thread
_NODES_WORTH_THREADS = 10_000
# So many elements fill one parent of bottom nodes. Splitting them higher up leaves it half empty.
_FULL_NODE = 56
_PART_NUMBERS = 2 * WIDTH


class Hierarchy(NamedTuple):
    """The shape of a BVH. A slot, `node * 8 + lane`, names one child of one node.

    Slot 0 holds the root and node 0 nothing else. A node's children come after it. They are all
    nodes or all elements, and fill its first lanes. A node whose children are elements is a bottom
    node.
    """

    children: Int32Array  # (nodes, 8): a node, ~element, or EMPTY
    slots: Int32Array  # (nodes,): the slot that holds each node
    blocks: tuple[tuple[int, int], ...]  # ranges of nodes: the top, then independent subtrees
    is_slender: bool = False  # whether it is for slivers, so that its nodes may be oriented


class _Job(NamedTuple):
    """A range of elements whose subtree is yet to be built, and the slot that will hold it."""

    slot: int
    start: int
    stop: int
    depth: int


def bottom_up(hierarchy: Hierarchy, step: Callable[[int, int], None], workers: int | None) -> None:
    """Call `step(start, stop)` on ranges of nodes, each after the ranges of its children."""
    if len(hierarchy.children) > _NODES_WORTH_THREADS and thread_count(workers) > 1:
        parallel_map(lambda block: step(*block), hierarchy.blocks[1:], workers)
        step(*hierarchy.blocks[0])
    else:
        step(1, len(hierarchy.children))


def build_hierarchy(boxes: Float64Array, workers: int | None) -> Hierarchy:
    """The hierarchy of (n, 6) boxes. It does not depend on the number of workers."""
    return _build(boxes, np.empty((0, 3), np.uint32), len(boxes), workers)


def face_hierarchy(vertices: Float64Array, faces: IndexArray, workers: int | None) -> Hierarchy:
    """`build_hierarchy` for the boxes of a mesh's faces, which need not be stored."""
    if 0 < len(faces) <= FEW_FACES:
        return hierarchy_in_order(len(faces))
    return _build(vertices, faces, len(faces), workers)


@cache
def hierarchy_in_order(count: int) -> Hierarchy:
    """The one hierarchy of all meshes with this many faces, from 1 to `FEW_FACES`."""
    top = [[1]] if count <= WIDTH else [[1], [2, 3]]
    rows = top + [[~k for k in range(count)[j : j + WIDTH]] for j in range(0, count, WIDTH)]
    children = aligned_empty((len(rows), WIDTH), np.int32)
    children[:] = [row + [EMPTY] * (WIDTH - len(row)) for row in rows]
    slots = np.array([0, 0, WIDTH, WIDTH + 1][: len(rows)], np.int32)
    return Hierarchy(children, slots, ((1, len(rows)),))


def _build(source: Float64Array, faces: IndexArray, count: int, workers: int | None) -> Hierarchy:
    boxes = aligned_empty((count + WIDTH - 1, WIDTH), np.float32)
    slender = is_slender(source, faces)
    work = Sketches(source, faces, np.arange(count, dtype=np.uint32), boxes, slender)
    in_spans(partial(_sketch_all, work), count, workers)
    block_size = max(count // 24, _SMALLEST_BLOCK) if count > 2 * _SMALLEST_BLOCK else count

    top, jobs = _grow_top(work, block_size, workers)
    subtrees = parallel_map(lambda job: _subtree(work, job)[0], jobs, workers)
    ends = list(itertools.accumulate(map(len, subtrees), initial=len(top)))
    top.flat[[job.slot for job in jobs]] = ends[:-1]
    children, slots = aligned_empty((ends[-1], WIDTH), np.int32), np.zeros(ends[-1], np.int32)
    parts = [(top, 0, 0)]
    parts += [(nodes, first, first - 1) for nodes, first in zip(subtrees, ends, strict=False)]
    parallel_map(lambda part: _place(*part, children, slots), parts, workers if len(top) > 1 else 1)
    return Hierarchy(children, slots, tuple(itertools.pairwise([1, *ends])), slender)


def _grow_top(
    work: Sketches, block_size: int, workers: int | None
) -> tuple[Int32Array, list[_Job]]:
    """Build the nodes of more than `block_size` elements, level by level. List the jobs below."""
    holders: list[int] = []  # the slot of each node after node 0
    small = []
    level = [_Job(0, 0, len(work.order), 0)] if len(work.order) else []
    while level:
        small += [job for job in level if job.stop - job.start <= block_size]
        large, level = [job for job in level if job.stop - job.start > block_size], []
        grown = parallel_map(lambda job: _subtree(work, job, 1)[1], large, workers)
        for job, parts in zip(large, grown, strict=True):
            level += [part._replace(slot=part.slot + len(holders) * WIDTH) for part in parts]
            holders.append(job.slot)
    top = np.zeros((len(holders) + 1, WIDTH), np.int32)
    top.flat[holders] = range(1, len(top))
    return top, sorted(small, key=lambda job: job.start)


def _subtree(work: Sketches, job: _Job, most: int | None = None) -> tuple[Int32Array, list[_Job]]:
    """Build up to `most` nodes of a job, numbered from 1. Returns them and the jobs left."""
    # Room for the worst case. The pages that stay untouched cost nothing.
    children = np.empty((1 + (most or 2 * (job.stop - job.start)), WIDTH), np.int32)
    stack = np.empty((WIDTH * MAX_DEPTH, len(job)), np.int64)
    stack[0] = job._replace(slot=0)
    nodes, left = _grow(work, stack, children)
    return children[1 : nodes + 1], list(map(_Job._make, stack[:left].tolist()))


@kernel
def _sketch_all(work: Sketches, start: int, stop: int) -> None:
    if start < stop:
        sketch(work, (0, len(work.order)), start, stop, None)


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
def _grow(work: Sketches, stack: Int64Array, children: Int32Array) -> tuple[int, int]:
    """Build the job on the stack while `children` has room. Counts the nodes, and the jobs left."""
    parts, height, node = local_array(_PART_NUMBERS, np.int64), 1, 0
    while height and node + 1 < len(children):
        height, node = height - 1, node + 1
        job = stack[height]
        slot, start, stop, depth = job[0], job[1], job[2], job[3]
        children[slot >> 3, slot & 7] = node
        store(children, node * WIDTH, EMPTY)
        if stop - start <= WIDTH:
            for k in range(stop - start):
                children[node, k] = ~int64(work.order[start + k])
            continue
        for k in range(_divide(work, start, stop, depth >= _EVEN_DEPTH, parts) - 1, -1, -1):
            job, height = stack[height], height + 1
            job[0], job[3] = node * WIDTH + k, depth + 1
            job[1], job[2] = parts[2 * k], parts[2 * k + 1]
    return node, height


@kernel
def _place(
    nodes: Int32Array, first: int, shift: int, children: Int32Array, slots: Int32Array
) -> None:
    """Copy nodes to the rows from `first` on, with `shift` added to the numbers of nodes."""
    for node in range(first, first + len(nodes)):
        own = load(nodes, (node - first) * WIDTH)
        store(children, node * WIDTH, where(own > EMPTY, own + shift, own))
        if children[node, 0] > EMPTY:
            for k in range(WIDTH):
                if children[node, k] > EMPTY:
                    slots[children[node, k]] = node * WIDTH + k
