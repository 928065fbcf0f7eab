"""One immutable state of a mesh: its vertices, its connectivity and its tree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from carom.bvh.ball import ball_radius
from carom.bvh.build import Hierarchy, face_hierarchy
from carom.bvh.labels import NO_LABEL, common_labels, greatest_labels
from carom.bvh.refit import fit_tree, list_corners
from carom.bvh.refit_quality import Baseline, baseline_of, needs_rebuild
from carom.bvh.volumes import Bvh
from carom.geometry.convex.kinds import MESH
from carom.runtime.arrays import (
    Array,
    Float64Array,
    IndexArray,
    Int32Array,
    Int64Array,
    address,
    read_only,
)
from carom.runtime.threads import parallel_map
from carom.shapes.bodies import (
    FEW_COMPONENTS,
    GENERALISED_WINDING,
    NONZERO_WINDING,
    NOTHING,
    ODD_CROSSINGS,
    SHAPE_RECORD,
    UNION_OF_SHELLS,
)
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.defects import find_degenerate, find_duplicates
from carom.shapes.topology.shells import Shells
from carom.shapes.topology.welding import weld_vertices
from carom.shapes.union.cavities import find_face_codes
from carom.shapes.union.shell_set import ShellSet

_FACES_WORTH_THREADS = 10_000
_FACE_CODES, _MARKS = (__name__, "face codes"), "_component_marks"
_RECORD = __name__, "record"


@dataclass(frozen=True, eq=False)
class MeshHierarchy:
    """A hierarchy over a connectivity: all that a deformation leaves as it is."""

    connectivity: Connectivity
    hierarchy: Hierarchy
    corners: Int32Array  # as `list_corners` lists them
    baseline: Baseline

    @cached_property
    def hubs(self) -> Int32Array:
        """For each slot, a vertex that all its faces share, or -1."""
        return common_labels(self.hierarchy, self.connectivity.fans.hubs)

    @property
    def component_marks(self) -> Int32Array:
        """For each slot, a vertex of `Topology.components` that is marked on one of its faces.

        Each is marked on one face, and a slot with none has -1. All threads get the same array.
        """
        known = vars(self)
        if _MARKS not in known:
            faces, welded = self.connectivity.faces, self.connectivity.welded
            face_of, labels = (
                np.empty(len(welded), np.int32),
                np.full(len(faces), NO_LABEL, np.int32),
            )
            face_of[welded[faces]] = np.arange(len(faces), dtype=np.int32)[:, None]
            components = self.connectivity.topology.components
            labels[face_of[components]] = components
            known.setdefault(_MARKS, greatest_labels(self.hierarchy, labels))
        return known[_MARKS]


@dataclass(frozen=True, eq=False)
class Snapshot:
    vertices: Float64Array
    marked_solid: bool | None  # None for solid if closed
    layout: MeshHierarchy
    tree: Bvh
    # For each face of a solid, 1 if it winds outward and -1 if inward. It is 0 until a query needs
    # to know, and threads that find out together write the same value.
    facing: Array = field(init=False)
    kept: dict[Any, Any] = field(init=False, default_factory=dict)  # by methods, between calls

    def __post_init__(self) -> None:
        object.__setattr__(self, "facing", np.zeros(len(self.faces), np.int8))

    @property
    def connectivity(self) -> Connectivity:
        return self.layout.connectivity

    @property
    def solid(self) -> bool:
        return self.connectivity.topology.closed if self.marked_solid is None else self.marked_solid

    @property
    def faces(self) -> IndexArray:
        return self.layout.connectivity.faces

    def moved(self, vertices: Float64Array, extent: float, workers: int | None) -> "Snapshot":
        """The same faces over other checked vertices: refitted, or rebuilt if that fits badly."""
        layout, connectivity = self.layout, self.connectivity.following(vertices)
        if connectivity is not layout.connectivity:
            corners = list_corners(layout.hierarchy, connectivity.faces, connectivity.welded)
            layout = replace(layout, connectivity=connectivity, corners=corners)
        tree, crowding = fit_tree(
            layout.hierarchy, layout.corners, vertices, scale_for(extent), workers
        )
        if needs_rebuild(layout.baseline, crowding):
            # A mesh may have collapsed, and faces are skipped in bulk only by their welded corners.
            hierarchy = face_hierarchy(vertices, self.faces, workers)
            connectivity = connectivity.rewelded(vertices)
            return first_fit(vertices, extent, self.marked_solid, connectivity, hierarchy, workers)
        return Snapshot(vertices, self.marked_solid, layout, tree)

    def decided(self, closed: bool, oriented: bool, shells: Shells | None) -> "Snapshot":
        """A copy whose topology is as given, and not as its welded faces would have it."""
        topology = self.connectivity.topology
        topology = topology._replace(closed=closed, oriented=oriented, shells=shells)
        layout = replace(self.layout, connectivity=replace(self.connectivity, inherited=topology))
        return replace(self, layout=layout)

    def shell_set(self, shells: Shells) -> ShellSet:
        return ShellSet(self.vertices, self.faces, shells, self.tree.scale)

    @property
    def face_codes(self) -> Int64Array:
        """The code of each face, for a mesh that has `Shells`. All threads get the same array."""
        if _FACE_CODES not in self.kept:
            shells = cast(Shells, self.connectivity.topology.shells)
            self.kept.setdefault(_FACE_CODES, find_face_codes(self.shell_set(shells)))
        return self.kept[_FACE_CODES]

    def with_cavities_of(self, original: "Snapshot") -> "Snapshot":
        """This new snapshot, with the same shells as cavities as in one that it was moved from."""
        if is_union(original):
            self.kept[_FACE_CODES] = original.face_codes
        return self

    @cached_property
    def record(self) -> Array:
        """The snapshot as a row of a table of bodies."""
        return _mesh_record(self)

    @cached_property
    def record_address(self) -> int:
        """If two threads each make a record at once, the one that is addressed is kept alive."""
        return address(self.kept.setdefault(_RECORD, self.record))

    @cached_property
    def bounds(self) -> Float64Array:
        used = np.zeros((len(self.vertices), 1), np.bool_)
        used[self.faces] = True
        lower = self.vertices.min(axis=0, where=used, initial=np.inf)
        return read_only(np.stack([lower, self.vertices.max(axis=0, where=used, initial=-np.inf)]))

    @cached_property
    def degenerate_faces(self) -> Int64Array:
        return read_only(find_degenerate(self.vertices, self.faces))

    @cached_property
    def duplicate_faces(self) -> Int64Array:
        return read_only(find_duplicates(self.vertices, self.faces))


def is_union(snapshot: Snapshot) -> bool:
    """Whether the mesh is a closed solid with more than one shell."""
    shells = snapshot.connectivity.topology.shells
    return shells is not None and len(shells.tangled) > 1 and snapshot.solid


def _mesh_record(snapshot: Snapshot) -> Array:
    closed, oriented, components, _ = snapshot.connectivity.topology
    if not snapshot.solid:
        inside = NOTHING
    elif not closed:
        inside = GENERALISED_WINDING
    elif is_union(snapshot):
        inside = UNION_OF_SHELLS
    else:
        inside = NONZERO_WINDING if oriented else ODD_CROSSINGS
    boundary = snapshot.connectivity.boundary if inside == GENERALISED_WINDING else components[:0]
    tree, has_marks = snapshot.tree, len(components) > FEW_COMPONENTS
    fields = (
        inside,
        *(address(snapshot.vertices), len(snapshot.vertices)),
        *(address(snapshot.faces), len(snapshot.faces)),
        *(address(components), len(components)),
        *(address(tree.children), address(tree.volumes), len(tree.children)),
        *(tree.scale, MESH, (0, 0, 0), 0, 0, 0),
        *(address(boundary), len(boundary), address(snapshot.facing)),
        ball_radius(tree, snapshot.vertices),
        address(snapshot.face_codes) if inside == UNION_OF_SHELLS else 0,
        *(address(tree.axes), len(tree.axes)),
        address(snapshot.layout.component_marks) if has_marks else 0,
        *(0, 0),
    )
    return np.array([fields], SHAPE_RECORD)


def take_snapshot(
    vertices: Float64Array,
    extent: float,
    faces: IndexArray,
    solid: bool | None,
    workers: int | None,
) -> Snapshot:
    """Build all that queries need from checked arrays, which the snapshot then owns.

    `extent` is the largest magnitude among the vertices.
    """
    workers = workers if len(faces) > _FACES_WORTH_THREADS else 1
    jobs: list[Callable[[], Any]] = [
        partial(face_hierarchy, vertices, faces, workers),
        partial(weld_vertices, vertices),
    ]
    hierarchy, welded = parallel_map(lambda job: job(), jobs, workers)
    return first_fit(vertices, extent, solid, Connectivity(faces, welded), hierarchy, workers)


def first_fit(
    vertices: Float64Array,
    extent: float,
    solid: bool | None,
    connectivity: Connectivity,
    hierarchy: Hierarchy,
    workers: int | None,
) -> Snapshot:
    corners = list_corners(hierarchy, connectivity.faces, connectivity.welded, workers)
    tree, crowding = fit_tree(hierarchy, corners, vertices, scale_for(extent), workers)
    layout = MeshHierarchy(connectivity, hierarchy, corners, baseline_of(hierarchy, crowding))
    return Snapshot(vertices, solid, layout, tree)


def scale_for(extent: float) -> float:
    """The power of two that brings coordinates of at most this magnitude below 1."""
    return math.ldexp(1.0, -math.frexp(max(extent, 2.0**-1000))[1])
