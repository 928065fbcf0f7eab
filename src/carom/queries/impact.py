"""When things that move first meet."""

import math
from typing import Any

from carom.backends.arguments import Wanted
from carom.backends.interface import Backend
from carom.backends.select import backend_of_operands
from carom.methods.method import Method
from carom.queries.deforming_impact import deforming_impact
from carom.queries.distance import distance
from carom.queries.nearer import SomeRows, lesser_of
from carom.queries.reading.elements import check_body_options
from carom.queries.reading.motions import (
    deforming_time,
    is_rigid,
    read_deforming,
    read_exact,
    read_rigid,
)
from carom.queries.robots.checks import has_moving_robot, robot_times
from carom.results.element_pairs import Impacts
from carom.results.impact import Impact
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, length, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.base import Jointed, JointedMotion
from carom.shapes.operands import as_operand


def time_of_impact(
    a: Any,
    b: Any = None,
    *,
    min_distance: Any = 0.0,
    tolerance: float | None = None,
    groups: Any = None,
    itself: bool = False,
    exact: bool = False,
    method: str | Method = "auto",
    workers: int | None = None,
) -> Any:
    """A time in [0, 1] just before two things come within `min_distance`, or `inf` if they do not.

    - `shape.moving_to(vertices)`, of a mesh, curves or points, is tested against any shape, scene
      or robot, moving or not. Without `b` it is tested against itself, leaving out pairs of
      elements that share a vertex. `groups` is as in `contacts`.
    - `shape.at(start).moving_to(end)` is tested against another such motion, or any shape or scene
      that stands still. So is `scene.at(start).moving_to(end)`, and without `b` its bodies are
      tested against each other. A batch of motions gives (n,) times, and may have a `min_distance`
      each. A negative one allows an overlap of that depth, as a negative `margin` does in
      `collides`.
    - `robot.at(start).moving_to(end)` is tested against another robot, moving or not, or any shape
      or scene that stands still. Without `b` it is tested against itself.

    `itself` adds the test of `a` alone to that against `b`.

    With `exact`, the time is finite if and only if they really meet; otherwise a miss by a rounding
    error may count. It is for deforming meshes, with no `min_distance`.

    Operands that start no further apart than `min_distance` give 0. Otherwise the time is above 0,
    and the gap stays above `min_distance` up to and including it. The gap is then at most
    `min_distance + tolerance`, unless an iteration limit was reached, which errs early. The default
    tolerance is 1e-6 of the smaller operand's diagonal, or of a robot's largest part.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> dart = carom.Mesh([[1, 1, 1], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> time = time_of_impact(dart.moving_to(dart.vertices - [0, 0, 100]), floor)
    >>> round(time, 6), time < 0.01
    (0.01, True)
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    tolerance = None if tolerance is None else length(tolerance, "tolerance")
    least = min_distance, "min_distance"
    exact = read_exact(exact, min_distance, a, b)
    with backend.session():
        if flag(itself, "itself") and b is not None and not has_moving_robot(a, b):
            options: Any = {
                "min_distance": min_distance,
                "tolerance": tolerance,
                "exact": exact,
                "method": method,
                "workers": workers,
            }
            _refuse_groups(groups)
            times = time_of_impact(a, b, **options), time_of_impact(a, **options)
            return min(times) if isinstance(times[0], float) else backend.xp.minimum(*times)
        if has_moving_robot(a, b):
            check_body_options(groups, method)
            found, batch = robot_times(backend, a, b, least, tolerance, itself, False, workers)
            return float(found[0]) if batch is None else found
        if is_rigid(a, b):
            rigid, batch = read_rigid(
                backend, a, b, least, tolerance, groups, method, Wanted.FIRST_TIME
            )
            times = backend.rigid_impact(rigid, workers).time
            return float(times[0]) if batch is None else times
        query = read_deforming(backend, a, b, least, groups, method)
        return deforming_time(backend, query._replace(exact=exact), tolerance, workers)


def first_impact(
    a: Any,
    b: Any = None,
    *,
    min_distance: Any = 0.0,
    tolerance: float | None = None,
    groups: Any = None,
    itself: bool = False,
    method: str | Method = "auto",
    workers: int | None = None,
) -> Impact:
    """The `time_of_impact`, with where it happens and between which bodies of a scene.

    The operands and options are those of `time_of_impact`, apart from `exact`.

    >>> import carom
    >>> ball = carom.Sphere(1).at(position=[0, 0, 5]).moving_to(position=[0, 0, -3])
    >>> hit = carom.first_impact(ball, carom.HalfSpace([0, 0, 1]))
    >>> round(hit.time, 5), hit.point.round(5).tolist(), hit.normal.tolist() == [0, 0, -1]
    (0.5, [0.0, 0.0, 0.0], True)
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    tolerance = None if tolerance is None else length(tolerance, "tolerance")
    least = min_distance, "min_distance"
    with backend.session():
        if has_moving_robot(a, b):
            check_body_options(groups, method)
            times, batch = robot_times(
                backend, a, b, least, tolerance, flag(itself, "itself"), False, workers
            )
            found = _robot_contact(backend, a, b, times, itself, workers)
            return found._only_row() if batch is None else found
        if flag(itself, "itself") and b is not None:
            options: Any = {
                "min_distance": min_distance,
                "tolerance": tolerance,
                "method": method,
                "workers": workers,
            }
            _refuse_groups(groups)
            return lesser_of(
                backend, first_impact(a, b, **options), first_impact(a, **options), "time"
            )
        if is_rigid(a, b):
            rigid, batch = read_rigid(
                backend, a, b, least, tolerance, groups, method, Wanted.CONTACT
            )
            found = backend.rigid_impact(rigid, workers)
            return found._only_row() if batch is None else found
        query = read_deforming(backend, a, b, least, groups, method)
        time = deforming_time(backend, query, tolerance, workers)
        return deforming_impact(backend, query, time, tolerance, workers)


