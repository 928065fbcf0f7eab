"""Close the holes in a solid's triangles from their rims, on the faces that belong there.

This uses only the faces' surfaces, and not their outlines in parameters, which is where the
mesher fails.
"""

import numpy as np
from OCP.Bnd import Bnd_Box
from OCP.BRep import BRep_Tool
from OCP.BRepBndLib import BRepBndLib
from OCP.gp import gp_Pnt
from OCP.ShapeAnalysis import ShapeAnalysis_Surface

from carom.clash.rims import fill_bands, fill_rim, rim_of
from carom.io.cad.faces import DEVIATION, NOTHING, Face, Facets, area_of, is_same_area
from carom.io.cad.refinement import Patch, refined
from carom.io.model import Geometry
from carom.runtime.arrays import Float64Array

_BOX_MARGIN = 0.1  # of a face's size: how far beyond its box a point may still belong to it


def lids_of(geometry: Geometry, missing: list[Face], area: float) -> Facets:
    """The triangles that close a welded mesh, which lacks some faces that have this area."""
    vertices, count = geometry.vertices, len(geometry.vertices)
    rim = rim_of(geometry.faces, count)
    if not len(rim):
        return Facets(NOTHING, area, area)
    bands = fill_bands(vertices, rim)
    rest = fill_rim(vertices, rim_of(np.concatenate([geometry.faces, bands]), count))
    flat = Geometry(vertices, np.concatenate([bands, rest]))
    length = float(np.linalg.norm(np.diff(vertices[rim], axis=1), axis=2).sum())
    if missing:
        patch, error = refined(Patch(flat, vertices), _Projection(missing), DEVIATION)
        if error <= DEVIATION and is_same_area(area_of(patch.geometry), area, length):
            return Facets(patch.geometry, area, 0.0)
    # A crack that is narrower than the deviation is as good as a face once it is filled.
    is_crack = not missing and area_of(flat) <= DEVIATION * length / 2
    return Facets(flat, area, 0.0 if is_crack else area or area_of(flat))


class _Projection:
    """Some faces as one surface, whose parameters are points near it."""

    def __init__(self, faces: list[Face]) -> None:
        self._surfaces = [ShapeAnalysis_Surface(BRep_Tool.Surface_s(face)) for face in faces]
        self._boxes = [_roomy_box(face) for face in faces]

    def points(self, parameters: Float64Array) -> Float64Array:
        return self._nearest(parameters)[0]

    def distances(
        self, points: Float64Array, parameters: Float64Array, enough: float
    ) -> Float64Array:
        return self._nearest(points)[1]

    def _nearest(self, points: Float64Array) -> tuple[Float64Array, Float64Array]:
        nearest, distances = points.copy(), np.full(len(points), np.inf)
        for surface, (lower, upper) in zip(self._surfaces, self._boxes, strict=True):
            for row in np.flatnonzero(((lower <= points) & (points <= upper)).all(axis=1)):
                point = gp_Pnt(*points[row])
                foot = surface.Value(surface.ValueOfUV(point, DEVIATION / 100))
                if foot.Distance(point) < distances[row]:
                    nearest[row], distances[row] = foot.Coord(), foot.Distance(point)
        return nearest, distances


def _roomy_box(face: Face) -> Float64Array:
    box = Bnd_Box()
    BRepBndLib.Add_s(face, box, False)
    box.Enlarge(_BOX_MARGIN * box.SquareExtent() ** 0.5)
    return np.array([box.CornerMin().Coord(), box.CornerMax().Coord()])
