"""Points against a shape: the closest point of its surface, the signed distance, containment."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.backends.closest import closest_record
from carom.backends.cpu import lone
from carom.backends.interface import Backend
from carom.backends.select import backend_of
from carom.backends.union_distance import distances_to_outside
from carom.queries.reading.operands import is_plain, paired_rows, read_lengths
from carom.results.points import Closest
from carom.runtime.arrays import BoolArray, Float64Array
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.shapes.bodies import Table
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed, Shape


def closest_points(
    shape: Any, points: ArrayLike, *, max_distance: ArrayLike = math.inf, workers: int | None = None
) -> Closest:
    """The point of the shape's surface that is closest to each of (n, 3) points.

    Every face of a mesh counts, even one that is buried in another shell. A batch of poses is
    paired with the points row by row. A point that is further from the surface than
    `max_distance`, one number or one per point, gets a distance of inf, and costs far less.

    >>> import carom
    >>> found = closest_points(carom.Box([2, 2, 2]), [[3, 0, 0], [0, 0, 0.75]])
    >>> found.distance.tolist(), found.point.tolist()
    ([2.0, 0.25], [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    """
    if is_plain(workers) and (found := lone.closest_points(shape, points, max_distance)):
        return found
    backend, workers = backend_of(shape=shape, points=points), worker_limit(workers)
    with backend.session():
        table, rows = _shape_and_points(backend, shape, points)
        limits = read_lengths(backend, max_distance, "max_distance", len(rows), infinite=True)
        return closest_record(backend, table, rows, limits, workers)


def signed_distance(shape: Any, points: ArrayLike, *, workers: int | None = None) -> Float64Array:
    """(n,): the distance from each point to the surface, negative inside a solid.

    It is 0 or less exactly where `contains` is true. Where the shells of a mesh overlap or share
    faces, it is measured to the outside of their union, and not to the faces that are buried.

    >>> import carom
    >>> signed_distance(carom.Sphere(1), [[3, 0, 0], [0, 0, 0]])
    array([ 2., -1.])
    """
    if is_plain(workers) and (found := lone.signed_distance(shape, points)) is not None:
        return found
    backend, workers = backend_of(shape=shape, points=points), worker_limit(workers)
    with backend.session():
        return distances_to_outside(backend, *_shape_and_points(backend, shape, points), workers)


def contains(shape: Any, points: ArrayLike, *, workers: int | None = None) -> BoolArray:
    """(n,): whether each point is inside the shape or on its surface.

    Exact for a mesh, unless it has holes and is marked solid. One that is not solid contains only
    the points on its faces.

    >>> import carom
    >>> contains(carom.Cylinder(1, 2), [[0, 0, 0], [1, 0, 1], [1, 1, 0]])
    array([ True,  True, False])
    """
    if is_plain(workers) and (found := lone.contains(shape, points)) is not None:
        return found
    backend, workers = backend_of(shape=shape, points=points), worker_limit(workers)
    with backend.session():
        return backend.contains(*_shape_and_points(backend, shape, points), workers)


def _shape_and_points(
    backend: Backend, shape: Any, points: ArrayLike
) -> tuple[Table, Float64Array]:
    operand = as_operand(shape, "shape")
    if not isinstance(operand, Shape | Placed):
        raise InputError(f"shape must be one shape, placed or not, and not {type(shape).__name__}")
    table = backend.table(operand)
    return table, paired_rows(backend, table.batch, points=points)[0]
