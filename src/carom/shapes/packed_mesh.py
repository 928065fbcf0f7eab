"""A mesh of a few faces, checked and built by one compiled call.

For a tetrahedron or a box, the dozen calls and arrays of a `Snapshot` cost ten times the work. This
runs the same kernels on the stack, and packs what a single query needs into one block. The snapshot
is taken only when something else asks for it.
"""

from typing import Any

import numpy as np

from carom.bvh.ball import ball_radius
from carom.bvh.build import FEW_FACES, hierarchy_in_order
from carom.bvh.refit import fit_upright_nodes, list_some_corners
from carom.bvh.volumes import NODE_ROWS, Bvh
from carom.geometry.convex.kinds import MESH
from carom.runtime.arrays import CACHE_LINE, Array, Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.checks import MAX_COORDINATE, largest_magnitude
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import array_at, flattened, int64, local_array, with_rows
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.bodies import FEW_COMPONENTS, NONZERO_WINDING, NOTHING, SHAPE_RECORD
from carom.shapes.snapshot import Snapshot, scale_for, take_snapshot
from carom.shapes.topology.edges import check_edges, count_edges, list_edges
from carom.shapes.topology.welding import NO_VERTEX, connect_vertices, find_equal_vertices

_VERTICES, _NODES = 3 * FEW_FACES, 4  # at most
_TABLE_BITS = 7  # of the table that welds
_TABLE, _STARTS, _EDGE_NUMBERS = 1 << _TABLE_BITS, _VERTICES + 2, 9 * FEW_FACES
_CORNER_NUMBERS, _SCRATCH_NUMBERS = _NODES * 3 * WIDTH, 2 * _VERTICES
# Where each part of the block starts, in bytes from the volumes.
_RECORD = _NODES * NODE_ROWS * WIDTH * 4
_FACES = _RECORD + SHAPE_RECORD.itemsize
_COMPONENTS = _FACES + 12 * FEW_FACES
_FACING = _COMPONENTS + 4 * _VERTICES
_BLOCK_BYTES = _FACING + FEW_FACES + CACHE_LINE

_scale_for = inline(scale_for)


class PackedMesh:
    __slots__ = ("_block", "_inputs", "_snapshots", "record_address")

    def __init__(self, inputs: tuple[Any, ...], block: Array, record_address: int) -> None:
        self._inputs, self._block, self.record_address = inputs, block, record_address
        self._snapshots: list[Snapshot] = []

    def snapshot(self) -> Snapshot:
        """All threads get the same one."""
        if not self._snapshots:
            vertices, faces, solid = self._inputs
            extent = largest_magnitude(vertices.reshape(-1))
            self._snapshots.append(
                take_snapshot(vertices, extent, faces.astype(np.uint32), solid, 1)
            )
        return self._snapshots[0]


def packed_mesh(vertices: Any, faces: Any, solid: bool | None) -> PackedMesh | None:
    """None unless the mesh is small, plainly valid, and is open or one well-wound shell."""
    points = _few_rows(vertices, _VERTICES, "fiu", np.float64)
    corners = None if points is None else _few_rows(faces, FEW_FACES, "iu", np.int64)
    if points is None or corners is None:
        return None
    block, children = np.zeros(_BLOCK_BYTES, np.uint8), hierarchy_in_order(len(corners)).children
    record = _pack(points, corners, children, solid is not False, solid is True, block)
    return PackedMesh((points, corners, solid), block, record) if record else None


def _few_rows(value: Any, most: int, kinds: str, dtype: type) -> Array | None:
    """A copy, if the value is from 1 to `most` rows of three plain numbers."""
    if type(value) is list and len(value) <= most:
        is_plain = all(type(row) in (list, tuple) and len(row) == 3 for row in value)
        is_plain = is_plain and {type(x) for row in value for x in row} <= {int, float}
        value = np.array(value) if is_plain else None
    if type(value) is not np.ndarray or value.shape[1:] != (3,) or not 0 < len(value) <= most:
        return None
    return value.astype(dtype, "C") if value.dtype.kind in kinds and value.itemsize <= 8 else None


