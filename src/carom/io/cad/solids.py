"""Facet a solid so that it is closed, and near its surface all over.

Open CASCADE's mesher leaves out some faces that go all the way round a cone or a torus. Most can be
made from the rims that they leave. For the others, the solid is meshed again in other forms.
"""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from OCP.BRep import BRep_Tool
from OCP.BRepBuilderAPI import BRepBuilderAPI_Copy, BRepBuilderAPI_NurbsConvert
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.ShapeUpgrade import ShapeUpgrade_ShapeDivideAngle, ShapeUpgrade_ShapeDivideClosed
from OCP.TopAbs import TopAbs_FACE, TopAbs_SHELL, TopAbs_SOLID
from OCP.TopoDS import TopoDS

from carom.io.cad.faces import DEVIATION, NOTHING, Facets, facets_of, subshapes
from carom.io.cad.holes import lids_of
from carom.io.model import Geometry, concatenate
from carom.shapes.topology.half_edges import has_three_corners

_ANGLE = 0.3  # in radians: how far the surface may turn over one facet
# What the mesher is asked for, as a share of the deviation. It often overshoots by a little.
_AIM = 0.8


def _copy(shape: Any) -> Any:
    return BRepBuilderAPI_Copy(shape).Shape()


def _divided(divider: Any) -> Any:
    divider.Perform()
    return divider.Result()


# The forms that are tried after the solid's own, each with what the mesher is asked for.
_FORMS: list[tuple[Callable[[Any], Any], float]] = [
    (lambda shape: _divided(ShapeUpgrade_ShapeDivideClosed(_copy(shape))), _AIM),
    (lambda shape: BRepBuilderAPI_NurbsConvert(shape, True).Shape(), _AIM),
    (_copy, _AIM / 2),
    (lambda shape: _divided(ShapeUpgrade_ShapeDivideAngle(0.6 * math.pi, _copy(shape))), _AIM),
]


def facet_solid(shape: Any) -> Facets:
    """For a solid, a shell or loose faces. What is closed in the file is closed in the result."""
    kind = shape.ShapeType()
    closed = kind == TopAbs_SOLID or (kind == TopAbs_SHELL and BRep_Tool.IsClosed_s(shape))
    best = _facet(shape, _AIM, closed)
    for form, aim in _FORMS:
        if not best.unmade:
            break
        with contextlib.suppress(Exception):  # those of Open CASCADE have no other common base
            other = _facet(form(shape), aim, closed)
            # A form that has lost faces would seem to have none unmade.
            if other.unmade < best.unmade and math.isclose(other.area, best.area, rel_tol=0.01):
                best = other
    return best


def _facet(shape: Any, aim: float, closed: bool) -> Facets:
    BRepMesh_IncrementalMesh(shape, aim * DEVIATION, False, _ANGLE, True)
    faces = [(face, facets_of(face)) for face in map(TopoDS.Face, subshapes(shape, TopAbs_FACE))]
    area, unmade = sum(x.area for _, x in faces), sum(x.unmade for _, x in faces)
    if not closed:
        return Facets(_welded([facets.geometry for _, facets in faces]), area, unmade)
    sound = _welded([facets.geometry for _, facets in faces if not facets.unmade])
    lids = lids_of(sound, [face for face, facets in faces if facets.unmade], unmade)
    if lids.unmade and any(x.unmade and len(x.geometry.faces) for _, x in faces):
        # Triangles that stray are still nearer to their face than a flat lid.
        sound = _welded([facets.geometry for _, facets in faces])
        lids = lids._replace(geometry=lids_of(sound, [], unmade).geometry)
    return Facets(
        _welded([sound, lids.geometry]) if len(lids.geometry.faces) else sound, area, lids.unmade
    )


def _welded(parts: list[Geometry]) -> Geometry:
    """Without the triangles that collapse, as at the tip of a cone."""
    geometry = concatenate([NOTHING, *parts])
    vertices, numbers = np.unique(geometry.vertices + 0.0, axis=0, return_inverse=True)
    faces = numbers.ravel()[geometry.faces]
    return Geometry(vertices, faces).subset(np.flatnonzero(has_three_corners(faces)))
