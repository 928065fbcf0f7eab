"""Fit the DOPs of a tree to a mesh's vertices, from the leaves up."""

from typing import NamedTuple

import numpy as np

from carom.bvh.anchor import Anchor
from carom.methods.kdop.build import FIRST_CHILD, START, DopHierarchy
from carom.methods.kdop.dops import anchor_faces, bound_face, unite
from carom.runtime.arrays import Float32Array, Float64Array, Int32Array, aligned_empty
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import with_row_shape
from carom.runtime.simd.lanes import WIDTH


class Fitted(NamedTuple):
    nodes: Int32Array  # as in `DopHierarchy`
    dops: Float32Array  # (nodes, rows * 8)
    points: Float32Array  # the corners of the faces, in the order of the leaves
    anchor: Anchor


def fit(
    layout: DopHierarchy, directions: Float32Array, vertices: Float64Array, anchor: Anchor
) -> Fitted:
    points = anchor_faces(vertices, layout.faces, anchor)
    dops = aligned_empty((len(layout.nodes), WIDTH * len(directions)), np.float32)
    _fit_nodes(layout.nodes, directions, points, dops)
    return Fitted(layout.nodes, dops, points, anchor)


@kernel
def _fit_nodes(
    nodes: Int32Array, directions: Float32Array, points: Float32Array, dops: Float32Array
) -> None:
    nodes = with_row_shape(nodes, (4,))
    for node in range(len(nodes) - 1, 0, -1):
        child = nodes[node, FIRST_CHILD]
        if child < 0:
            bound_face(directions, points, nodes[node, START], dops[node])
        else:
            unite(dops[child], dops[child + 1], dops[node])
