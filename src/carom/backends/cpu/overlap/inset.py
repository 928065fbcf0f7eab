"""A solid mesh with its faces moved inward, which is what a negative margin tests."""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.rays.cast import raycast
from carom.geometry.vectors import ZERO, put
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.containment import is_inside
from carom.search.surface.normals import face_normal
from carom.shapes.bodies import Bodies, body_at, lone_table
from carom.shapes.kept import kept
from carom.shapes.poses import IDENTITY
from carom.shapes.snapshot import Snapshot

_LONGEST_STEP = 4.0  # in margins: how far a sharp corner may move for its faces to keep up
_FLAT = 1e-4  # of the largest eigenvalue: a crease of under a degree counts as none
_TO_THE_MIDDLE = 0.49  # of the way to the far side, so that a thin wall is not turned inside out
# Of the size and of the coordinates: a length that rounding and the gap that counts as touching
# stay below. It is added to the inset, so that an overlap of just the margin does not count.
_SPARE, _ROUNDING = 2.0**-33, 2.0**-48
_ASKEW = 0.5376, 0.7168, 0.4440  # a unit vector in no plane that a designer would draw
_MOST_KEPT = 2  # a scene needs each mesh at the margin and at half of it
_FACES_PER_SPAN, _VERTICES_PER_SPAN = 1 << 12, 1 << 16


class _Steps(NamedTuple):
    per_unit: Float64Array  # (vertices, 3): the move for each unit by which the faces move
    most: Float64Array  # (vertices,): the units after which the vertex stops


class _Planes(NamedTuple):
    """The planes that the vertices must follow, one per row."""

    vertices: Int64Array
    normals: Float64Array  # outward, of unit length
    weights: Float64Array


def inset(mesh: Snapshot, distance: float, workers: int | None) -> Snapshot:
    """The mesh with each face at least `distance` further in, where corners and walls allow."""
    known: dict[float, Snapshot] = kept(mesh, __name__, "insets", dict)
    found = known.get(distance)
    if found is None:
        steps = kept(mesh, __name__, "steps", lambda: _find_steps(mesh, workers))
        units = np.minimum(steps.most, distance + _spare(mesh))
        vertices = mesh.vertices + units[:, None] * steps.per_unit
        found = mesh.moved(vertices, np.abs(vertices).max(), workers).with_cavities_of(mesh)
        if len(known) >= _MOST_KEPT:
            known.clear()
        known[distance] = found
    return found


def _spare(mesh: Snapshot) -> float:
    return _SPARE * np.ptp(mesh.bounds, axis=0).max() + _ROUNDING * np.abs(mesh.bounds).max()


def _find_steps(mesh: Snapshot, workers: int | None) -> _Steps:
    table, welded = lone_table(mesh.record, mesh, IDENTITY, None, True), mesh.connectivity.welded
    normals = np.empty((len(mesh.faces), 3))
    step = partial(_outward_normals, table.bodies, normals)
    parallel_map(lambda span: step(*span), spans(len(normals), _FACES_PER_SPAN), workers)
    has_area = normals.any(axis=1)
    corners = welded[mesh.faces[has_area]].astype(np.int64)
    planes = _planes_of(mesh.vertices * mesh.tree.scale, corners, normals[has_area])
    moves = _following(planes, len(welded))

    # A ray finds the far side. It starts a little askew, as a move may run along a face.
    lengths, most = np.linalg.norm(moves, axis=1), np.zeros(len(moves))
    moving = np.flatnonzero(lengths)
    origins = mesh.vertices[moving] + _spare(mesh) * (32 * moves[moving] + _ASKEW)
    hits = raycast(table, origins, moves[moving], np.array([np.inf]), workers)
    leaves = (hits.normal * moves[moving]).sum(axis=1) > 0
    most[moving] = np.where(leaves, _TO_THE_MIDDLE * hits.distance / lengths[moving], np.inf)
    return _Steps(moves[welded], most[welded])


def _planes_of(vertices: Float64Array, corners: Int64Array, normals: Float64Array) -> _Planes:
    """Each face's plane at its corners, weighted by its angle there, and a wall at each open edge.

    The wall stands for the face that is missing beyond a rim or a T-junction.
    """
    starts, ends, tips = (np.roll(corners, -k, axis=1).ravel() for k in range(3))
    edges, sides = vertices[ends] - vertices[starts], vertices[tips] - vertices[starts]
    areas, normals = np.linalg.norm(np.cross(edges, sides), axis=1), normals.repeat(3, axis=0)
    angles = np.arctan2(areas, (edges * sides).sum(axis=1))
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    rim = np.flatnonzero(counts[numbers] == 1)
    walls = np.cross(edges[rim], normals[rim])
    walls *= -np.sign((walls * sides[rim]).sum(axis=1, keepdims=True))
    walls /= np.linalg.norm(edges[rim], axis=1, keepdims=True)
    return _Planes(
        np.concatenate([starts, starts[rim], ends[rim]]),
        np.concatenate([normals, walls, walls]),
        np.concatenate([angles, np.ones(2 * len(rim))]),
    )


def _following(planes: _Planes, count: int) -> Float64Array:
    """Each vertex's move as its planes go in by 1: exact for three, or else by least squares."""
    vertices, normals, weights = planes

    def summed(values: Float64Array) -> Float64Array:
        return np.stack([np.bincount(vertices, weights * x, count) for x in values.T], axis=1)

    moments = np.stack([summed(normals * normals[:, [axis]]) for axis in range(3)], axis=1)
    moves = summed(-normals)
    for span in spans(count, _VERTICES_PER_SPAN):
        inverses = np.linalg.pinv(moments[slice(*span)], rtol=_FLAT, hermitian=True)
        moves[slice(*span)] = np.einsum("nij,nj->ni", inverses, moves[slice(*span)])
    # A move that takes all its planes inward is lengthened until the slowest of them keeps up.
    slowest = np.full(count, np.inf)
    np.minimum.at(slowest, vertices, -(moves[vertices] * normals).sum(axis=1))
    moves /= np.where(slowest > _FLAT, slowest.clip(1 / _LONGEST_STEP, 1), 1)[:, None]
    return moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True) / _LONGEST_STEP, 1)


@kernel
def _outward_normals(bodies: Bodies, normals: Float64Array, start: int, stop: int) -> None:
    """Unit vectors, or zero for a face of no area."""
    body = body_at(bodies, 0)
    for face in range(start, stop):
        put(normals[face], face_normal(body, body.tree.scale, face, ZERO, is_inside))
