"""A periodic domain: positions are wrapped exactly, and boxes at its upper faces get images."""

from typing import Any, NamedTuple

import numpy as np

from carom.broad.boxes import AXIS_BITS
from carom.runtime.arrays import Float64Array, IndexArray

# Wrapped bounds are within 1.5 periods of 0, and each has been rounded at most four times.
_PADDING = 2.0**-49


class Images(NamedTuple):
    boxes: Float64Array  # the boxes, then their images
    sources: IndexArray  # for each: its row * 8, plus a bit for each axis along which it was moved


def wrapped(positions: Float64Array, period: Float64Array) -> Float64Array:
    """(n, d) positions within half a period of 0. Both the remainder and the step are exact."""
    result = positions.copy()
    for axis in np.flatnonzero(np.isfinite(period)).tolist():
        column, length = result[:, axis], float(period[axis])
        outside = np.flatnonzero(np.abs(column) >= length)
        column[outside] = np.fmod(column[outside], length)
        column -= length * ((2 * column > length).astype(np.int8) - (2 * column < -length))
    return result


def with_images(boxes: Float64Array, period: Float64Array, least: list[float], xp: Any) -> Images:
    """Add a copy, one period down, of each box that then reaches the `least` lower bound of any.

    The boxes are padded in place for their rounding. One with no upper end needs no copy.
    """
    sources, sides = xp.arange(len(boxes), dtype=np.uint32) << np.uint32(AXIS_BITS), len(period)
    for axis in np.flatnonzero(np.isfinite(period)).tolist():
        length = float(period[axis])
        boxes[:, axis] -= _PADDING * length
        boxes[:, axis + sides] += _PADDING * length
        upper = boxes[:, axis + sides] - length
        crossing = np.flatnonzero((upper >= least[axis] - _PADDING * length) & (upper < np.inf))
        images = boxes[crossing]
        images[:, axis::sides] -= length
        boxes = np.concatenate([boxes, images])
        sources = np.concatenate([sources, sources[crossing] | np.uint32(1 << axis)])
    return Images(boxes, sources)
