"""Rays against a shape or a scene on a device, with a group of threads for each ray."""

import numpy as np

from carom.backends.cuda.bodies.body_trees import BodyTrees, kept_trees, no_trees, tree_in_row
from carom.gpu.device import Device, DeviceArray, per_group
from carom.results.points import RayHits
from carom.runtime.arrays import Float64Array, Int64Array
from carom.search.probes.casts import Casts, cast_among
from carom.shapes.bodies import Bodies, Table
from carom.shapes.device.tables import lengths_on


def raycast(
    device: Device,
    table: Table,
    origins: DeviceArray,
    directions: DeviceArray,
    limits: Float64Array,
    workers: int | None,
) -> RayHits:
    xp, n = device.xp, len(origins)
    hits = RayHits(xp.empty(n), xp.empty(n, np.int64), xp.empty((n, 3)), xp.empty(n, np.int64))
    casts = Casts(origins, directions, lengths_on(device, limits), *vars(hits).values())
    trees = kept_trees(device, table) if n and len(table.bodies.shapes) > 1 else no_trees(device)
    ids = hits.body[:0] if table.ids is None else table.ids
    device.launch(_cast, n, table.bodies, trees, ids, casts)
    return hits


@per_group
def _cast(row: int, bodies: Bodies, trees: BodyTrees, ids: Int64Array, casts: Casts) -> None:
    struck, _ = cast_among(bodies, tree_in_row(trees, row), casts, row)
    casts.body[row] = ids[struck] if struck >= 0 and len(ids) else -1
