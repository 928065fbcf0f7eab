"""The places at which a mesh passes through itself."""

from typing import NamedTuple

import numpy as np

from carom.results.intersections import Intersections
from carom.runtime.arrays import Float64Array
from carom.shapes.mesh import Mesh
from carom.shapes.topology.components import component_labels


class Crossing(NamedTuple):
    """Pairs of faces that meet and are connected to each other, in the mesh's own frame."""

    point: Float64Array  # on the curve, near its middle
    curve: Float64Array  # (pairs, 2, 3)


def crossings_of(mesh: Mesh, found: Intersections) -> list[Crossing]:
    """The places of a mesh's self-intersections, those with the most pairs of faces first."""
    if not len(found):
        return []
    corners = mesh._snapshot.connectivity.welded[mesh.faces[found.pairs]].reshape(-1, 6)
    links = corners[:, :-1].ravel(), corners[:, 1:].ravel()
    labels = component_labels(len(mesh.vertices), *links)[corners[:, 0]]
    counts = np.unique(labels, return_counts=True)[1]
    curves = np.split(found.segments[np.argsort(labels, kind="stable")], np.cumsum(counts)[:-1])
    return [Crossing(_middle(curve), curve) for curve in sorted(curves, key=len, reverse=True)]


def _middle(curve: Float64Array) -> Float64Array:
    middles = curve.mean(axis=1)
    return middles[np.linalg.norm(middles - middles.mean(axis=0), axis=1).argmin()]
