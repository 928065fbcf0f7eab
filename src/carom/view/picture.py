"""The bodies and clashes of a check, in the form that both the page and the GLB export draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carom.clash.mending import mended
from carom.io.model import Geometry
from carom.io.report import Inspection
from carom.queries.distance import distance
from carom.queries.intersections import intersections
from carom.queries.points import contains
from carom.results.clash import Clash
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.progress import Progress, no_progress
from carom.shapes.mesh import Mesh
from carom.shapes.poses import square_matrices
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
    loaded, parts, placed, filled = inspection.loaded, [], [], []
    solids: dict[Mesh, Mesh] = {}  # what the check took each mesh to hold
    poses = square_matrices(loaded.scene._table().bodies.poses)
    for name, mesh, pose in zip(loaded.scene.names, loaded.meshes, poses, strict=True):
        world = Geometry(mesh.vertices, mesh.faces).transformed(pose)
        parts.append(
            DrawnBody(str(name), world.vertices, world.faces, np.zeros(len(world.faces), bool))
        )
        placed.append(mesh.at(pose))
        if mesh not in solids:
            found = mended(mesh._snapshot)
            solids[mesh] = Mesh(found.solid.vertices, found.solid.faces) if found else mesh
        filled.append(solids[mesh].at(pose))
    marks: list[Mark] = []
    for clash in inspection.clashes:
        progress("drawing clashes", len(marks), len(inspection.clashes))
        marks.append(_mark(clash, parts, placed, filled))
        for body, faces in zip(clash.ids, marks[-1].faces, strict=True):
            parts[body].red[faces] = True
    return Picture(parts, marks, loaded.units)


def _mark(
    clash: Clash, parts: Sequence[DrawnBody], placed: Sequence[Placed], filled: Sequence[Placed]
) -> Mark:
    i, j = clash.ids
    if clash.distance > 0:
        gap = distance(placed[i], placed[j])
        nearest = np.array([gap.face_a]), np.array([gap.face_b])
        return Mark(clash, nearest, np.array([[gap.point_a, gap.point_b]]))
    cut = intersections(placed[i], placed[j])
    first, second = np.unique(cut.pairs[:, 0]), np.unique(cut.pairs[:, 1])
    if clash.kind != "touch":
        first = np.union1d(first, _buried(parts[i], filled[j]))
        second = np.union1d(second, _buried(parts[j], filled[i]))
    return Mark(clash, (first, second), cut.segments)


def _buried(part: DrawnBody, other: Placed) -> Int64Array:
    """The faces of `part` whose first vertex is inside `other`."""
    return np.flatnonzero(contains(other, part.vertices)[part.faces[:, 0]])
