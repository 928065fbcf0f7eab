"""What points and curves share: both are capsules, since a ball is a capsule of no length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.refit import fit_tree, list_corners
from carom.bvh.refit_quality import needs_rebuild
from carom.geometry.convex.kinds import POINTS
from carom.geometry.vectors import greater, lesser
from carom.runtime.arrays import Array, Float64Array, IndexArray, read_only
from carom.runtime.checks import largest_magnitude
from carom.runtime.compile.jit import kernel
from carom.runtime.errors import InputError
from carom.shapes.base import STATE_LOCK
from carom.shapes.deformation import Deformation
from carom.shapes.ground.packing import Packed, PackedShape, fit_boxes, marks_of_all
from carom.shapes.mesh_inputs import read_vertices
from carom.shapes.snapshot import MeshHierarchy, Snapshot, scale_for
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.welding import Topology, find_components


@dataclass(frozen=True, eq=False)
class _Layout:
    """All that a refit leaves as it is."""

    faces: IndexArray  # as in `details`
    vertex_count: int
    of_boxes: MeshHierarchy

    @cached_property
    def of_cores(self) -> MeshHierarchy:
        numbers, hierarchy = np.arange(self.vertex_count, dtype=np.uint32), self.of_boxes.hierarchy
        topology = Topology(False, False, find_components(self.faces, numbers))
        corners = list_corners(hierarchy, self.faces, numbers)
        connectivity = Connectivity(self.faces, numbers, topology)
        return MeshHierarchy(connectivity, hierarchy, corners, self.of_boxes.baseline)


class CapsuleState:
    """One immutable state of points or curves."""

    def __init__(
        self,
        vertices: Float64Array,
        faces: IndexArray | None,
        radius: float | Float64Array,
        workers: int | None,
        earlier: "CapsuleState | None" = None,
    ) -> None:
        """Without `faces`, each vertex is a ball. The `earlier` hierarchy is kept if it suits."""
        self._are_balls = faces is None
        if faces is None:
            faces = np.arange(len(vertices), dtype=np.uint32).repeat(3).reshape(-1, 3)
        self.vertices, self.faces, self.radius = vertices, faces, radius
        self.radii, boxes = np.full(len(faces), radius), np.empty((len(faces), 6))
        _box_capsules(vertices, faces, self.radii, boxes)
        refitted = earlier and _refitted(earlier.fitted, boxes, workers)
        self.fitted: Snapshot = refitted or fit_boxes(boxes, workers)
        self._layout: _Layout = (
            earlier._layout
            if earlier and refitted
            else _Layout(faces, len(vertices), self.fitted.layout)
        )

    @cached_property
    def packed(self) -> Packed:
        """For a table of bodies, which contacts and impacts do not need."""
        vertices, faces = self.vertices, self.faces
        if self._are_balls or not len(faces):
            components, marks = np.arange(len(faces), dtype=np.uint32), marks_of_all(self.fitted, 1)
        else:
            cores = self._layout.of_cores
            components, marks = cores.connectivity.topology.components, cores.component_marks
        arrays: dict[str, Array] = {"vertices": vertices, "faces": faces, "details": self.radii}
        return Packed(POINTS, self.fitted, components=components, component_marks=marks, **arrays)

    @cached_property
    def cores(self) -> Snapshot:
        """The centres or the edges as a mesh, whose faces have no area."""
        return Snapshot(self.vertices, False, self._layout.of_cores, self.fitted.tree)


@kernel
def _box_capsules(
    vertices: Float64Array, faces: IndexArray, radii: Float64Array, boxes: Float64Array
) -> None:
    for row in range(len(faces)):
        for k in range(3):
            start, end = vertices[faces[row, 0], k], vertices[faces[row, 2], k]
            boxes[row, k] = lesser(start, end) - radii[row]
            boxes[row, 3 + k] = greater(start, end) + radii[row]


def _refitted(earlier: Snapshot, boxes: Float64Array, workers: int | None) -> Snapshot | None:
    if len(boxes) != len(earlier.faces):
        return None
    layout, corners = earlier.layout, boxes.reshape(-1, 3)
    scale = scale_for(largest_magnitude(boxes.reshape(-1)))
    tree, crowding = fit_tree(layout.hierarchy, layout.corners, corners, scale, workers)
    return (
        None if needs_rebuild(layout.baseline, crowding) else Snapshot(corners, False, layout, tree)
    )


class Capsules(PackedShape):
    _kind = POINTS
    _dimension: ClassVar[int]  # of a core: 0 for a point, and 1 for an edge
    _state: CapsuleState

    @property
    def _packed(self) -> Packed:  # type: ignore[override]
        return self._state.packed

    def moving_to(self, vertices: ArrayLike) -> Deformation:
        """The motion in which each vertex goes in a straight line to its row of `vertices`.

        It is an operand of `time_of_impact` and `impacts`, and has the vertices as `start` and
        `end`. The shape does not change, and a later `update` leaves the motion alone.
        """
        start, (end, _) = cast(Capsules, self._frozen()), read_vertices(vertices, "vertices")
        if len(end) != len(start.vertices):
            raise InputError(
                f"vertices has {len(end)} rows, but the shape has {len(start.vertices)}"
            )
        return Deformation(start, end)

    @property
    def vertices(self) -> Float64Array:
        """(n, 3), read-only."""
        return read_only(self._state.vertices)

    @property
    def radius(self) -> Any:
        """As it was given. An array is read-only."""
        radius = self._state.radius
        return radius if isinstance(radius, float) else read_only(radius)

    def _exposed(self, array: Array) -> Array:
        return read_only(array)

    def _become(self, state: CapsuleState) -> None:
        with STATE_LOCK:
            self._state = state
            for store in vars(self).get("_watchers", ()):
                store._note_update(self)
