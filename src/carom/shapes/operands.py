"""Recognise the shapes that users pass to queries."""

import sys
import weakref
from typing import Any

from carom.gpu.select import host_array
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError
from carom.shapes.base import Motion, Operand
from carom.shapes.mesh import Mesh
from carom.shapes.poses import IDENTITY
from carom.shapes.shape import Placed, Shape

# For each live Trimesh, by identity: the hash of its content, and the mesh that was made from it.
_converted: dict[int, tuple[int, Mesh]] = {}


def as_operand(value: Any, name: str) -> Operand:
    """The value itself, or a `Mesh` for a `trimesh.Trimesh`."""
    if isinstance(value, Operand):
        return value
    if isinstance(value, Motion):
        raise InputError(f"{name} is a motion, which this query does not take; see time_of_impact")
    if hasattr(value, "_setup"):
        raise InputError(f"{name} is a robot with no configuration; write robot.at(q)")
    trimesh = sys.modules.get("trimesh")  # whoever holds a Trimesh has imported it
    if trimesh is None or not isinstance(value, trimesh.Trimesh):
        raise InputError(
            f"{name} must be a carom shape, a placed shape or a trimesh.Trimesh,"
            f" not {type(value).__name__}"
        )
    return _from_trimesh(value)


def as_instance(value: Any, name: str) -> tuple[Shape, Float64Array]:
    """A shape and its one (3, 4) pose."""
    operand = as_operand(value, name)
    if isinstance(operand, Shape):
        return operand, IDENTITY[0]
    if not isinstance(operand, Placed) or operand._batch is not None:
        raise InputError(f"{name} must be one shape at one pose, not {operand!r}")
    return operand._shape, host_array(operand._device, operand._poses)[0]


def _from_trimesh(source: Any) -> Mesh:
    """A `Mesh`, built once per content. The bytes are hashed, as trimesh's hash misses edits."""
    content = hash((source.vertices.tobytes(), source.faces.tobytes()))
    known = _converted.get(id(source))
    if known is not None and known[0] == content:
        return known[1]
    mesh = Mesh(source.vertices, source.faces)
    if known is None:
        weakref.finalize(source, _converted.pop, id(source), None)
    _converted[id(source)] = content, mesh
    return mesh
