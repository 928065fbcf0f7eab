"""Cast rays at a shape or a scene."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.backends.cpu import lone
from carom.backends.select import backend_of
from carom.queries.reading.operands import is_plain, paired_rows, read_lengths
from carom.results.points import RayHits
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError
from carom.shapes.operands import as_operand


def raycast(
    shape: Any,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    max_distance: ArrayLike = math.inf,
    workers: int | None = None,
) -> RayHits:
    """Where each ray first meets the surface of a shape, or of any body of a scene.

    `origins` and `directions` are (n, 3), or one for all the rays, and a batch of poses is paired
    with them row by row. Whether a ray meets a face is exact, and touching counts.

    >>> import carom
    >>> raycast(carom.Sphere(1), [0, 0, 3], [[0, 0, -5], [0, 0, 1]]).distance
    array([ 2., inf])
    """
    if is_plain(workers) and (hits := lone.raycast(shape, origins, directions, max_distance)):
        return hits
    operand, workers = as_operand(shape, "shape"), worker_limit(workers)
    backend = backend_of(shape=operand, origins=origins, directions=directions)
    with backend.session():
        table = backend.table_with_gaps(operand)
        origins, directions = paired_rows(
            backend, table.batch, origins=origins, directions=directions
        )
        if not directions.all() and not (moving := directions.any(axis=1)).all():
            raise InputError(
                f"directions: row {int(moving.argmin())} is zero; a ray needs a direction"
            )
        limits = read_lengths(backend, max_distance, "max_distance", len(origins), infinite=True)
        return backend.raycast(table, origins, directions, limits, workers)
