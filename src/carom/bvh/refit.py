"""Fit the volumes of a hierarchy to a mesh's faces, bottom up."""

from functools import partial

import numpy as np

from carom.bvh.build import EMPTY, Hierarchy, bottom_up
from carom.bvh.fitting import fit_node, fit_outermost, padded
from carom.bvh.oriented_fitting import fit_sliver_children, fit_sliver_faces
from carom.bvh.refit_quality import blank_measures
from carom.bvh.volumes import NO_AXES, NODE_ROWS, Bvh, prefetch_node, with_known_shapes
from carom.runtime.arrays import Float32Array, Float64Array, IndexArray, Int32Array, aligned_empty
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import prefetch, with_row_shape
from carom.runtime.simd.lanes import WIDTH, gather, lane, load, store
from carom.runtime.threads import in_spans

_LOOK_AHEAD = 16  # nodes on their way from memory


def list_corners(
    hierarchy: Hierarchy, faces: IndexArray, welded: IndexArray, workers: int | None = 1
) -> Int32Array:
    """List the welded vertex at each corner of each face of each bottom node, as (nodes, 3, 8).

    For any other node, row 0 is its children. Either way, empty lanes repeat the first.
    """
    corners = aligned_empty((len(hierarchy.children), 3, WIDTH), np.int32)
    tables = hierarchy.children, faces.view(np.int32), welded.view(np.int32), corners
    in_spans(partial(list_some_corners, *tables), len(corners), workers)
    return corners


@kernel
def list_some_corners(
    children: Int32Array,
    faces: Int32Array,
    welded: Int32Array,
    corners: Int32Array,
    start: int,
    stop: int,
) -> None:
    for node in range(start, stop):
        own = load(children, node * WIDTH)
        own = padded(own, own != EMPTY)
        for k in range(3):
            listed = (
                gather(welded, gather(faces, ~own, 3, k), 1, 0) if lane(own, 0) < EMPTY else own
            )
            store(corners[node, k], 0, listed)


def fit_tree(
    hierarchy: Hierarchy,
    corners: Int32Array,
    vertices: Float64Array,
    scale: float,
    workers: int | None,
) -> tuple[Bvh, Float32Array]:
    """A new BVH over these vertices, and each node's crowding, a measure of refit quality.

    The crowding is the summed size of the node's children over its own size.
    """
    count, crowding = len(hierarchy.children), blank_measures(hierarchy)
    volumes = aligned_empty((count, NODE_ROWS, WIDTH), np.float32)
    origins = volumes.reshape(count, -1).view(np.float64)
    axes = np.empty((count, 3, 3)) if hierarchy.is_slender else NO_AXES
    tree = Bvh(hierarchy.children, volumes, origins, scale, axes)
    volumes[0] = 0
    fit_nodes = _fit_slender_nodes if hierarchy.is_slender else fit_upright_nodes
    fit = partial(fit_nodes, tree, corners, vertices, crowding)
    if len(hierarchy.blocks) > 2:
        bottom_up(hierarchy, fit, workers)
        fit(0, 1)
    elif count > 1:
        fit(0, count)
    return tree, crowding


@kernel
def fit_upright_nodes(
    tree: Bvh,
    corners: Int32Array,
    vertices: Float64Array,
    crowding: Float32Array,
    start: int,
    stop: int,
) -> None:
    tree, corners = with_known_shapes(tree), with_row_shape(corners, (3, WIDTH))
    for node in range(stop - 1, start - 1, -1):
        prefetch_node(tree, node - _LOOK_AHEAD)
        prefetch(corners, (node - _LOOK_AHEAD) * 3 * WIDTH)
        prefetch(corners, (node - _LOOK_AHEAD) * 3 * WIDTH + 2 * WIDTH)
        fit_node(tree, node, vertices, corners, crowding)
    if start == 0:
        fit_outermost(tree)


@kernel
def _fit_slender_nodes(
    tree: Bvh,
    corners: Int32Array,
    vertices: Float64Array,
    crowding: Float32Array,
    start: int,
    stop: int,
) -> None:
    tree, corners = with_known_shapes(tree), with_row_shape(corners, (3, WIDTH))
    for node in range(stop - 1, start - 1, -1):
        if tree.children[node, 0] < EMPTY:
            fit_sliver_faces(tree, node, vertices, corners[node])
        else:
            fit_sliver_children(tree, node, crowding)