@inline
def _fill(array: Array, value: int) -> None:
    for k in range(len(array)):
        array[k] = value


@inline
def _closure(faces: IndexArray, welded: IndexArray) -> tuple[bool, bool]:
    """Whether the mesh is surely open, and whether it is one manifold, oriented shell."""
    starts = local_array(_STARTS, np.uint32)[: len(welded) + 2]
    _fill(starts, 0)
    if not count_edges(faces, welded, starts):
        return True, False
    edges = with_rows(local_array(_EDGE_NUMBERS, np.uint32), 3)
    scratch = with_rows(local_array(_SCRATCH_NUMBERS, np.int32)[: 2 * len(welded)], 2)
    _fill(flattened(scratch), 0)
    parents = local_array(FEW_FACES, np.uint32)
    for face in range(len(faces)):
        parents[face] = face
    list_edges(faces, welded, starts, edges)
    _, oriented, manifold, shells = check_edges(starts, edges, scratch, parents)
    return False, oriented and manifold and shells == 1


@inline
def _fitted(
    vertices: Float64Array,
    faces: int,
    welded: IndexArray,
    children: Int32Array,
    at: int,
    scale: float,
) -> Bvh:
    """The BVH with its volumes at an address. `faces` is an address too."""
    nodes, listed = len(children), local_array(_CORNER_NUMBERS, np.int32)
    volumes = array_at(at, (nodes, NODE_ROWS, WIDTH), np.float32)
    origins = array_at(at, (nodes, NODE_ROWS * WIDTH // 2), np.float64)
    tree = Bvh(children, volumes, origins, scale, array_at(at, (0, 3, 3), np.float64))
    corners = array_at(listed.ctypes.data, (nodes, 3, WIDTH), np.int32)
    signed = array_at(welded.ctypes.data, (len(welded),), np.int32)
    list_some_corners(
        children, array_at(faces, (FEW_FACES, 3), np.int32), signed, corners, int64(0), nodes
    )
    fit_upright_nodes(tree, corners, vertices, local_array(_NODES, np.float32), int64(0), nodes)
    return tree


@kernel
def _pack(
    vertices: Float64Array,
    corners: Int64Array,
    children: Int32Array,
    may_be_solid: bool,
    must_be_solid: bool,
    block: Array,
) -> int:
    """Fill a block of zeros and return the address of its record, or return 0."""
    at = (int64(block.ctypes.data) + CACHE_LINE - 1) & -CACHE_LINE
    faces, count = array_at(at + _FACES, (len(corners), 3), np.uint32), len(vertices)
    extent = largest_magnitude(flattened(vertices))
    for k, corner in enumerate(flattened(corners)):
        if not (0 <= corner < count and extent <= MAX_COORDINATE):
            return 0
        flattened(faces)[k] = corner
    welded = local_array(_VERTICES, np.uint32)[:count]
    table, roots = local_array(_TABLE, np.uint32), array_at(at + _COMPONENTS, (count,), np.uint32)
    _fill(table, NO_VERTEX)
    _fill(roots, NO_VERTEX)
    find_equal_vertices(vertices, table, int64(64 - _TABLE_BITS), welded)
    is_open, is_shell = _closure(faces, welded)
    components = connect_vertices(faces, welded, roots)
    if not (is_shell or (is_open and not must_be_solid)) or components > FEW_COMPONENTS:
        return 0
    tree = _fitted(vertices, at + _FACES, welded, children, at, _scale_for(extent))
    record = array_at(at + _RECORD, (1,), SHAPE_RECORD)[0]
    record.kind, record.inside = MESH, NONZERO_WINDING if is_shell and may_be_solid else NOTHING
    record.vertices, record.vertex_count = vertices.ctypes.data, count
    record.faces, record.face_count, record.facing = at + _FACES, len(faces), at + _FACING
    record.components, record.component_count = at + _COMPONENTS, components
    record.children, record.volumes, record.node_count = children.ctypes.data, at, len(children)
    record.scale, record.ball_radius = tree.scale, ball_radius(tree, vertices)
    return at + _RECORD
