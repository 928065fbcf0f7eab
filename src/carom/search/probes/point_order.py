"""An order for points in which neighbours descend a tree together, and one after another."""

import numpy as np

from carom.geometry.vectors import lower_corner, max_norm, point_at, subtract, upper_corner
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import int64
from carom.runtime.threads import parallel_map, spans
from carom.search.probes.descent import GROUP

_POINTS_PER_SORT = 1 << 19  # a few milliseconds
_ROW_BITS = 32
_LAST_CELL = 1023  # ten bits an axis
_RUN = 16  # neighbours that one probe of a group takes in turn


def probing_order(points: Float64Array, workers: int | None) -> Int64Array:
    """The rows along a Morton curve, dealt so that most are near the one `GROUP` places before."""
    order = np.empty(len(points), np.int64)

    def arrange(span: tuple[int, int]) -> None:
        rows = order[slice(*span)]
        _z_keys(points[slice(*span)], rows)
        rows.sort()
        rows &= (1 << _ROW_BITS) - 1
        rows += span[0]
        whole = rows[: len(rows) - len(rows) % (GROUP * _RUN)]
        whole[:] = whole.reshape(-1, GROUP, _RUN).transpose(0, 2, 1).ravel()

    parallel_map(arrange, spans(len(points), _POINTS_PER_SORT), workers)
    return order


@inline
def _spread(share: float) -> int:
    """Quantise a number from 0 to 1 to ten bits, and put two zeros between each two of them."""
    cell = int64(share * _LAST_CELL)
    for shift, mask in ((16, 0x30000FF), (8, 0x300F00F), (4, 0x30C30C3), (2, 0x9249249)):
        cell = (cell | cell << shift) & mask
    return cell


@kernel
def _z_keys(points: Float64Array, keys: Int64Array) -> None:
    lower = upper = point_at(points, 0)
    for row in range(len(points)):
        point = point_at(points, row)
        lower, upper = lower_corner(lower, point), upper_corner(upper, point)
    shrink = 1.0 / (max_norm(subtract(upper, lower)) + 2.0**-1020)
    for row in range(len(points)):
        x, y, z = subtract(point_at(points, row), lower)
        place = _spread(x * shrink) << 2 | _spread(y * shrink) << 1 | _spread(z * shrink)
        keys[row] = place << _ROW_BITS | row
