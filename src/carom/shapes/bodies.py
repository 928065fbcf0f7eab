"""The table of bodies on which every query runs: a record for each shape, and its poses.

A record holds the addresses of a shape's arrays, so a table of any shapes is one flat array, and
making it copies no mesh. The table's `owners` keep that memory alive.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from carom.bvh.volumes import NODE_ROWS, Bvh
from carom.geometry.transforms import Pose, pose_at, posed_triangle
from carom.geometry.vectors import Point, Triangle, triangle_at
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at
from carom.runtime.simd.lanes import WIDTH

# What counts as inside the faces of a mesh, a hull or a height field.
NOTHING, NONZERO_WINDING, ODD_CROSSINGS, GENERALISED_WINDING, UNION_OF_SHELLS, ALL_BELOW = range(6)
# In a union of shells each face has a code: its shell's number times `SHELL_STEP`, plus these bits.
WOUND_INWARD = 1  # the face's own normal points into the material
CAVITY = 2  # its shell takes material away
INCONSISTENT = 4  # its shell holds the points with an odd number of crossings
SHELL_STEP = 8
FEW_COMPONENTS = 16  # so many are looked at one by one
NO_FACE = -1  # in a result, for a shape that has none

SHAPE_RECORD = np.dtype(
    [
        ("inside", np.int64),
        ("vertices", np.int64),
        ("vertex_count", np.int64),
        ("faces", np.int64),
        ("face_count", np.int64),
        ("components", np.int64),
        ("component_count", np.int64),
        ("children", np.int64),
        ("volumes", np.int64),
        ("node_count", np.int64),
        ("scale", np.float64),
        ("kind", np.int64),
        # A convex shape is a core grown by `radius`, and its tree bounds the core. `size` is the
        # core's half-widths, except that a half-space is the points with `size · x <= radius`.
        # For a height field it is the direction in which its box has no end.
        ("size", np.float64, (3,)),
        ("radius", np.float64),
        ("support_table", np.int64),  # a hull's, as `geometry.convex.support_table` lays it out
        ("support_table_length", np.int64),
        ("boundary", np.int64),  # (boundary_count, 2): the rims of the holes of an open solid
        ("boundary_count", np.int64),
        ("facing", np.int64),  # a byte a face, as in `Snapshot.facing`
        ("ball_radius", np.float64),  # of the faces or the core, in the tree's units
        ("face_codes", np.int64),  # an int64 per face, only for a union of shells
        ("axes", np.int64),  # as in `Bvh`
        ("axes_count", np.int64),
        ("component_marks", np.int64),  # as in `MeshHierarchy`, or 0 for `FEW_COMPONENTS` or fewer
        ("details", np.int64),  # of points, voxels or a height field: see `ground.details`
        ("details_bytes", np.int64),
    ]
)


class Bodies(NamedTuple):
    """What kernels see of a table. An instance is a row of `poses`."""

    shapes: Array  # (bodies,) of SHAPE_RECORD
    poses: Float64Array  # (configurations * bodies, 3, 4)


# `bodies[:]`, for a small query: Numba takes a microsecond to recognise a named tuple.
PlainBodies = tuple[Array, Float64Array]


class Filters(NamedTuple):
    """Which bodies are tested against each other."""

    layers: Int64Array  # (bodies, 2): the layers that a body is in, and the mask of those it meets
    ignored: Int64Array  # sorted `pair_key`s of bodies in this table


# A lone shape is in every layer and meets every layer.
OPEN_FILTERS = Filters(np.array([[-1, -1]]), np.empty(0, np.int64))


class Table(NamedTuple):
    bodies: Bodies
    batch: int | None  # the number of configurations, or None for one that has no batch axis
    owners: Sequence[object]  # of each body; a mesh's is its snapshot
    meshes_only: bool
    filters: Filters = OPEN_FILTERS
    ids: Int64Array | None = None  # of the bodies of a scene
    tree_source: Any = None  # the way to a scene's own tree of its bodies, for `store.indexed`


def lone_table(
    record: Array, owner: object, poses: Float64Array, batch: int | None, is_mesh: bool
) -> Table:
    """The table of one shape. Every small query makes two, so it skips the constructors."""
    bodies = tuple.__new__(Bodies, (record, poses))
    return tuple.__new__(Table, (bodies, batch, (owner,), is_mesh, OPEN_FILTERS, None, None))


class Body(NamedTuple):
    """One instance of a shape at a pose, unpacked from its record."""

    inside: int
    vertices: Float64Array
    faces: IndexArray
    components: IndexArray
    tree: Bvh
    pose: Pose
    kind: int
    size: Point
    radius: float
    support_table: Float64Array
    boundary: IndexArray
    facing: Array
    ball_radius: float
    face_codes: int  # an address, which `face_code` reads
    component_marks: int  # an address
    details: int  # an address


@inline
def tree_of(shape: Any) -> Bvh:
    """The BVH that a `SHAPE_RECORD` points to."""
    return Bvh(
        array_at(shape.children, (shape.node_count, WIDTH), np.int32),
        array_at(shape.volumes, (shape.node_count, NODE_ROWS, WIDTH), np.float32),
        array_at(shape.volumes, (shape.node_count, NODE_ROWS * WIDTH // 2), np.float64),
        shape.scale,
        array_at(shape.axes, (shape.axes_count, 3, 3), np.float64),
    )


@inline
def body_at(bodies: Bodies, instance: int) -> Body:
    count = len(bodies.shapes)
    shape = bodies.shapes[instance if instance < count else instance % count]
    return Body(
        shape.inside,
        array_at(shape.vertices, (shape.vertex_count, 3), np.float64),
        array_at(shape.faces, (shape.face_count, 3), np.uint32),
        array_at(shape.components, (shape.component_count,), np.uint32),
        tree_of(shape),
        pose_at(bodies.poses, instance),
        shape.kind,
        (shape.size[0], shape.size[1], shape.size[2]),
        shape.radius,
        array_at(shape.support_table, (shape.support_table_length,), np.float64),
        array_at(shape.boundary, (shape.boundary_count, 2), np.uint32),
        array_at(shape.facing, (shape.face_count,), np.int8),
        shape.ball_radius,
        shape.face_codes,
        shape.component_marks,
        shape.details,
    )


@inline
def face_code(body: Body, face: int) -> int:
    """The code of a face in a union of shells."""
    return array_at(body.face_codes, (len(body.faces),), np.int64)[face]


@inline
def world_triangle(body: Body, face: int) -> Triangle:
    """The corners of a face in the world."""
    return posed_triangle(body.pose, triangle_at(body.vertices, body.faces, face))
