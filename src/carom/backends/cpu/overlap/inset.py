"""A solid mesh with its faces moved inward, which is what a negative margin tests."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.points.surface import face_normal
from carom.backends.cpu.rays.cast import raycast
from carom.geometry.vectors import (
    ZERO,
    add,
    cross,
    dot,
    norm,
    point_at,
    put,
    scaled,
    subtract,
    triangle_at,
)
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import kernel
from carom.runtime.threads import parallel_map, spans
from carom.search.containment import is_inside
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
_MOST_KEPT = 2  # a scene needs each mesh at the margin and at half of it
_FACES_PER_SPAN = 4096


class _Steps(NamedTuple):
    per_unit: Float64Array  # (vertices, 3): the move for each unit by which the faces move
    most: Float64Array  # (vertices,): the units after which the vertex stops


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
    """A vertex follows the planes of its faces: exactly for three, or else by least squares."""
    table, welded = lone_table(mesh.record, mesh, IDENTITY, None, True), mesh.connectivity.welded
    normals, corners = np.empty((len(mesh.faces), 3)), welded[mesh.faces]
    step = partial(_outward_normals, table.bodies, normals)
    parallel_map(lambda span: step(*span), spans(len(normals), _FACES_PER_SPAN), workers)
    moments, sums = np.zeros((len(welded), 3, 3)), np.zeros((len(welded), 3))
    _add_planes(mesh.vertices, corners, mesh.tree.scale, normals, moments, sums)
    moves = np.empty_like(sums)
    for span in spans(len(moves), 16 * _FACES_PER_SPAN):
        rows = slice(*span)
        inverses = np.linalg.pinv(moments[rows], rtol=_FLAT, hermitian=True)
        moves[rows] = -np.einsum("nij,nj->ni", inverses, sums[rows])
    # A move that takes all its faces inward is lengthened until the slowest of them keeps up.
    rates, slowest = -np.einsum("fkj,fj->fk", moves[corners], normals), np.full(len(moves), np.inf)
    has_area = normals.any(axis=1)
    np.minimum.at(slowest, corners[has_area].ravel(), rates[has_area].ravel())
    moves /= np.where(slowest > 0, slowest.clip(1 / _LONGEST_STEP, 1), 1)[:, None]
    lengths = np.linalg.norm(moves, axis=1)
    moves /= np.maximum(lengths / _LONGEST_STEP, 1)[:, None]

    moving, most = np.flatnonzero(lengths > 0), np.zeros(len(moves))
    origins = mesh.vertices[moving] + moves[moving] * (8 * _spare(mesh))
    room = raycast(table, origins, moves[moving], np.array([np.inf]), workers).distance
    most[moving] = _TO_THE_MIDDLE * room / np.minimum(lengths[moving], _LONGEST_STEP)
    return _Steps(moves[welded], most[welded])


@kernel
def _outward_normals(bodies: Bodies, normals: Float64Array, start: int, stop: int) -> None:
    """Unit vectors, or zero for a face of no area."""
    body = body_at(bodies, 0)
    for face in range(start, stop):
        put(normals[face], face_normal(body, body.tree.scale, face, ZERO, is_inside))


@kernel
def _add_planes(
    vertices: Float64Array,
    corners: IndexArray,
    scale: float,
    normals: Float64Array,
    moments: Float64Array,
    sums: Float64Array,
) -> None:
    """Sum n nᵀ and n over the faces round each vertex, weighted by their angles there."""
    for face in range(len(corners)):
        triangle, normal = triangle_at(vertices, corners, face), point_at(normals, face)
        for k in range(3):
            u = scaled(subtract(triangle[(k + 1) % 3], triangle[k]), scale)
            v = scaled(subtract(triangle[(k + 2) % 3], triangle[k]), scale)
            weighted, vertex = (
                scaled(normal, math.atan2(norm(cross(u, v)), dot(u, v))),
                corners[face, k],
            )
            put(sums[vertex], add(point_at(sums, vertex), weighted))
            for axis in range(3):
                row = add(point_at(moments[vertex], axis), scaled(weighted, normal[axis]))
                put(moments[vertex, axis], row)
