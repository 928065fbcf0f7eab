"""The triangles that Open CASCADE has made of one face, checked against it and refined."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from OCP.BRep import BRep_Tool
from OCP.BRepAdaptor import BRepAdaptor_Surface
from OCP.BRepGProp import BRepGProp
from OCP.BRepLib import BRepLib
from OCP.GeomAbs import GeomAbs_Plane
from OCP.gp import gp_Pnt, gp_Pnt2d
from OCP.GProp import GProp_GProps
from OCP.ShapeAnalysis import ShapeAnalysis_Surface
from OCP.TopAbs import TopAbs_EDGE, TopAbs_REVERSED, TopAbs_SHAPE
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location

from carom.io.cad.refinement import Patch, refined
from carom.io.model import Geometry
from carom.runtime.arrays import Float64Array

DEVIATION = 0.01  # in mm: how far a facet may lie from its surface
NOTHING = Geometry(np.empty((0, 3)), np.empty((0, 3), np.int64))

_AREA_ERROR = 0.1

Face = Any  # a TopoDS_Face


class Facets(NamedTuple):
    """The triangles of some faces."""

    geometry: Geometry
    area: float  # of the faces themselves
    unmade: float  # the area of those whose triangles are missing or too far from them


def subshapes(shape: Any, kind: Any, outside: Any = TopAbs_SHAPE) -> Iterator[Any]:
    explorer = TopExp_Explorer(shape, kind, outside)
    while explorer.More():
        yield explorer.Current()
        explorer.Next()


def matrix_of(location: Any) -> Float64Array:
    value = location.Transformation().Value
    return np.array([[value(i, j) for j in (1, 2, 3, 4)] for i in (1, 2, 3)] + [[0, 0, 0, 1]])


def facets_of(face: Face) -> Facets:
    """For a face of a shape that has been meshed. They wind anticlockwise, seen from outside."""
    location = TopLoc_Location()
    mesh = BRep_Tool.Triangulation_s(face, location)
    if mesh is None:
        area = _area(face)
        # A face that is nowhere wider than the deviation leaves only a crack.
        return Facets(NOTHING, area, area if area > DEVIATION * _perimeter(face) / 2 else 0.0)
    vertices = np.array([mesh.Node(k + 1).Coord() for k in range(mesh.NbNodes())])
    faces = np.array([mesh.Triangle(k + 1).Get() for k in range(mesh.NbTriangles())], np.int64) - 1
    faces = faces[:, ::-1] if face.Orientation() == TopAbs_REVERSED else faces
    geometry, is_near = Geometry(vertices, faces).transformed(matrix_of(location)), True
    if not BRep_Tool.IsGeometric_s(face):  # the file holds the triangles themselves
        return Facets(geometry, area_of(geometry), 0.0)
    if _may_stray(face, mesh):
        parameters = np.array([mesh.UVNode(k + 1).Coord() for k in range(mesh.NbNodes())])
        patch, error = refined(Patch(geometry, parameters), _Surface(face), DEVIATION)
        # The file's own edges may lie off their faces, by up to their tolerance.
        geometry, is_near = (
            patch.geometry,
            error <= DEVIATION + BRep_Tool.MaxTolerance_s(face, TopAbs_EDGE),
        )
    area = _area(face)
    is_whole = is_same_area(area_of(geometry), area, _perimeter(face))
    return Facets(geometry, area, 0.0 if is_near and is_whole else area)


def is_same_area(faceted: float, true: float, perimeter: float) -> bool:
    """Facets gain or lose a strip along their outline, and a share for curves and askew slivers."""
    return abs(faceted - true) <= _AREA_ERROR * true + DEVIATION * perimeter


def area_of(geometry: Geometry) -> float:
    a, b, c = geometry.vertices[geometry.faces.T]
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)


def _area(face: Face) -> float:
    properties = GProp_GProps()
    BRepGProp.SurfaceProperties_s(face, properties)
    return float(abs(properties.Mass()))


def _perimeter(face: Face) -> float:
    properties = GProp_GProps()
    BRepGProp.LinearProperties_s(face, properties)
    return float(properties.Mass())


def _may_stray(face: Face, mesh: Any) -> bool:
    """By Open CASCADE's own measure, which is quick and also counts a slip along the surface."""
    if BRepAdaptor_Surface(face, False).GetType() == GeomAbs_Plane:
        return False
    mesh.Deflection(0.0)  # or else it is not measured
    BRepLib.UpdateDeflection_s(face)
    return bool(mesh.Deflection() > DEVIATION)


class _Surface:
    def __init__(self, face: Face) -> None:
        self._surface = BRep_Tool.Surface_s(face)
        self._analysis = ShapeAnalysis_Surface(self._surface)

    def points(self, parameters: Float64Array) -> Float64Array:
        points = [self._surface.Value(u, v).Coord() for u, v in parameters.tolist()]
        return np.array(points).reshape(-1, 3)

    def distances(
        self, points: Float64Array, parameters: Float64Array, enough: float
    ) -> Float64Array:
        distances = np.linalg.norm(points - self.points(parameters), axis=1)
        for row in np.flatnonzero(distances > enough):
            start, point = gp_Pnt2d(*parameters[row]), gp_Pnt(*points[row])
            self._analysis.NextValueOfUV(start, point, enough / 100)
            distances[row] = min(distances[row], self._analysis.Gap())
        return distances
