"""What a mesh file holds, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array


@dataclass(frozen=True, eq=False)
class Geometry:
    """Triangles as the file gives them: nothing is merged, repaired or dropped."""

    vertices: Float64Array  # (n, 3)
    faces: Int64Array  # (m, 3)
    # If the file lists its solids: the name of each, which may be empty, and its number of faces.
    solids: tuple[tuple[str, int], ...] = ()

    def subset(self, faces: Int64Array) -> "Geometry":
        """Some faces, with only the vertices that they use."""
        used, renumbered = np.unique(self.faces[faces], return_inverse=True)
        return Geometry(self.vertices[used], renumbered.reshape(-1, 3))

    def transformed(self, pose: Float64Array) -> "Geometry":
        """A copy moved by a 4×4 matrix. A mirror reverses the winding, so outside stays outside."""
        x, y, z = self.vertices.T
        with np.errstate(all="ignore"):
            # Not a matrix product, which would round differently from a posed shape's vertices.
            columns = [((m0 * x + m1 * y) + m2 * z) + m3 for m0, m1, m2, m3 in pose[:3]]
            mirrored = np.linalg.slogdet(pose[:3, :3]).sign < 0
        corners = [0, 2, 1] if mirrored else [0, 1, 2]
        return Geometry(np.stack(columns, axis=1), self.faces.take(corners, axis=1), self.solids)


@dataclass(frozen=True, eq=False)
class Instance:
    """A geometry at a pose. Its name is the file's: it may be empty, or repeat."""

    name: str
    geometry: Geometry
    pose: Float64Array = field(default_factory=lambda: np.eye(4))
    path: str = ""  # the names from the root down, in a file that has a hierarchy
    stand_in: str = ""  # the nearest name in that hierarchy, for an instance that has none
    guid: str | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """A file's instances in file order, and its units if it states any.

    `whole` is the one mesh that the instances were cut from, in formats that number their vertices
    through the whole file.
    """

    instances: list[Instance]
    units: str | None = None
    whole: Geometry | None = None
    deviation: float = 0.0  # of the facets from the true surfaces, if the reader made them
    warnings: tuple[str, ...] = ()  # what the file holds and the model lacks

    @classmethod
    def of(cls, geometry: Geometry) -> "Model":
        """The model of a file that holds one nameless mesh."""
        return cls([Instance("", geometry)] if len(geometry.faces) else [], whole=geometry)

    def scaled(self, factor: float) -> "Model":
        """The model with every length multiplied. The poses do not take on the scale."""
        if factor == 1:
            return self
        geometries = {each.geometry for each in self.instances}
        with np.errstate(over="ignore"):  # a mesh refuses what has become infinite
            scaled = {x: replace(x, vertices=x.vertices * factor) for x in geometries}
            whole = self.whole and Geometry(self.whole.vertices * factor, self.whole.faces)
            instances = [
                replace(x, geometry=scaled[x.geometry], pose=x.pose.copy()) for x in self.instances
            ]
            for each in instances:
                each.pose[:3, 3] *= factor
        return replace(self, instances=instances, whole=whole, deviation=self.deviation * factor)

    def merged(self) -> Geometry:
        """The whole file as one mesh in world coordinates, its triangles in file order."""
        if self.whole is not None:
            return self.whole
        return concatenate([each.geometry.transformed(each.pose) for each in self.instances])


def concatenate(parts: Sequence[Geometry]) -> Geometry:
    """One geometry with the vertices and the faces of each part in turn."""
    offsets = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    return Geometry(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + offset for part, offset in zip(parts, offsets, strict=True)]),
    )
