"""The shells of one mesh, and searches that each concern just one of them.

A search of the whole mesh would also visit the other shells that lie in the way, which for a row of
many shells is quadratic.
"""

import numpy as np

from carom.geometry.vectors import cross, dot, norm, point_at, subtract, triangle_at
from carom.geometry.winding import ray_crossing
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.shapes.face_boxes import face_boxes
from carom.shapes.topology.shells import Shells
from carom.shapes.union.box_search import PairFilter, box_overlaps

# The finest gap between shells that is resolved: this share of the mesh's size, which is far below
# the promised 1e-9, or 8 to 16 ulps of its coordinates.
_OF_SIZE, _OF_EXTENT = 2.0**-40, 2.0**-49


class ShellSet:
    """Its lengths are the mesh's times `scale`, a power of two, so that no volume underflows."""

    def __init__(
        self, vertices: Float64Array, faces: IndexArray, shells: Shells, scale: float
    ) -> None:
        self.vertices, self.faces, self.shells, self.scale = vertices * scale, faces, shells, scale
        self.face_boxes = face_boxes(self.vertices, faces)
        self._order = np.argsort(shells.labels, kind="stable")
        self._counts = np.bincount(shells.labels)
        self._starts = np.cumsum(self._counts) - self._counts
        listed = self.face_boxes[self._order]
        lower = np.minimum.reduceat(listed[:, :3], self._starts)
        upper = np.maximum.reduceat(listed[:, 3:], self._starts)
        self.boxes = np.hstack([lower, upper])  # per shell
        size = (upper.max(axis=0) - lower.min(axis=0)).max()
        self.resolution = max(_OF_SIZE * size, _OF_EXTENT * np.abs(self.boxes).max())
        self.areas, volumes = np.empty(len(faces)), np.empty(len(faces))
        _measure(self.vertices, faces, shells.labels, lower, self.areas, volumes)
        # Per shell: negative if most of its faces wind inward, and 0 if it is flat.
        self.volumes = np.bincount(shells.labels, volumes * shells.turns)
        flat = np.abs(self.volumes) <= self.resolution * np.bincount(shells.labels, self.areas)
        self.volumes[flat] = 0.0

    def __len__(self) -> int:
        return len(self.boxes)

    def faces_of(self, shells: Int64Array) -> tuple[Int64Array, Int64Array]:
        """All faces of the listed shells: for each, its row of `shells` and its number."""
        counts = self._counts[shells]
        rows = np.arange(len(shells)).repeat(counts)
        shifts = self._starts[shells] - (np.cumsum(counts) - counts)
        return rows, self._order[np.arange(len(rows)) + shifts[rows]]

    def largest_faces(self) -> Int64Array:
        """One face per shell."""
        areas = self.areas[self._order]
        largest = np.flatnonzero(
            areas == np.maximum.reduceat(areas, self._starts).repeat(self._counts)
        )
        return self._order[largest[largest.searchsorted(self._starts)]]

    def faces_in_boxes(
        self, boxes: Float64Array, shells: Int64Array, wanted: PairFilter
    ) -> tuple[Int64Array, Int64Array]:
        """Pair each (n, 6) box with the faces of its own row of `shells` whose boxes it meets.

        Returns the rows and the faces of the pairs that `wanted` marks, sorted by row.
        """
        _, faces = self.faces_of(np.flatnonzero(np.bincount(shells)))
        rows, found = box_overlaps(
            self._side_by_side(boxes, shells),
            self._side_by_side(self.face_boxes[faces], self.shells.labels[faces]),
            lambda rows, found: wanted(rows, faces[found]),
        )
        return rows, faces[found]

    def windings(self, points: Float64Array, shells: Int64Array) -> Int64Array:
        """How many times each point is enclosed by its row of `shells`. Exact off the faces."""
        crossings, rays = np.zeros(len(points), np.int64), np.hstack([points, points])
        rays[:, 3] = np.inf

        def add_crossings(rows: Int64Array, faces: Int64Array) -> BoolArray:
            _add_crossings(self.vertices, self.faces, points, rows, faces, crossings)
            return np.zeros(len(rows), np.bool_)

        self.faces_in_boxes(rays, shells, add_crossings)
        return np.where(self.shells.inconsistent[shells], crossings & 1, np.abs(crossings))

    def _side_by_side(self, boxes: Float64Array, shells: Int64Array) -> Float64Array:
        """Boxes in a space where the box of shell k is the unit cube at x = 2k.

        Each step keeps the order of numbers even as it rounds, so boxes that meet still do.
        """
        corners, own = boxes.reshape(-1, 2, 3), self.boxes[shells, None]
        lower, upper = own[..., :3], own[..., 3:]
        placed = (corners.clip(lower, upper) - lower) / np.maximum(upper - lower, self.resolution)
        placed[:, :, 0] += 2.0 * shells[:, None]
        return placed.reshape(-1, 6)


@kernel
def _measure(
    vertices: Float64Array,
    faces: IndexArray,
    labels: Int64Array,
    origins: Float64Array,
    areas: Float64Array,
    volumes: Float64Array,
) -> None:
    """Each face's area, and the signed volume of its tetrahedron with its shell's origin."""
    for face in range(len(faces)):
        a, b, c = triangle_at(vertices, faces, face)
        normal = cross(subtract(b, a), subtract(c, a))
        areas[face] = norm(normal) / 2
        volumes[face] = dot(normal, subtract(a, point_at(origins, labels[face]))) / 6


@kernel
def _add_crossings(
    vertices: Float64Array,
    faces: IndexArray,
    points: Float64Array,
    rows: Int64Array,
    met: Int64Array,
    crossings: Int64Array,
) -> None:
    for k in range(len(rows)):
        triangle = triangle_at(vertices, faces, met[k])
        crossings[rows[k]] += ray_crossing(triangle, point_at(points, rows[k]))
