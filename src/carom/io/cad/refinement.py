"""Split the triangles of a curved face until they lie near its surface."""

from typing import NamedTuple, Protocol

import numpy as np

from carom.io.model import Geometry
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array

# The samples of a triangle, as barycentric coordinates: the middle of each edge, then its own.
_SAMPLES = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1], [2 / 3, 2 / 3, 2 / 3]]) / 2
# Each round quarters an error. A face that needs more was not triangulated soundly to begin with.
_MOST_ROUNDS = 8
_MOST_GROWTH = 50  # in the number of triangles


class Surface(Protocol):
    def points(self, parameters: Float64Array) -> Float64Array:
        """The point at each row of parameters."""

    def distances(
        self, points: Float64Array, parameters: Float64Array, enough: float
    ) -> Float64Array:
        """From each point to the surface near its parameters. Within `enough`, an upper bound."""


class Patch(NamedTuple):
    geometry: Geometry
    parameters: Float64Array  # a row per vertex


def refined(patch: Patch, surface: Surface, deviation: float) -> tuple[Patch, float]:
    """The patch with its outline unchanged, and how far from the surface its samples still are."""
    most = _MOST_GROWTH * len(patch.geometry.faces)
    errors = _errors(patch, patch.geometry.faces, surface, deviation)
    for _ in range(_MOST_ROUNDS):
        ends, edges = _edges_to_split(patch.geometry, errors > deviation)
        if not len(ends) or len(errors) > most:
            break
        kept = (edges < 0).all(axis=1)
        patch = _split(patch, surface, ends, edges)
        new = _errors(patch, patch.geometry.faces[kept.sum() :], surface, deviation)
        errors = np.concatenate([errors[kept], new])
    return patch, float(errors.max())


def _errors(patch: Patch, faces: Int64Array, surface: Surface, deviation: float) -> Float64Array:
    points, parameters = (_SAMPLES @ x[faces] for x in (patch.geometry.vertices, patch.parameters))
    distances = surface.distances(points.reshape(-1, 3), parameters.reshape(-1, 2), deviation)
    return distances.reshape(len(faces), len(_SAMPLES))


def _edges_to_split(geometry: Geometry, astray: BoolArray) -> tuple[Int64Array, Int64Array]:
    """The (k, 2) ends of those edges, and for each edge of each face its row in them, or -1.

    An edge of the outline is never split, since the next face has it too.
    """
    sides = np.stack([geometry.faces, np.roll(geometry.faces, -1, axis=1)], axis=2)
    ends, edges, counts = np.unique(
        np.sort(sides).reshape(-1, 2), axis=0, return_inverse=True, return_counts=True
    )
    edges = edges.reshape(-1, 3)
    lengths = np.linalg.norm(np.diff(geometry.vertices[ends], axis=1)[:, 0], axis=1) * (counts == 2)
    wanted = np.zeros(len(ends), np.bool_)
    wanted[edges[astray[:, :3]]] = True
    wanted[edges[np.arange(len(edges)), lengths[edges].argmax(axis=1)][astray[:, 3]]] = True
    wanted &= counts == 2
    return ends[wanted], np.where(wanted, np.cumsum(wanted) - 1, -1)[edges]


def _split(patch: Patch, surface: Surface, ends: Int64Array, edges: Int64Array) -> Patch:
    """The faces that are not split come first, in their order."""
    added = patch.parameters[ends].mean(axis=1)
    faces, middles = patch.geometry.faces, np.where(edges < 0, -1, edges + len(patch.parameters))
    done = []
    while len(faces):
        is_whole = (middles < 0).all(axis=1)
        done.append(faces[is_whole])
        faces, middles = faces[~is_whole], middles[~is_whole]
        # Each face is turned so that an edge to split comes first, and is halved there.
        turn = ((middles >= 0).argmax(axis=1)[:, None] + np.arange(3)) % 3
        (a, b, c), (ab, bc, ca) = (np.take_along_axis(x, turn, axis=1).T for x in (faces, middles))
        none = np.full_like(a, -1)
        faces, middles = (
            np.c_[[a, ab, c], [ab, b, c]].T,
            np.c_[[none, none, ca], [none, bc, none]].T,
        )
    vertices = np.concatenate([patch.geometry.vertices, surface.points(added)])
    return Patch(
        Geometry(vertices, np.concatenate(done)), np.concatenate([patch.parameters, added])
    )
