"""Closest points with the gradient of the signed distance, on either back end."""

from functools import partial

from carom.backends.interface import Backend
from carom.backends.union_distance import at_rows, skin_at
from carom.results.points import Closest, with_gradient_from
from carom.runtime.arrays import BoolArray, Float64Array
from carom.search.probes.point_body import NO_LIMIT
from carom.shapes.bodies import Table
from carom.shapes.union.skin_mesh import kept_skin


def closest_record(
    backend: Backend, shape: Table, points: Float64Array, limits: Float64Array, workers: int | None
) -> Closest:
    """The gradient waits for its first use, since the side of each point takes a ray to find."""
    feet = backend.closest_points(shape, points, limits, workers)
    slopes = feet.direction, feet.unsigned
    find = partial(_gradient, backend, shape, points.copy(), *slopes, workers)
    return with_gradient_from(find, Closest(*feet[:5]))


def _gradient(
    backend: Backend,
    shape: Table,
    points: Float64Array,
    direction: Float64Array,
    unsigned: BoolArray,
    workers: int | None,
) -> Float64Array:
    with backend.session():
        xp, skin = backend.xp, kept_skin(shape.owners[0])
        gradient = direction + 0.0  # a copy, in which -0 is 0
        # A point that is on a buried face is deep inside all the same.
        rows = xp.flatnonzero(unsigned if skin is None else direction.any(axis=1))
        if len(rows):
            rows = rows[backend.contains(at_rows(shape, rows), points[rows], workers)]
        if not len(rows):
            return gradient
        inside = xp.where(unsigned[rows][:, None], 0.0 - gradient[rows], gradient[rows])
        if skin is not None:
            table, rounding = skin_at(backend, skin, at_rows(shape, rows))
            way_out = backend.closest_points(table, points[rows], NO_LIMIT, workers)
            is_deep = way_out.distance > rounding
            inside = xp.where(is_deep[:, None], 0.0 - way_out.direction, inside)
        gradient[rows] = inside
        return gradient
