"""Boxes with whole corners, and their union worked out cell by cell."""

import numpy as np

from tests.samples import box_arrays, joined

SIDE = 8
CELLS = np.argwhere(np.ones((SIDE + 2,) * 3)) - 1  # with a layer that is surely empty


def random_boxes(random, count):
    """(count, 2, 3) corners, no two boxes alike. They overlap, nest, and share faces and edges."""
    lows = random.integers(0, 4, (count, 3))
    boxes = np.unique(np.stack([lows, lows + random.integers(1, 6, (count, 3))], axis=1), axis=0)
    return random.permutation(boxes)


def shells_of(boxes, signs):
    arrays = [box_arrays(*corners) for corners in boxes]
    return joined(*((v, f[:, ::sign]) for (v, f), sign in zip(arrays, signs, strict=True)))


def filled_cells(boxes, signs):
    """Per row of CELLS, whether it is material."""
    layers, placed = np.zeros(len(CELLS), int), []
    for k in np.argsort(-np.prod(boxes[:, 1] - boxes[:, 0], axis=1), kind="stable"):
        low, high = boxes[k]
        around = [x for x in placed if (x[0] <= low).all() and (high <= x[1]).all()]
        against = sum(role for _, _, material, role in around if material != signs[k])
        role = -1 if against > 0 and sum(x[3] for x in around) > 0 else 1
        placed.append((low, high, signs[k] * role, role))
        layers += role * ((low <= CELLS) & (high > CELLS)).all(axis=1)
    return layers > 0


def distances_to(cells, points):
    gaps = np.maximum(np.abs(points[:, None] - (cells + 0.5)) - 0.5, 0)
    return np.linalg.norm(gaps, axis=2).min(axis=1)
