"""Split the parts of a model into their solids."""

from dataclasses import replace

import numpy as np

from carom.io.model import Geometry, Instance, Model
from carom.runtime.arrays import Int64Array
from carom.shapes.mesh import Mesh
from carom.shapes.topology.components import component_labels
from carom.shapes.topology.half_edges import has_three_corners, list_half_edges
from carom.shapes.topology.welding import weld_vertices
from carom.shapes.union.cavities import holders_of_cavities


def split_solids(model: Model) -> Model:
    """The model with an instance for each solid. Instances of one part still share their meshes."""
    geometries = dict.fromkeys(instance.geometry for instance in model.instances)
    solids = {geometry: _solids_of(geometry) for geometry in geometries}
    instances = []
    for whole in model.instances:
        found = solids[whole.geometry]
        instances += [_of_solid(whole, *solid) for solid in found] if len(found) > 1 else [whole]
    return replace(model, instances=instances)


def _of_solid(whole: Instance, name: str, geometry: Geometry) -> Instance:
    if not name:
        return replace(whole, geometry=geometry)
    path = f"{whole.path}/{name}" if whole.path else name
    return replace(whole, name="", stand_in=name, geometry=geometry, path=path)


def _solids_of(geometry: Geometry) -> list[tuple[str, Geometry]]:
    """The name and the faces of each solid, as the file lists them or else as they connect."""
    if geometry.solids:
        names, counts = zip(*geometry.solids, strict=True)
        labels = np.arange(len(counts)).repeat(counts)
    else:
        labels = _label_solids(geometry)
        names = ("",) * (labels.max() + 1)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [(name, geometry.subset(faces)) for name, faces in zip(names, groups, strict=True)]


def _label_solids(geometry: Geometry) -> Int64Array:
    """Per face, the number of its solid, in the order of their first faces.

    A solid is a closed shell with its cavities, or a connected surface that is not closed.
    """
    count = len(geometry.vertices)
    corners = weld_vertices(geometry.vertices)[geometry.faces].astype(np.int64)
    labels = component_labels(count, corners[:, :2].ravel(), corners[:, 1:].ravel())[corners[:, 0]]
    proper = np.flatnonzero(has_three_corners(corners))
    half = list_half_edges(corners[proper])
    closed = np.flatnonzero(~np.isin(labels, labels[proper[half.faces[half.valences & 1 == 1]]]))
    if len(closed):
        snapshot = Mesh(geometry.vertices, geometry.faces[closed])._snapshot
        if (shells := snapshot.connectivity.topology.shells) is None:
            labels[closed] = count
        else:
            labels[closed] = count + holders_of_cavities(snapshot.shell_set(shells))[shells.labels]
    _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[labels]
