"""When things that move first meet."""

from typing import Any

from carom.gpu.select import shapes_device
from carom.methods.catalog import Method
from carom.queries.deforming import earliest_impact, list_impacts, read_step
from carom.queries.element_records import Impacts
from carom.queries.rigid_impact import rigid_time_of_impact
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.pairs import PairCounter
from carom.shapes.rigid_motion import RigidMotion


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
    if device := shapes_device(a, b):
        from carom.queries.device.element_queries import time_of_impact_on

        worker_limit(workers)
        return time_of_impact_on(device, a, b, min_distance, tolerance, groups, method)
    if isinstance(a, RigidMotion) or isinstance(b, RigidMotion):
        return rigid_time_of_impact(a, b, min_distance, tolerance, groups, method, workers)
    return earliest_impact(read_step(a, b, min_distance, tolerance, groups, method, workers))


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
    counter = PairCounter(max_pairs)
    if device := shapes_device(a, b):
        from carom.queries.device.element_queries import impacts_on

        worker_limit(workers)
        return impacts_on(device, a, b, min_distance, tolerance, groups, method, counter)
    return list_impacts(read_step(a, b, min_distance, tolerance, groups, method, workers), counter)
