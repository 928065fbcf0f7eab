"""The bodies and clashes of a check, with the faces and the curves that a GLB file shows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carom.io.model import Geometry
from carom.queries.distance import distance
from carom.queries.intersections import intersections
from carom.queries.points import contains
from carom.results.clash import Clash
from carom.review.bodies import CheckedBodies
from carom.review.report import Inspection
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.progress import Progress, no_progress
from carom.shapes.shape import Placed

Colour = tuple[int, int, int]  # sRGB
GREY, RED, YELLOW = (135, 146, 160), (205, 15, 25), (255, 215, 0)
BODY_OPACITY = 0.3  # so that a fault shows through the parts round it


class DrawnBody(NamedTuple):
    """One body of the assembly, with the faces that are to be red."""

    name: str
    vertices: Float64Array  # in world coordinates
    faces: Int64Array
    red: BoolArray  # for each face, whether it is in some clash


class Mark(NamedTuple):
    """One clash, with the faces and the curve that show it."""

    clash: Clash
    faces: tuple[Int64Array, Int64Array]  # of each body: those that meet, are buried or are nearest
    curve: Float64Array  # (k, 2, 3): where the surfaces meet, or the line across the gap


class Picture(NamedTuple):
    """All that is drawn of one check."""

    parts: list[DrawnBody]  # by id
    marks: list[Mark]  # the worst first
    units: str | None


def picture_of(inspection: Inspection, progress: Progress = no_progress) -> Picture:
    """Find the faces and the curve of every clash of an inspection."""
    bodies, parts = inspection.bodies, []
    for name, mesh, pose in zip(bodies.names, bodies.meshes, bodies.poses, strict=True):
        world = Geometry(mesh.vertices, mesh.faces).transformed(pose)
        parts.append(DrawnBody(name, world.vertices, world.faces, np.zeros(len(world.faces), bool)))
    marks: list[Mark] = []
    for clash in inspection.clashes:
        progress("drawing clashes", len(marks), len(inspection.clashes))
        marks.append(_mark(clash, parts, bodies))
        for body, faces in zip(clash.ids, marks[-1].faces, strict=True):
            parts[body].red[faces] = True
    return Picture(parts, marks, bodies.loaded.units)


def _mark(clash: Clash, parts: Sequence[DrawnBody], bodies: CheckedBodies) -> Mark:
    i, j = clash.ids
    if clash.distance > 0:
        gap = distance(bodies.placed(i), bodies.placed(j))
        nearest = np.array([gap.face_a]), np.array([gap.face_b])
        return Mark(clash, nearest, np.array([[gap.point_a, gap.point_b]]))
    cut = intersections(bodies.placed(i), bodies.placed(j))
    first, second = np.unique(cut.pairs[:, 0]), np.unique(cut.pairs[:, 1])
    if clash.kind != "touch":
        first = np.union1d(first, _buried(parts[i], bodies.filled(j)))
        second = np.union1d(second, _buried(parts[j], bodies.filled(i)))
    return Mark(clash, (first, second), cut.segments)


def _buried(part: DrawnBody, other: Placed) -> Int64Array:
    """The faces of `part` whose first vertex is inside `other`."""
    return np.flatnonzero(contains(other, part.vertices)[part.faces[:, 0]])
