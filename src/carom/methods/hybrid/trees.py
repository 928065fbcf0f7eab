"""What is kept for a mesh: one hierarchy while its faces stay, and boxes for each snapshot."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

import numpy as np

from carom.bvh.anchor import Anchor, anchor_for
from carom.bvh.refit import list_corners
from carom.methods.hybrid.boxes import BOUNDS, NodeBoxes, fit_upward
from carom.methods.hybrid.build import OctantHierarchy, build_octant_hierarchy
from carom.results.stats import Stats
from carom.runtime.arrays import Array, Int32Array, address, aligned_empty
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at
from carom.runtime.simd.lanes import WIDTH
from carom.runtime.threads import parallel_map, spans
from carom.search.driver import Tally
from carom.shapes.bodies import Body
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot

_FACES_PER_SPAN = 1 << 16

# The addresses and sizes of the arrays in `NodeBoxes`, as a table of bodies holds those of a mesh.
_ARRAYS = "children", "corners", "runs", "listed", "bounds", "fitted"
RECORD = np.dtype(
    [(name, np.int64) for name in (*_ARRAYS, "node_count", "listed_count")]
    + [("origin", np.float64, (3,))]
)


class HybridParameters(Hashable, Protocol):
    @property
    def update(self) -> str: ...
    @property
    def split(self) -> str: ...


class FittedOctantTree(NamedTuple):
    layout: OctantHierarchy
    boxes: NodeBoxes
    record: Array


def fitted_octant_tree(
    method: HybridParameters, snapshot: Snapshot, tally: Tally, workers: int | None
) -> FittedOctantTree:
    """The snapshot's tree, with as many levels fitted as the method fits in advance."""

    def build(anchor: Anchor) -> tuple[OctantHierarchy, Int32Array]:
        layout = build_octant_hierarchy(snapshot.vertices, snapshot.faces, anchor, method.split)
        return layout, list_corners(layout.hierarchy, snapshot.faces, snapshot.connectivity.welded)

    def refit() -> FittedOctantTree:
        anchor = anchor_for(snapshot.vertices, snapshot.faces, snapshot.tree.scale)
        layout, corners = kept(snapshot.connectivity, method, "tree", lambda: build(anchor))
        count = len(corners)
        bounds = aligned_empty((count, BOUNDS, WIDTH), np.float32)
        fitted = np.zeros(count, np.int32)
        lists = layout.hierarchy.children, corners, layout.runs, layout.vertices
        boxes = NodeBoxes(*lists, snapshot.vertices, anchor, bounds, fitted)
        parts = -(-len(snapshot.faces) // _FACES_PER_SPAN)
        tally.count(Stats(0, 0, _fit_in_advance(method.update, layout, boxes, parts, workers)))
        addresses = [address(getattr(boxes, name)) for name in _ARRAYS]
        record = np.array([(*addresses, count, len(boxes.listed), anchor.origin)], RECORD)
        return FittedOctantTree(layout, boxes, record)

    return kept(snapshot, method, "fitted", refit)


def _fit_in_advance(
    update: str, layout: OctantHierarchy, boxes: NodeBoxes, parts: int, workers: int | None
) -> int:
    """Fit the upper levels, the lowest of them to its faces. Returns the number of boxes fitted."""
    starts = layout.level_starts
    levels = {"bottom-up": len(starts) - 1, "hybrid": len(starts) // 2, "top-down": 0}[update]
    if not levels:
        return 0
    merged, count = starts[levels - 1], 0
    if parts == 1:
        return fit_upward(boxes, 0, starts[levels], merged)
    for level in reversed(range(levels)):
        first, size = starts[level], starts[level + 1] - starts[level]
        ranges = [(first + a, first + b) for a, b in spans(size, -(-size // parts))]
        count += sum(parallel_map(lambda span: fit_upward(boxes, *span, merged), ranges, workers))
    return count


@inline
def boxes_at(records: Array, instance: int, body: Body) -> NodeBoxes:
    record = records[instance if instance < len(records) else instance % len(records)]
    nodes = record.node_count
    return NodeBoxes(
        array_at(record.children, (nodes, WIDTH), np.int32),
        array_at(record.corners, (nodes, 3, WIDTH), np.int32),
        array_at(record.runs, (nodes + 1,), np.int64),
        array_at(record.listed, (record.listed_count,), np.int32),
        body.vertices,
        Anchor(body.tree.scale, (record.origin[0], record.origin[1], record.origin[2])),
        array_at(record.bounds, (nodes, BOUNDS, WIDTH), np.float32),
        array_at(record.fitted, (nodes,), np.int32),
    )
