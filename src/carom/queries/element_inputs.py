"""Check the operands of a query about vertex-face and edge-edge pairs."""

from typing import Any, cast

from carom.backends.arguments import ElementQuery, SweptMesh
from carom.backends.interface import Backend
from carom.methods.method import ELEMENTS_BETWEEN, ELEMENTS_WITHIN
from carom.queries.groups import read_groups
from carom.runtime.errors import InputError
from carom.shapes.deformation import Deformation
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed


def read_still_mesh(backend: Backend, value: Any, name: str) -> SweptMesh:
    """Read a mesh that does not move, at one pose or none."""
    operand = as_operand(value, name)
    mesh = operand._shape if isinstance(operand, Placed) else operand
    if not isinstance(mesh, Mesh):
        raise InputError(f"{name} must be a mesh here, not {operand!r}")
    mesh = cast(Mesh, mesh._frozen())  # an update meanwhile must not mix two states
    snapshot = mesh._state
    if not isinstance(operand, Placed):
        return SweptMesh(mesh, snapshot, snapshot.vertices, snapshot.vertices)
    if operand._batch is not None:
        raise InputError(f"{name} must be at one pose here, not {operand!r}")
    vertices = backend.posed_vertices(snapshot.vertices, operand._poses)
    return SweptMesh(Placed(mesh, operand._poses, None), snapshot, vertices, vertices)


def read_swept_mesh(backend: Backend, value: Any, name: str) -> SweptMesh:
    """Read a deforming mesh, or a mesh that stands still."""
    if isinstance(value, Deformation):
        return read_still_mesh(backend, value._start, name)._replace(end=value._end)
    return read_still_mesh(backend, value, name)


def read_element_query(
    backend: Backend, meshes: list[SweptMesh], groups: Any, distance: float, method: Any
) -> ElementQuery:
    chosen = backend.method(ELEMENTS_WITHIN if len(meshes) == 1 else ELEMENTS_BETWEEN, method)
    labels = read_groups(backend, groups, [len(mesh.start) for mesh in meshes], "vertices")
    return ElementQuery(meshes, labels, distance, chosen)
