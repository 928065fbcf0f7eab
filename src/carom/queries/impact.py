"""When things that move first meet."""

import math
from typing import Any

import numpy as np

from carom.backends.arguments import ElementQuery, MovingBodies, SweptMesh
from carom.backends.cpu.ccd.pair_times import DEFAULT_TOLERANCE
from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.geometry.vectors import ZERO
from carom.methods.catalog import choose
from carom.methods.method import Method
from carom.queries.collide import collides
from carom.queries.element_inputs import read_element_query, read_swept_mesh
from carom.queries.inputs import read_operands
from carom.queries.intersections import intersections
from carom.results.element_pairs import Impacts
from carom.runtime.arrays import Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS, length, lengths, real_array, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.bodies import Table
from carom.shapes.deformation import Deformation
from carom.shapes.rigid_motion import RigidMotion

_AT_REST = np.zeros((1, 2, 3))


def time_of_impact(
    a: Any,
    b: Any = None,
    *,
    min_distance: Any = 0.0,
    tolerance: float | None = None,
    groups: Any = None,
    method: str | Method = "auto",
    workers: int | None = None,
) -> Any:
    """A time in [0, 1] just before two things come within `min_distance`, or `inf` if they do not.

    - `mesh.moving_to(vertices)` is tested against another such motion, or a mesh that stands still.
      Without `b` it is tested against itself, leaving out pairs of elements that share a vertex.
      `groups` is as in `contacts`.
    - `shape.at(start).moving_to(end)` is tested against another such motion, or any shape or scene
      that stands still. A batch of motions gives (n,) times, and may have a `min_distance` each.
      A negative one allows an overlap of that depth, as a negative `margin` does in `collides`.

    Operands that start no further apart than `min_distance` give 0. Otherwise the time is above 0,
    and the gap stays above `min_distance` up to and including it. The gap is then at most
    `min_distance + tolerance`, unless an iteration limit was reached, which errs early. The default
    tolerance is 1e-6 of the smaller operand's diagonal.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> dart = carom.Mesh([[1, 1, 1], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> time = time_of_impact(dart.moving_to(dart.vertices - [0, 0, 100]), floor)
    >>> round(time, 6), time < 0.01
    (0.01, True)
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    tolerance = None if tolerance is None else length(tolerance, "tolerance")
    with backend.session():
        if isinstance(a, RigidMotion) or isinstance(b, RigidMotion):
            first, second, batch = _read_rigid(backend, a, b, groups, method)
            rows, gaps = (
                1 if batch is None else batch,
                lengths(min_distance, "min_distance", batch, signed=True),
            )
            times = backend.rigid_time_of_impact(first, second, rows, gaps, tolerance, workers)
            return float(times[0]) if batch is None else times
        query = _read_deforming(backend, a, b, min_distance, groups, method)
        if b is not None and _collide_at_start(
            query.meshes[0], query.meshes[1], query.groups, workers
        ):
            return 0.0
        return backend.time_of_impact(query, _or_default(tolerance, backend, query), workers)


def impacts(
    a: Any,
    b: Any = None,
    *,
    min_distance: float = 0.0,
    tolerance: float | None = None,
    groups: Any = None,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Impacts:
    """Every vertex-face and edge-edge pair that comes within `min_distance` as meshes deform.

    The operands and options are those that `time_of_impact` takes for `mesh.moving_to(vertices)`,
    and each pair's `time` has its guarantees. Pairs that miss by less than the tolerance may be
    listed too.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> dart = carom.Mesh([[1, 1, 1], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> found = impacts(dart.moving_to(dart.vertices - [0, 0, 4]), floor)
    >>> found.pairs.tolist(), found.time.round(3).tolist()
    ([[0, 0], [1, 0], [2, 0]], [0.25, 0.75, 0.75])
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    tolerance = None if tolerance is None else length(tolerance, "tolerance")
    counter = PairCounter(max_pairs)
    with backend.session():
        query = _read_deforming(backend, a, b, min_distance, groups, method)
        return backend.impacts(query, _or_default(tolerance, backend, query), counter, workers)


def _read_rigid(
    backend: Backend, a: Any, b: Any, groups: Any, method: Any
) -> tuple[MovingBodies, MovingBodies, int | None]:
    """At least one operand is a `RigidMotion`, and the other may be a shape or a scene at rest."""
    if b is None:
        raise InputError("b is missing; a shape in rigid motion cannot meet itself")
    if isinstance(a, Deformation) or isinstance(b, Deformation):
        raise InputError(
            "a rigid motion cannot be tested against a deforming mesh; give both as vertices,"
            " with mesh.moving_to(vertices)"
        )
    if groups is not None:
        raise InputError("groups is for deforming meshes; between bodies, use a scene's layers")
    choose(method, {"auto": None, "tree": None})
    starts = (x._start if isinstance(x, RigidMotion) else x for x in (a, b))
    first, second, batch = read_operands(backend, *starts)

    def moving(operand: Any, start: Table) -> MovingBodies:
        if isinstance(operand, RigidMotion):
            return MovingBodies(start, backend.table(operand._end), operand._twists)
        return MovingBodies(start, start, _AT_REST)

    return moving(a, first), moving(b, second), batch


def _read_deforming(
    backend: Backend, a: Any, b: Any, min_distance: Any, groups: Any, method: Any
) -> ElementQuery:
    if not isinstance(a, Deformation) and not isinstance(b, Deformation):
        given = f"{a!r:.80}" if b is None else f"{a!r:.80} and {b!r:.80}"
        raise InputError(f"a or b must be a motion, such as mesh.moving_to(vertices); got {given}")
    if real_array(min_distance, "min_distance").ndim == 0 and min_distance < 0:
        raise InputError(
            f"min_distance is {min_distance}, and only rigid motions take a negative one; between"
            " deforming faces it must be 0 or more"
        )
    meshes = [read_swept_mesh(backend, a, "a")]
    meshes += [] if b is None else [read_swept_mesh(backend, b, "b")]
    return read_element_query(backend, meshes, groups, length(min_distance, "min_distance"), method)


def _or_default(tolerance: float | None, backend: Backend, query: ElementQuery) -> float:
    """The default is a share of the diagonal of the smaller mesh's box."""
    if tolerance is not None:
        return tolerance
    corners = [(mesh.start, mesh.snapshot.faces.reshape(-1)) for mesh in query.meshes]
    sides = [backend.box_sides(points, used) if len(used) else ZERO for points, used in corners]
    return DEFAULT_TOLERANCE * min(math.hypot(*each) for each in sides)


def _collide_at_start(a: SweptMesh, b: SweptMesh, groups: Array, workers: int | None) -> bool:
    """Faces that cross, and a part inside a solid, may have no elements near each other."""
    if not collides(a.at_start, b.at_start, workers=workers):
        return False
    if not len(groups):
        return True
    pairs = intersections(a.at_start, b.at_start, workers=workers).pairs
    if not len(pairs):
        return bool(groups.min() < 0 or groups.min() != groups.max())
    of_a, of_b = groups[: len(a.start)], groups[len(a.start) :]
    labels = np.hstack([of_a[a.snapshot.faces[pairs[:, 0]]], of_b[b.snapshot.faces[pairs[:, 1]]]])
    return bool(((labels < 0) | (labels != labels[:, :1])).any())
