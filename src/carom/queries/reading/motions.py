"""Read the operands of a query about things that move."""

from typing import Any

from carom.backends.arguments import (
    AT_REST,
    ElementQuery,
    MovingBodies,
    RigidQuery,
    SweptMesh,
    Wanted,
)
from carom.backends.interface import Backend
from carom.queries.reading.elements import check_body_options, read_element_query
from carom.queries.reading.operands import read_criterion, read_lengths, read_operands
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, length, real_array
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.base import Jointed, JointedMotion, Motion, Operand
from carom.shapes.bodies import Table, lone_table
from carom.shapes.deformation import Deformation
from carom.shapes.mesh import Mesh
from carom.shapes.rigid_motion import RigidMotion
from carom.shapes.shape import Placed


def is_rigid(a: Any, b: Any) -> bool:
    deforms = isinstance(a, Deformation) or isinstance(b, Deformation)
    return (isinstance(a, RigidMotion) or isinstance(b, RigidMotion)) and not deforms


def read_exact(exact: Any, min_distance: Any, *operands: Any) -> bool:
    """The option `exact`, if the question is one that it can decide."""
    if not flag(exact, "exact"):
        return False
    if any(isinstance(x, RigidMotion | JointedMotion) for x in operands):
        raise InputError(
            "exact is for vertices that move in straight lines, and those of a rigid motion or a"
            " robot may turn; leave it out, or use mesh.moving_to(vertices)"
        )
    for operand in operands:
        shape = operand._start if isinstance(operand, Deformation) else operand
        shape = shape._shape if isinstance(shape, Placed) else shape
        if isinstance(shape, Operand) and not isinstance(shape, Mesh):
            raise InputError(
                f"exact is for meshes, and the gap to {operand!r:.80} is measured only to within"
                " rounding; leave it out"
            )
    if real_array(min_distance, "min_distance").any():
        raise InputError(
            f"exact decides whether elements touch, so min_distance must be 0, not {min_distance};"
            " a gap is measured only to within rounding, so leave exact out to keep one"
        )
    return True


def read_rigid(
    backend: Backend,
    a: Any,
    b: Any,
    least: tuple[Any, str],
    tolerance: float | None,
    groups: Any,
    method: Any,
    wanted: Wanted,
) -> tuple[RigidQuery, int | None]:
    """The query and the size of its batch. `least` is the gap that counts, and its option's name.

    At least one operand is a `RigidMotion`, and the other may be a shape or a scene at rest.
    """
    if any(isinstance(x, Jointed) and x._robot._setup.paddings for x in (a, b)):
        raise InputError(
            "a robot with padding cannot be tested against a moving shape; use min_distance"
        )
    check_body_options(groups, method)

    def moving(operand: Any, start: Table) -> MovingBodies:
        if isinstance(operand, RigidMotion):
            return MovingBodies(start, backend.table(operand._end), operand._twists)
        return MovingBodies(start, start, AT_REST)

    if b is None:
        first, second = backend.table(a._start), None
        if first.ids is None:
            raise InputError("b is missing; a shape in rigid motion cannot meet itself")
        batch = first.batch
    else:
        starts = [x._start if isinstance(x, RigidMotion) else x for x in (a, b)]
        first, second, batch = read_operands(backend, *starts)
    sides = moving(a, first), None if second is None else moving(b, second)
    gaps = read_lengths(backend, *least, batch, signed=True)
    return RigidQuery(*sides, 1 if batch is None else batch, gaps, tolerance, wanted), batch


def read_deforming(
    backend: Backend, a: Any, b: Any, least: tuple[Any, str], groups: Any, method: Any
) -> ElementQuery:
    if not isinstance(a, Motion) and not isinstance(b, Motion):
        given = f"{a!r:.80}" if b is None else f"{a!r:.80} and {b!r:.80}"
        raise InputError(f"a or b must be a motion, such as mesh.moving_to(vertices); got {given}")
    gap, name = least
    if real_array(gap, name).ndim == 0 and gap < 0:
        raise InputError(
            f"{name} is {gap}, and only rigid motions take a negative one; between deforming faces"
            " it must be 0 or more"
        )
    return read_element_query(backend, a, b, groups, length(gap, name), method)


def deforming_time(
    backend: Backend, query: ElementQuery, tolerance: float | None, workers: int | None
) -> float:
    if _collide_at_start(backend, query, workers):
        return 0.0
    return backend.time_of_impact(query, tolerance, workers)


def _cores(backend: Backend, mesh: SweptMesh) -> Table:
    """A mesh at the start, or the edges of curves or the centres of points as one."""
    if mesh.dimension == 2:
        return backend.table(mesh.at_start)
    return lone_table(mesh.snapshot.record, mesh.snapshot, mesh.at_start._poses, None, True)


def _collide_at_start(backend: Backend, query: ElementQuery, workers: int | None) -> bool:
    """Faces that cross, and a part inside a solid, may have no elements near each other."""
    a, b, groups = query.meshes[0], query.meshes[-1], query.groups
    if query.obstacles is not None:
        first, second = backend.table(a.at_start), query.obstacles.moving.start
    elif len(query.meshes) == 1 or max(a.dimension, b.dimension) < 2:
        return False
    else:
        first, second = _cores(backend, a), _cores(backend, b)
    criterion = read_criterion(backend, "auto", 0.0, None)
    if not backend.collides(first, second, 1, criterion, workers)[0]:
        return False
    if not len(groups):
        return True
    counter = PairCounter(DEFAULT_MAX_PAIRS)
    pairs = backend.intersections(first, second, 1, criterion.method, counter, workers).pairs
    if not len(pairs):
        return bool(groups.min() < 0 or groups.min() != groups.max())
    of_a, of_b = groups[: len(a.start)], groups[len(a.start) :]
    xp = backend.xp
    labels = xp.hstack([of_a[a.snapshot.faces[pairs[:, 0]]], of_b[b.snapshot.faces[pairs[:, 1]]]])
    return bool(((labels < 0) | (labels != labels[:, :1])).any())
