"""Whether bodies collide. Scenes need a broad phase, and two lone shapes do not."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.broad_phase import colliding_bodies, colliding_rows
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.runtime.arrays import BoolArray, Int64Array
from carom.shapes.bodies import Table
from carom.shapes.body_pairs import row_body_pairs


def collides(
    a: Table, b: Table | None, rows: int, criterion: Criterion, workers: int | None
) -> BoolArray:
    if b is None or a.ids is not None or b.ids is not None:
        return colliding_rows(criterion, a, b, rows, workers)
    hits = np.zeros(rows, np.bool_)
    mark_colliding(criterion, a, b, row_body_pairs(a, b, rows), hits, workers)
    return hits


def colliding_in_scene(
    scene: Table, criterion: Criterion, max_pairs: int, workers: int | None
) -> Int64Array:
    return colliding_bodies(criterion, scene, None, max_pairs, workers)
