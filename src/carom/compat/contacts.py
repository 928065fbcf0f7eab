"""The contacts of two objects that collide: one for each pair of faces or convex objects."""

import math
from typing import NamedTuple

import numpy as np

from carom.compat.lineup import Member
from carom.compat.records import Contact
from carom.geometry.convex.pair import overlap_between
from carom.geometry.vectors import greater
from carom.queries.intersections import intersections
from carom.queries.points import contains
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import Bodies, body_at
from carom.shapes.convex_sets import element_set
from carom.shapes.poses import posed_vertices
from carom.shapes.shape import Placed

_FACES_PER_CHUNK = 2048


class Overlaps(NamedTuple):
    faces: Int64Array  # (k, 2), with -1 for a convex object
    depths: Float64Array
    normals: Float64Array
    points: Float64Array  # (k, 2, 3): on the first object and on the second


def contacts_between(a: Member, b: Member) -> list[Contact]:
    faces, depths, normals, points = overlaps_between(a, b)
    return list(map(Contact, *faces.T.tolist(), normals, points.mean(axis=1), depths.tolist()))


def overlaps_between(a: Member, b: Member) -> Overlaps:
    """Normals run from `a` to `b`, but as in FCL always from a surface to a convex object."""
    if b.geometry.is_convex:
        return _against_convex(a, b)
    if a.geometry.is_convex:
        found = _against_convex(b, a)
        return found._replace(faces=found.faces[:, ::-1], points=found.points[:, ::-1])
    return _between_surfaces(a, b)


def _world_vertices(member: Member) -> Float64Array:
    return posed_vertices(member.geometry.mesh._snapshot.vertices, member.pose, 0)[0]


def _against_convex(a: Member, solid: Member) -> Overlaps:
    if a.geometry.is_convex:
        shape, faces = Placed(a.geometry.hull, a.pose, None), np.array([-1])
    else:
        shape, faces = a.placed, _faces_meeting(a, solid)
    bodies = shape._table().bodies, Placed(solid.geometry.hull, solid.pose, None)._table().bodies
    depths, vectors = np.empty(len(faces)), np.empty((len(faces), 3, 3))
    parallel_map(
        lambda span: _overlap_elements(*bodies, faces, depths, vectors, *span),
        spans(len(faces), _FACES_PER_CHUNK),
        None,
    )
    pairs = np.column_stack([faces, np.full(len(faces), -1)])
    return Overlaps(pairs, depths, vectors[:, 0], vectors[:, 1:])


def _faces_meeting(surface: Member, solid: Member) -> Int64Array:
    """Exact: a face either meets the solid's own faces, or is inside with all of its corners."""
    vertices, corners = _world_vertices(surface), _world_vertices(solid)
    inside = ((vertices >= corners.min(axis=0)) & (vertices <= corners.max(axis=0))).all(axis=1)
    inside[inside] = contains(solid.placed, vertices[inside])
    meeting = inside[surface.geometry.mesh.faces[:, 0]]
    meeting[intersections(surface.placed, solid.placed).pairs[:, 0]] = True
    return np.flatnonzero(meeting)


@kernel
def _overlap_elements(
    a: Bodies,
    b: Bodies,
    faces: Int64Array,
    depths: Float64Array,
    vectors: Float64Array,
    start: int,
    stop: int,
) -> None:
    first, solid = body_at(a, 0), element_set(body_at(b, 0), 0)
    for row in range(start, stop):
        gap = overlap_between(
            element_set(first, greater(faces[row], 0)), solid, -math.inf, math.inf
        )
        depths[row] = greater(-gap.distance, 0.0)
        for k, vector in enumerate((gap.normal, gap.point_a, gap.point_b)):
            vectors[row, k, 0], vectors[row, k, 1], vectors[row, k, 2] = vector


def _between_surfaces(a: Member, b: Member) -> Overlaps:
    """Of two faces that cross, the one that reaches less far behind the other gives the depth."""
    cut = intersections(a.placed, b.placed)
    first, second = (
        _world_vertices(member)[member.geometry.mesh.faces[faces]]
        for member, faces in zip((a, b), cut.pairs.T, strict=True)
    )
    normals_a, depths_a = _reach_behind(first, a.pose, second)
    normals_b, depths_b = _reach_behind(second, b.pose, first)
    depths = np.minimum(depths_a, depths_b)
    normals = np.where((depths_a < depths_b)[:, None], normals_a, -normals_b)
    normals[depths == np.inf], depths[depths == np.inf] = (0, 0, 1), 0  # neither has a plane
    middles = cut.segments.mean(axis=1, keepdims=True)
    return Overlaps(cut.pairs, depths, normals, middles.repeat(2, axis=1))


def _reach_behind(
    faces: Float64Array, pose: Float64Array, others: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Each face's outward normal, and how far the other is behind it: inf if it has no area."""
    sides, outward = faces[:, 1:] - faces[:, :1], np.linalg.slogdet(pose[0, :, :3]).sign
    with np.errstate(invalid="ignore"):
        sides /= np.abs(sides).max(axis=(1, 2), keepdims=True)
        normals = outward * np.cross(sides[:, 0], sides[:, 1])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    depths = ((faces[:, :1] - others) * normals[:, None]).sum(axis=2).max(axis=1, initial=0)
    return normals, np.where(np.isfinite(normals).all(axis=1), depths, np.inf)
