"""Check the operands of a query about pairs of elements."""

from typing import Any

import numpy as np

from carom.backends.arguments import AT_REST, ElementQuery, MovingBodies, Obstacles, SweptMesh
from carom.backends.interface import Backend
from carom.methods.catalog import choose
from carom.methods.method import ELEMENTS_BETWEEN, ELEMENTS_WITHIN
from carom.queries.reading.groups import read_groups
from carom.runtime.errors import InputError
from carom.search.deforming.paths import Joints
from carom.shapes.base import STATE_LOCK, Jointed, JointedMotion, Motion
from carom.shapes.deformation import Deformation
from carom.shapes.ground.capsules import Capsules
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_operand
from carom.shapes.rigid_motion import RigidMotion
from carom.shapes.shape import Placed


def read_element_query(
    backend: Backend, a: Any, b: Any, groups: Any, distance: float, method: Any
) -> ElementQuery:
    """Each operand is a shape, a scene, a robot or a motion, and `b` may be None."""
    given = {"a": a} if b is None else {"a": a, "b": b}
    given = {k: x if isinstance(x, Motion) else as_operand(x, k) for k, x in given.items()}
    meshes = [_read_swept(backend, x, name) for name, x in given.items() if _has_elements(x)]
    if not meshes:
        subject = "a" if b is None else "a or b"
        found = " and ".join(f"{x!r:.80}" for x in given.values())
        raise InputError(
            f"{subject} must be a mesh, curves or points here, not {found}; between rigid bodies,"
            " use manifolds or first_impact"
        )
    chosen = backend.method(ELEMENTS_WITHIN if b is None else ELEMENTS_BETWEEN, method)
    if len(meshes) < len(given):
        _require_cpu(backend)
        check_body_options(groups, method)
        name = "b" if _has_elements(given["a"]) else "a"
        obstacles = _read_obstacles(backend, given[name], name)
        return ElementQuery(meshes, np.empty(0, np.int64), distance, chosen, obstacles=obstacles)
    if any(mesh.dimension < 2 for mesh in meshes):
        _require_cpu(backend)
        choose(method, dict.fromkeys(("auto", "tree", "brute")))
    labels = read_groups(backend, groups, [len(mesh.start) for mesh in meshes], "vertices")
    return ElementQuery(meshes, labels, distance, chosen)


def check_body_options(groups: Any, method: Any) -> None:
    if groups is not None:
        raise InputError("groups is for deforming meshes; between bodies, use a scene's layers")
    choose(method, {"auto": None, "tree": None})


def _require_cpu(backend: Backend) -> None:
    if backend.device is not None:
        raise InputError(
            "on the GPU, contacts and deformations are only between meshes; for curves, points,"
            ' other shapes, scenes, rigid motions and robots, move the mesh with mesh.to("cpu")'
        )


def _has_elements(value: Any) -> bool:
    shape = value._shape if isinstance(value, Placed) else value
    return isinstance(shape, Mesh | Capsules | Deformation)


def _read_swept(backend: Backend, operand: Any, name: str) -> SweptMesh:
    """Read a shape that deforms, or that stands still at one pose or none."""
    if isinstance(operand, Deformation):
        return _read_swept(backend, operand._start, name)._replace(end=operand._end)
    is_placed = isinstance(operand, Placed)
    shape = (operand._shape if is_placed else operand)._frozen()  # an update must not mix states
    more: tuple[Any, ...] = ()
    if isinstance(shape, Mesh):
        snapshot = shape._state
    else:
        snapshot, more = shape._state.cores, (shape._dimension, shape._state.radius)
    if not is_placed:
        return SweptMesh(shape, snapshot, snapshot.vertices, snapshot.vertices, *more)
    if operand._batch is not None:
        raise InputError(f"{name} must be at one pose here, not {operand!r}")
    vertices = backend.posed_vertices(snapshot.vertices, operand._poses)
    return SweptMesh(Placed(shape, operand._poses, None), snapshot, vertices, vertices, *more)


def _read_obstacles(backend: Backend, operand: Any, name: str) -> Obstacles:
    start = operand._start if isinstance(operand, RigidMotion | JointedMotion) else operand
    with STATE_LOCK:
        table = backend.table_with_gaps(start)
        model = start._robot._setup.model if isinstance(start, Jointed) else None
    if table.batch is not None:
        raise InputError(f"{name} must be at one pose here, not {operand!r}")
    twists = operand._twists if isinstance(operand, RigidMotion) else AT_REST
    paddings = np.empty(0) if model is None else model.paddings
    found = Obstacles(MovingBodies(table, table, twists), name == "a", paddings)
    if model is None or start is operand:
        return found
    ends = np.vstack([start._q, operand._end._q])
    joints = Joints(model.frames, model.parts.frames, ends, start._bases[0].copy())
    return found._replace(joints=joints, mounts=model.parts.poses)
