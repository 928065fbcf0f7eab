"""The method `tree` for pairs of elements: moving boxes, then boxes of elements, then planes.

Each bottom node of the first mesh looks through the tree of the second. Within one mesh it looks
into itself and the later siblings of its ancestors, so that two nodes meet once.

The faces of a fan all meet at its hub, where no pair counts. Of any pair that does, one element is
on the rim, so two parts of a fan are tested by the rim of each against the whole of the other.
"""

from typing import NamedTuple

import numpy as np

from carom.bvh.build import EMPTY, MAX_DEPTH
from carom.bvh.labels import NO_LABEL, common_labels
from carom.bvh.refit import fit_tree, list_corners
from carom.bvh.swept import SweptTree, children_met, fit_swept
from carom.bvh.volumes import NO_AXES
from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import int64, local_array, lowest_bit, with_row_shape
from carom.runtime.simd.lanes import WIDTH, bits, load
from carom.runtime.threads import checkpoint, parallel_map, spans
from carom.search.elements.boxes import BOX_NUMBERS, Leaf, Side, with_known_side
from carom.search.elements.leaves import CAPACITY, is_nearly_full, pad_pairs, pair_nodes
from carom.search.elements.output import OutputBuffer
from carom.search.elements.search import Elements, ElementSearch, MeshPart, face_groups
from carom.shapes.snapshot import scale_for
from carom.shapes.topology.fans import list_fans

_NODES_PER_SPAN = 1024
_BUDGET = 1 << 14  # nodes visited in one call

# A cursor is the bottom node in hand, the height of its stack, and the stack.
_LEAF, _HEIGHT, _STACK = range(3)
_CURSOR_NUMBERS = _STACK + 2 * MAX_DEPTH * WIDTH


class _Branches(NamedTuple):
    tree: SweptTree
    groups: Int32Array  # (nodes, 8): a group that all vertices in a slot are in, or -1; or empty
    hubs: Int32Array  # the same for a vertex that all its faces share, within one slender mesh
    rims: SweptTree  # of the edges that face the hubs, if there are hubs


def search_element_trees(search: ElementSearch, workers: int | None) -> None:
    elements = search.elements
    fitted = [_fit(elements, part, workers) for part in elements.parts]
    output = OutputBuffer(search)
    meshes, alone = (*fitted[0], *fitted[-1]), len(fitted) == 1

    def finish(span: tuple[int, int]) -> None:
        cursor = np.zeros(_CURSOR_NUMBERS, np.int32)
        cursor[_LEAF] = span[0] - 1
        while cursor[_LEAF] < span[1] and (horizon := search.horizon) >= 0:
            checkpoint()
            count = _traverse(*meshes, alone, output.margin, horizon, span[1], cursor, output.found)
            output.flush(count, horizon)

    parallel_map(finish, spans(len(fitted[0][0].children), _NODES_PER_SPAN), workers)


def _fit(elements: Elements, part: MeshPart, workers: int | None) -> tuple[Side, _Branches]:
    hierarchy = part.snapshot.layout.hierarchy
    start, end = elements.start[part.span], elements.end[part.span]
    groups, radii = hierarchy.children[:0], elements.radii[part.span]
    if len(elements.groups):
        groups = common_labels(hierarchy, face_groups(elements, part))
    corners, axes = part.owners.corners, NO_AXES
    if hierarchy.is_slender:
        listed = corners.reshape(-1, 3, WIDTH)
        axes = fit_tree(hierarchy, listed, start, scale_for(elements.extent), workers)[0].axes
    hubs = hierarchy.children[:0]
    tree = rims = fit_swept(hierarchy, corners, start, end, radii, axes, workers)
    if hierarchy.is_slender and len(elements.parts) == 1:
        hubs, rim_corners = _hubs_and_rims(part)
        rims = fit_swept(hierarchy, rim_corners, start, end, radii, axes, workers)
    only_edges = all(each.dimension < 2 for each in elements.parts)
    side = Side(
        start, end, hierarchy.children, part.owners, part.span.start, axes, radii, only_edges
    )
    return side, _Branches(tree, groups, hubs, rims)


