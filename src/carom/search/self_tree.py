"""The method `tree` within one mesh: fans pair the faces that share a vertex, the BVH the rest.

Each bottom node climbs to the root and looks into the later siblings of its ancestors, so a pair
of nodes is met once, and any range of nodes is a job for a thread.
"""

import numpy as np

from carom.broad.collector import BATCH
from carom.bvh.build import EMPTY, MAX_DEPTH
from carom.bvh.labels import common_labels
from carom.bvh.overlap import (
    FARTHEST_CHILD,
    has_oriented_node,
    overlapping_within,
    point_to_float32,
)
from carom.bvh.volumes import (
    Bvh,
    Volume,
    beyond,
    node_origin,
    node_radius,
    node_volumes,
    outside_slab,
    slot_volume,
    used_lanes,
    with_known_shapes,
)
from carom.geometry.vectors import Point, Vector, add, dot, subtract
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import count_bits, float32, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Flags, bits
from carom.runtime.threads import spans
from carom.search.self_fans import search_fans
from carom.search.self_marks import (
    Marks,
    later_lanes,
    marked_alike,
    share_a_corner,
    with_known_lanes,
)
from carom.search.self_search import SelfSearch, Surface, crosses

_NODES_PER_SPAN = 512
_BUDGET = 1 << 23  # tests in one call
_STACK_NODES = 2 * MAX_DEPTH * WIDTH
# The error bound, relative to the two nodes' radii. With u = 2^-24, the volumes are off by 16u
# along a normal and three axes, and the offset between the nodes and the sums of a test by under
# 20u. A slab's slack is twice this.
_ERROR = float32(2.0**-18)

_FOUND, _VOLUME_TESTS, _PRIMITIVE_TESTS = range(3)


def search_tree_within(search: SelfSearch, workers: int | None) -> None:
    search_fans(search, workers)
    layout, tree, surface = search.snapshot.layout, search.snapshot.tree, search.surface
    groups = (
        common_labels(layout.hierarchy, surface.groups) if len(surface.groups) else layout.hubs[:0]
    )
    marks, slots = Marks(layout.corners, layout.hubs, groups), layout.hierarchy.slots

    def step(start: int, stop: int, keys: Int64Array) -> tuple[int, int]:
        counts = np.zeros(3, np.int64)
        reached = _search(surface, tree, slots, marks, start, stop, keys, counts)
        found, volume_tests, primitive_tests = counts.tolist()
        search.count_tests(volume_tests, primitive_tests)
        return reached, found

    search.found.drain(
        step, spans(len(slots), _NODES_PER_SPAN), WIDTH * len(surface.faces), workers
    )


@inline
def _boxes_apart(eight: Volume, one: Volume, shift: Point, slack: float) -> tuple[Flags, Vector]:
    gap = subtract(eight.center, add(one.center, shift))
    return beyond(gap, eight.half, one.half, slack), gap


@inline
def _slabs_apart(eight: Volume, one: Volume, gap: Vector, slack: float) -> Flags:
    apart = outside_slab(eight, -dot(eight.normal, gap), one, eight.normal, slack)
    return apart | outside_slab(one, dot(one.normal, gap), eight, one.normal, slack)


@inline
def _frame(tree: Bvh, node: int, other: int) -> tuple[Point, float]:
    """The other node's origin in this one's frame, and the slack of a test between the two."""
    shift = point_to_float32(subtract(node_origin(tree, other), node_origin(tree, node)))
    return shift, _ERROR * (node_radius(tree, node) + node_radius(tree, other))


@inline
def _near_oriented(tree: Bvh, node: int, slot: int) -> int:
    return bits(overlapping_within(tree, node, slot) <= FARTHEST_CHILD)


