"""A `Trimesh` as trimesh's manager sees it: a solid if it is convex, and otherwise a surface."""

import sys
import weakref
from functools import cached_property
from typing import Any

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.errors import InputError
from carom.shapes.convex import Convex
from carom.shapes.mesh import Mesh

_SAMPLED_FACES = 48
# Of the mesh's diagonal: ten times the valley that trimesh overlooks at an edge.
_CORNER_NOISE = 1e-4


class SharedGeometry:
    """An immutable copy of a mesh, which all objects with the same arrays share."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.is_convex = mesh, mesh.solid

    @cached_property
    def hull(self) -> Convex:
        """The convex hull, for measuring depths. Collisions are decided on the faces."""
        return Convex(self.mesh.vertices[np.unique(self.mesh.faces)])


_by_content: "weakref.WeakValueDictionary[tuple[bytes, bytes], SharedGeometry]"
_by_content = weakref.WeakValueDictionary()
# For each live Trimesh, by identity: keeps its tree between queries that do not add it.
_last_copy: dict[int, SharedGeometry] = {}


def geometry_of(source: Any, name: str) -> SharedGeometry:
    """The shared copy of a `Trimesh` as it is now.

    Copies are looked up by the bytes of the arrays, because trimesh's own hash misses some edits.
    """
    trimesh = sys.modules.get("trimesh")  # whoever holds a Trimesh has imported it
    if trimesh is None or not isinstance(source, trimesh.Trimesh):
        raise InputError(f"{name} must be a trimesh.Trimesh, not {type(source).__name__}")
    vertices, faces = np.asarray(source.vertices), np.asarray(source.faces)
    content = vertices.tobytes(), faces.tobytes()
    geometry = _by_content.get(content)
    if geometry is None:
        mesh = Mesh(vertices, faces, solid=False)
        # A new Trimesh is asked, since the source may remember its answer from before an edit.
        if _may_be_convex(vertices, faces) and (
            trimesh.Trimesh(vertices, faces, process=False).is_convex
        ):
            mesh = Mesh(vertices, faces, solid=True)
        geometry = _by_content[content] = SharedGeometry(mesh)
    if id(source) not in _last_copy:
        weakref.finalize(source, _last_copy.pop, id(source), None)
    _last_copy[id(source)] = geometry
    return geometry


def _may_be_convex(vertices: Float64Array, faces: Int64Array) -> bool:
    """False if a sample of the faces shows that the mesh is plainly not convex.

    This spares most meshes trimesh's `is_convex`, which costs as much as building ten BVHs.
    """
    if len(faces) < 2:
        return False
    corners = vertices[faces[np.linspace(0, len(faces) - 1, _SAMPLED_FACES).astype(np.int64)]]
    corners = corners - corners[0, 0]
    sides = corners[:, 1:] - corners[:, :1]
    normals, points = np.cross(sides[:, 0], sides[:, 1]), corners.reshape(-1, 3)
    rise = (points @ normals.T).max(axis=0) - (normals * corners[:, 0]).sum(axis=1)
    # Moving a corner by some distance changes its face's normal by that times the opposite side.
    size = 2 * np.abs(points).max()
    return bool((rise <= _CORNER_NOISE * size**2 * np.abs(sides).sum(axis=(1, 2))).all())