def _hubs_and_rims(part: MeshPart) -> tuple[Int32Array, Int32Array]:
    """The hub of each slot, and each node's corners with a neighbour in place of a face's hub."""
    hierarchy, faces = part.snapshot.layout.hierarchy, part.snapshot.faces
    hubs = list_fans(faces, part.welded).hubs
    rims = np.where(part.welded[faces] == hubs[:, None], faces.take([1, 2, 0], axis=1), faces)
    corners = list_corners(hierarchy, rims, part.welded)
    return common_labels(hierarchy, hubs), corners.reshape(len(corners), -1)


@helper
def _near_in_fan(
    fans: _Branches, node: int, lanes: int, slot: int, limits: tuple[float, float]
) -> int:
    """Those of a node's children, given as bits, that have another hub or come near at a rim."""
    (margin, horizon), hub = limits, fans.hubs[slot >> 3, slot & 7]
    rest = lanes & bits(load(fans.hubs, node * WIDTH) == hub) if hub != NO_LABEL else 0
    for children, other in ((fans.rims, fans.tree), (fans.tree, fans.rims)):
        if rest:
            rest &= ~children_met(children, node, rest, other, slot, margin, horizon)
    return lanes & ~rest


@inline
def _push_children(
    branches: _Branches,
    node: int,
    lanes: int,
    own: _Branches,
    slot: int,
    limits: tuple[float, float],
    cursor: Int32Array,
) -> None:
    """Push those of some children of a node that meet a slot of `own` and are not in its group."""
    lanes = children_met(branches.tree, node, lanes, own.tree, slot, limits[0], limits[1])
    if len(own.hubs) and lanes:
        lanes = _near_in_fan(own, node, lanes, slot, limits)
    group = int64(own.groups[slot >> 3, slot & 7]) if len(own.groups) else NO_LABEL
    if group >= 0:
        lanes &= bits(load(branches.groups, node * WIDTH) != group)
    while lanes:
        cursor[_STACK + cursor[_HEIGHT]] = branches.tree.children[node, lowest_bit(lanes)]
        cursor[_HEIGHT] += 1
        lanes &= lanes - 1


@kernel
def _traverse(
    a: Side,
    above_a: _Branches,
    b: Side,
    above_b: _Branches,
    alone: bool,
    margin: float,
    horizon: float,
    stop: int,
    cursor: Int32Array,
    out: Int32Array,
) -> int:
    """Resume the traversal until `out` is nearly full, and return the number of pairs in it."""
    a, b, out = with_known_side(a), with_known_side(b), with_row_shape(out, (CAPACITY,))
    boxes_a, boxes_b = local_array(BOX_NUMBERS, np.float32), local_array(BOX_NUMBERS, np.float32)
    count, boxed, limits = 0, -1, (margin, horizon)
    for _ in range(_BUDGET):
        fresh = cursor[_HEIGHT] == 0
        cursor[_LEAF] += fresh
        leaf = int64(cursor[_LEAF])
        if leaf == stop:
            break
        if a.children[leaf, 0] >= EMPTY:
            continue
        slot = above = int64(above_a.tree.slots[leaf])
        if fresh and alone:
            while above:
                later = 0xFE << (above & 7)
                _push_children(above_a, above >> 3, later, above_a, slot, limits, cursor)
                above = int64(above_a.tree.slots[above >> 3])
            node = leaf
        elif fresh:
            node = 0
        else:
            cursor[_HEIGHT] -= 1
            node = int64(cursor[_STACK + cursor[_HEIGHT]])
        if b.children[node, 0] > EMPTY:
            _push_children(above_b, node, 0xFF, above_a, slot, limits, cursor)
            continue
        mine, theirs = Leaf(a, leaf, boxes_a), Leaf(b, node, boxes_b)
        count, boxed = pair_nodes(mine, boxed == leaf, theirs, alone, limits, out, count), leaf
        if is_nearly_full(count):
            break
    pad_pairs(out, count)
    return count
