"""A periodic domain: positions are wrapped exactly, and boxes at its upper faces get images."""

from typing import NamedTuple

import numpy as np

from carom.broad.boxes import all_tags
from carom.runtime.arrays import Float64Array, IndexArray

# Wrapped bounds are within 1.5 periods of 0, and each has been rounded at most four times.
_PADDING = 2.0**-49


class Images(NamedTuple):
    boxes: Float64Array  # the boxes, then their images
    sources: IndexArray  # for each: its row * 8, plus a bit for each axis along which it was moved


def wrapped(positions: Float64Array, period: Float64Array) -> Float64Array:
    """(n, d) positions within half a period of 0. Both the remainder and the step are exact."""
    result = positions.copy()
    for axis in np.flatnonzero(np.isfinite(period)):
        column, length = result[:, axis], period[axis]
        np.fmod(column, length, out=column, where=np.abs(column) >= length)
        column -= length * ((2 * column > length).astype(np.int8) - (2 * column < -length))
    return result


def with_images(boxes: Float64Array, period: Float64Array, least: Float64Array) -> Images:
    """Add a copy, one period down, of each box that then reaches the `least` lower bound of any.

    The boxes are padded in place for their rounding.
    """
    sources, sides = all_tags(0, len(boxes)), len(period)
    for axis in np.flatnonzero(np.isfinite(period)):
        length = period[axis]
        boxes[:, axis] -= _PADDING * length
        boxes[:, axis + sides] += _PADDING * length
        crossing = np.flatnonzero(
            boxes[:, axis + sides] - length >= least[axis] - _PADDING * length
        )
        images = boxes[crossing]
        images[:, [axis, axis + sides]] -= length
        boxes = np.concatenate([boxes, images])
        sources = np.concatenate([sources, sources[crossing] | np.uint32(1 << axis)])
    return Images(boxes, sources)