def impacts(
    a: Any,
    b: Any = None,
    *,
    min_distance: float = 0.0,
    tolerance: float | None = None,
    groups: Any = None,
    exact: bool = False,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Impacts:
    """Every pair of elements that comes within `min_distance` as shapes deform.

    The operands and options are those that `time_of_impact` takes for `shape.moving_to(vertices)`,
    and each pair's `time` has its guarantees. Pairs that miss by less than the tolerance may be
    listed too, unless `exact` is set.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> dart = carom.Mesh([[1, 1, 1], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> found = impacts(dart.moving_to(dart.vertices - [0, 0, 4]), floor)
    >>> found.pairs.tolist(), found.time.round(3).tolist()
    ([[0, 0], [1, 0], [2, 0]], [0.25, 0.75, 0.75])
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    tolerance = None if tolerance is None else length(tolerance, "tolerance")
    counter, exact = PairCounter(max_pairs), read_exact(exact, min_distance, a, b)
    with backend.session():
        query = read_deforming(backend, a, b, (min_distance, "min_distance"), groups, method)
        return backend.impacts(query._replace(exact=exact), tolerance, counter, workers)


def _refuse_groups(groups: Any) -> None:
    if groups is not None:
        raise InputError("itself takes no groups; ask about b, and about a alone, in two calls")


def _robot_contact(
    backend: Backend, a: Any, b: Any, times: Any, itself: bool, workers: int | None
) -> Impact:
    """What is nearest at the time of impact is what meets."""
    xp, count = backend.xp, len(times)
    rows = xp.flatnonzero(times <= 1)
    found = Impact(
        times, xp.full((count, 3), math.nan), xp.zeros((count, 3)), *xp.full((2, count), -1)
    )
    first, second = (_at_times(backend, x, rows, times[rows]) for x in (a, b))
    gap = distance(first, second, itself=itself, workers=workers)
    found.point[rows], found.normal[rows] = (gap.point_a + gap.point_b) / 2, gap.normal
    found.body_a[rows], found.body_b[rows] = gap.body_a, gap.body_b
    if itself and b is not None:
        vars(found)["itself"] = xp.zeros(count, bool)
        found.itself[rows] = gap.itself
    return found


def _at_times(backend: Backend, operand: Any, rows: Any, times: Any) -> Any:
    if isinstance(operand, JointedMotion):
        return operand._start._part_way(operand._end, rows, times)
    if isinstance(operand, Jointed):
        return operand._part_way(operand, rows, times)
    return operand if operand is None else SomeRows(backend, as_operand(operand, "b"), rows)
