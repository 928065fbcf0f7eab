"""Contacts and impacts: swept DOPs pair the twigs, nodes of up to eight faces, of both meshes.

From there on the search is that of the method `tree`, with twigs for its bottom nodes.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import anchor_for
from carom.bvh.build import EMPTY, Hierarchy
from carom.methods.kdop.build import COUNT, PARENT, ROOT, START, DopHierarchy
from carom.methods.kdop.dops import DIRECTIONS
from carom.methods.kdop.fit import fit
from carom.methods.kdop.node_pairs import DopTraversal, SweptDops, for_node_pairs, node_labels
from carom.methods.kdop.trees import DopParameters, tree_of
from carom.runtime.arrays import IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, local_array, with_row_shape
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import parallel_map
from carom.search.driver import Tally
from carom.search.elements.boxes import BOX_NUMBERS, Leaf, Side, with_known_side
from carom.search.elements.leaves import CAPACITY, is_nearly_full, pad_pairs, pair_nodes
from carom.search.elements.output import OutputBuffer
from carom.search.elements.owners import Owners, find_owners
from carom.search.elements.search import ElementSearch, MeshPart, face_groups
from carom.shapes.kept import kept

_MARGIN_ERROR = 2.0**-20  # for rounding the margin to float32, and for adding it


class _Twigs(NamedTuple):
    rows: Int32Array  # for each node that is a twig, its row in the others
    children: Int32Array  # (twigs, 8), as the bottom nodes of a `Hierarchy`
    owned: dict[str, tuple[IndexArray, Owners]]  # the last welding, and its owners


def search_elements(method: DopParameters, search: ElementSearch, workers: int | None) -> None:
    elements, output, directions = search.elements, OutputBuffer(search), DIRECTIONS[method.k]
    parts, alone = elements.parts, len(elements.parts) == 1
    # Each moment has one anchor for both meshes, so a motion that they share cancels.
    faces = parts[0].snapshot.faces
    anchors = [anchor_for(points, faces, output.scale) for points in (elements.start, elements.end)]

    def sweep(part: MeshPart) -> tuple[SweptDops, Side, Int32Array]:
        layout = tree_of(method, part.snapshot).layout
        start, end = elements.start[part.span], elements.end[part.span]
        before = after = fit(layout, directions, start, anchors[0]).dops
        if search.horizon > 0:
            after = fit(layout, directions, end, anchors[1]).dops
        labels = node_labels(layout, [face_groups(elements, part)] if len(elements.groups) else [])
        twigs = kept(part.snapshot.connectivity, method, "twigs", lambda: _list_twigs(layout))
        side = Side(start, end, twigs.children, _owners(twigs, part), part.span.start)
        return SweptDops(layout.nodes, before, after, labels), side, twigs.rows

    swept = parallel_map(sweep, parts, workers)
    expand = partial(_pair_twigs, *swept[0][1:], *swept[-1][1:], alone, output.margin)
    take = partial(output.take, expand)
    lengths = np.linalg.norm(directions.astype(np.float64), axis=1).reshape(-1)
    margins = (lengths * (output.margin * output.scale * (1 + _MARGIN_ERROR))).astype(np.float32)
    traversal = DopTraversal(swept[0][0], swept[-1][0], alone, margins)
    for_node_pairs(traversal, WIDTH, lambda: search.horizon, take, Tally(), workers)


def _list_twigs(layout: DopHierarchy) -> _Twigs:
    nodes, lanes = layout.nodes, np.arange(WIDTH)
    is_twig = (nodes[:, COUNT] <= WIDTH) & (nodes[nodes[:, PARENT], COUNT] > WIDTH)
    is_twig[ROOT] = nodes[ROOT, COUNT] <= WIDTH
    starts, counts = nodes[is_twig, START, None], nodes[is_twig, COUNT, None]
    faces = layout.order.take(starts + lanes, mode="clip")
    rows = np.cumsum(is_twig, dtype=np.int32) - np.int32(1)
    return _Twigs(rows, np.where(lanes < counts, ~faces, np.int32(EMPTY)), {})


def _owners(twigs: _Twigs, part: MeshPart) -> Owners:
    known = twigs.owned.get("last")
    if known is None or not np.array_equal(known[0], part.welded):
        hierarchy = Hierarchy(twigs.children, twigs.rows[:0], ())
        owners = find_owners(hierarchy, part.snapshot.faces, part.welded)
        known = twigs.owned["last"] = part.welded, owners
    return known[1]


@kernel
def _pair_twigs(
    a: Side,
    rows_a: Int32Array,
    b: Side,
    rows_b: Int32Array,
    alone: bool,
    margin: float,
    keys: Int64Array,
    horizon: float,
    out: Int32Array,
) -> tuple[int, int]:
    """Pair the elements of pairs of twigs. With the arguments before `keys` bound, an `Expand`."""
    a, b, out = with_known_side(a), with_known_side(b), with_row_shape(out, (CAPACITY,))
    boxes_a, boxes_b = local_array(BOX_NUMBERS, np.float32), local_array(BOX_NUMBERS, np.float32)
    taken, count, boxed = 0, 0, -1
    while taken < len(keys) and not is_nearly_full(count):
        i, j = key_rows(keys[taken])
        mine, theirs = Leaf(a, int64(rows_a[i]), boxes_a), Leaf(b, int64(rows_b[j]), boxes_b)
        count = pair_nodes(mine, i == boxed, theirs, alone, (margin, horizon), out, count)
        taken, boxed = taken + 1, i
    pad_pairs(out, count)
    return taken, count