@inline
def _near_children(tree: Bvh, marks: Marks, node: int, slot: int) -> int:
    """A bit for each child of the node that may hold a pair with the faces in the slot."""
    if has_oriented_node(tree, node, tree, slot):
        return _near_oriented(tree, node, slot) & ~marked_alike(marks, node, slot)
    eight, one = node_volumes(tree, node), slot_volume(tree, slot)
    shift, slack = _frame(tree, node, slot >> 3)
    apart, gap = _boxes_apart(eight, one, shift, slack)
    apart |= _slabs_apart(eight, one, gap, slack)
    return bits(~apart & used_lanes(tree, node)) & ~marked_alike(marks, node, slot)


@kernel
def _search(
    surface: Surface,
    tree: Bvh,
    slots: Int32Array,
    marks: Marks,
    start: int,
    stop: int,
    keys: Int64Array,
    counts: Int64Array,
) -> int:
    tree, marks = with_known_shapes(tree), with_known_lanes(marks)
    stack = local_array(_STACK_NODES, np.int32)
    for leaf in range(start, stop):
        if counts[_FOUND] > (0 if surface.first else BATCH) or counts[_VOLUME_TESTS] > _BUDGET:
            return leaf
        if tree.children[leaf, 0] >= EMPTY:
            continue
        own = bits(used_lanes(tree, leaf))
        _pair_faces(surface, tree, marks, leaf, own >> 1, leaf, keys, counts)
        above, depth = int64(slots[leaf]), 0
        while depth or above:
            if depth:
                depth -= 1
                node, wanted = int64(stack[depth]), 0xFF
            else:
                node, wanted = above >> 3, later_lanes(above & 7)
                above = int64(slots[node])
            counts[_VOLUME_TESTS] += WIDTH
            if tree.children[node, 0] < EMPTY:
                near = _near_children(tree, marks, leaf, slots[node])
                _pair_faces(surface, tree, marks, leaf, near, node, keys, counts)
                continue
            near = _near_children(tree, marks, node, slots[leaf]) & wanted
            while near:
                stack[depth] = tree.children[node, lowest_bit(near)]
                depth, near = depth + 1, near & (near - 1)
    return stop


@inline
def _pair_faces(
    surface: Surface,
    tree: Bvh,
    marks: Marks,
    leaf: int,
    lanes: int,
    node: int,
    keys: Int64Array,
    counts: Int64Array,
) -> None:
    """Test some of the leaf's faces against those of a bottom node, which may be the leaf."""
    eight, used = node_volumes(tree, node), bits(used_lanes(tree, node))
    shift, slack = _frame(tree, node, leaf)
    counts[_VOLUME_TESTS] += WIDTH * count_bits(lanes)
    oriented, pairs = has_oriented_node(tree, node, tree, leaf * WIDTH), int64(0)
    # Each test has a loop of its own, without a branch on its result, which is hard to predict.
    left = 0
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        apart, _ = _boxes_apart(eight, slot_volume(tree, leaf * WIDTH + lane), shift, slack)
        near = ~bits(share_a_corner(marks.corners, node, leaf, lane)) & used
        near &= (0xFF if oriented else ~bits(apart)) & (later_lanes(lane) if node == leaf else 0xFF)
        pairs, left = pairs | near << WIDTH * lane, left | (near != 0) << lane
    while left:
        lane, left = lowest_bit(left), left & (left - 1)
        if oriented:
            parted = ~_near_oriented(tree, node, leaf * WIDTH + lane) & 0xFF
        else:
            one = slot_volume(tree, leaf * WIDTH + lane)
            parted = bits(
                _slabs_apart(eight, one, _boxes_apart(eight, one, shift, slack)[1], slack)
            )
        pairs &= ~(parted << WIDTH * lane)
    while pairs:
        pair, pairs = lowest_bit(pairs), pairs & (pairs - 1)
        face, other = ~tree.children[leaf, pair >> 3], ~tree.children[node, pair & 7]
        counts[_PRIMITIVE_TESTS] += 1
        if crosses(surface, face, other):
            keys[counts[_FOUND]] = pair_key(face, other)
            counts[_FOUND] += 1
