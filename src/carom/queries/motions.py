"""Read the operands of a query about things that move."""

from typing import Any

from carom.backends.arguments import AT_REST, ElementQuery, MovingBodies, RigidQuery, Wanted
from carom.backends.interface import Backend
from carom.methods.catalog import choose
from carom.queries.element_inputs import read_element_query, read_swept_mesh
from carom.queries.inputs import read_criterion, read_lengths, read_operands
from carom.queries.intersections import intersections
from carom.runtime.checks import flag, length, real_array
from carom.runtime.errors import InputError
from carom.shapes.base import Jointed, JointedMotion, Operand
from carom.shapes.bodies import Table
from carom.shapes.deformation import Deformation
from carom.shapes.mesh import Mesh
from carom.shapes.rigid_motion import RigidMotion
from carom.shapes.shape import Placed


def is_rigid(a: Any, b: Any) -> bool:
    return isinstance(a, RigidMotion) or isinstance(b, RigidMotion)


def check_rigid_options(groups: Any, method: Any) -> None:
    if groups is not None:
        raise InputError("groups is for deforming meshes; between bodies, use a scene's layers")
    choose(method, {"auto": None, "tree": None})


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
    if isinstance(a, Deformation) or isinstance(b, Deformation):
        raise InputError(
            "a rigid motion cannot be tested against a deforming mesh; give both as vertices,"
            " with mesh.moving_to(vertices)"
        )
    if any(isinstance(x, Jointed) and x._robot._setup.paddings for x in (a, b)):
        raise InputError(
            "a robot with padding cannot be tested against a moving shape; use min_distance"
        )
    check_rigid_options(groups, method)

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
    if not isinstance(a, Deformation) and not isinstance(b, Deformation):
        given = f"{a!r:.80}" if b is None else f"{a!r:.80} and {b!r:.80}"
        raise InputError(f"a or b must be a motion, such as mesh.moving_to(vertices); got {given}")
    gap, name = least
    if real_array(gap, name).ndim == 0 and gap < 0:
        raise InputError(
            f"{name} is {gap}, and only rigid motions take a negative one; between deforming faces"
            " it must be 0 or more"
        )
    meshes = [read_swept_mesh(backend, a, "a")]
    meshes += [] if b is None else [read_swept_mesh(backend, b, "b")]
    return read_element_query(backend, meshes, groups, length(gap, name), method)


def deforming_time(
    backend: Backend, query: ElementQuery, tolerance: float | None, workers: int | None
) -> float:
    if len(query.meshes) > 1 and _collide_at_start(backend, query, workers):
        return 0.0
    return backend.time_of_impact(query, tolerance, workers)


def _collide_at_start(backend: Backend, query: ElementQuery, workers: int | None) -> bool:
    """Faces that cross, and a part inside a solid, may have no elements near each other."""
    (a, b), groups = query.meshes, query.groups
    first, second, _ = read_operands(backend, a.at_start, b.at_start)
    if not backend.collides(first, second, 1, read_criterion(backend, "auto", 0.0, None), workers)[
        0
    ]:
        return False
    if not len(groups):
        return True
    pairs = intersections(a.at_start, b.at_start, workers=workers).pairs
    if not len(pairs):
        return bool(groups.min() < 0 or groups.min() != groups.max())
    of_a, of_b = groups[: len(a.start)], groups[len(a.start) :]
    xp = backend.xp
    labels = xp.hstack([of_a[a.snapshot.faces[pairs[:, 0]]], of_b[b.snapshot.faces[pairs[:, 1]]]])
    return bool(((labels < 0) | (labels != labels[:, :1])).any())
