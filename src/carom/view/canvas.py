"""Draw an assembly in viser about the origin and at size 1, which suits the camera and float32."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from carom.io.model import Geometry, concatenate
from carom.runtime.arrays import Float64Array
from carom.shapes.topology.welding import weld_vertices
from carom.view.picture import YELLOW, Colour, DrawnBody

if TYPE_CHECKING:
    from viser import ViserServer

_TUBE = 0.007  # a curve's thickness, as a share of the distance from which it is seen
_CREASE_COSINE = np.cos(np.radians(35))
_MOST_FACES_WITH_CREASES = 300_000  # a line costs a browser as much as six faces


class Canvas:
    """Adds meshes and lines to a viser scene, scaled so that the assembly's diagonal is 1."""

    def __init__(self, server: "ViserServer", parts: Sequence[DrawnBody]) -> None:
        used = np.vstack([part.vertices[np.unique(part.faces)] for part in parts])
        self._scene, self._center = server.scene, (used.min(axis=0) + used.max(axis=0)) / 2
        self.size = float(np.linalg.norm(np.ptp(used, axis=0))) or 1.0

    def local(self, points: Float64Array) -> Float64Array:
        """World coordinates as the canvas's own."""
        return (points - self._center) / self.size

    def mesh(
        self, name: str, geometries: list[Geometry], colour: Colour, opacity: float | None = None
    ) -> Any:
        """Add the geometries as one node, and return its handle."""
        whole = concatenate(geometries)
        return self._scene.add_mesh_simple(
            name,
            self.local(whole.vertices),
            whole.faces,
            color=colour,
            opacity=opacity,
            flat_shading=True,
            side="double",
            cast_shadow=False,
            receive_shadow=False,
        )

    def curve(self, name: str, segments: list[Float64Array], seen_from: float) -> Any:
        """Add segments as a tube, thick enough to see from the world distance `seen_from`.

        A flat line would be hidden in the groove where two surfaces cross.
        """
        points, thickness = self.local(np.concatenate(segments)), _TUBE * seen_from / self.size
        return self._scene.add_line_segments(name, points, YELLOW, thickness=thickness)

    def creases(self, name: str, parts: Sequence[DrawnBody], colour: Colour) -> None:
        """Draw the sharp edges of the bodies, unless they have too many faces."""
        if sum(len(part.faces) for part in parts) <= _MOST_FACES_WITH_CREASES:
            points = self.local(np.concatenate([_creases(part) for part in parts]))
            self._scene.add_line_segments(
                name, points, colour, thickness=1, thickness_units="screen"
            )


def _creases(part: DrawnBody) -> Float64Array:
    """The (k, 2, 3) edges at which the surface bends sharply or ends."""
    starts = weld_vertices(part.vertices)[part.faces].astype(np.int64)
    ends, (a, b, c) = np.roll(starts, -1, axis=1), part.vertices[part.faces].transpose(1, 0, 2)
    keys = (np.minimum(starts, ends) << 32 | np.maximum(starts, ends)).ravel()
    order = np.argsort(keys)
    keys, normals = keys[order], np.cross(b - a, c - a)[order // 3]
    lengths = np.linalg.norm(normals, axis=1)
    aligned = np.abs((normals[1:] * normals[:-1]).sum(axis=1))
    smooth = (keys[1:] == keys[:-1]) & (aligned >= _CREASE_COSINE * lengths[1:] * lengths[:-1])
    sharp = np.setdiff1d(keys, keys[1:][smooth])
    return part.vertices[np.column_stack([sharp >> 32, sharp & 0xFFFFFFFF])]
