"""Test one query against a short list of boxes, gathered into SIMD lanes."""

from carom.broad.boxes import AXIS_BITS, BEGAN_EARLIER, Boxes, dimensions, interval, tag_row
from carom.geometry.vectors import greater
from carom.runtime.arrays import IndexArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import pair_key
from carom.runtime.primitives import int64, lowest_bit
from carom.runtime.simd.lanes import WIDTH, Flags, Lanes, bits, gather, load


@inline
def _meet_along(boxes: Boxes, tag: int, rows: Lanes, axis: int) -> Flags:
    (lower, upper), sides = interval(boxes, tag, axis), dimensions(boxes)
    lowers = gather(boxes.second, rows, 2 * sides, axis)
    return (lowers <= upper) & (gather(boxes.second, rows, 2 * sides, axis + sides) >= lower)


@inline
def match_listed(
    boxes: Boxes, query: int, tags: IndexArray, start: int, stop: int, keys: Int64Array, count: int
) -> int:
    """Append the pairs of a query's tag and a range of `tags`, which ends in eight spare entries.

    The listed rows count from the start of the second set.
    """
    for first in range(int64(start), int64(stop), WIDTH):
        others = load(tags, first)
        rows = others >> AXIS_BITS
        meet = _meet_along(boxes, query, rows, 0) & _meet_along(boxes, query, rows, 1)
        if dimensions(boxes) == 3:
            meet &= _meet_along(boxes, query, rows, 2)
        found = bits(meet & (others & (query & BEGAN_EARLIER) == 0))
        found &= 0xFF >> greater(0, first + WIDTH - stop)
        while found:
            keys[count] = pair_key(
                tag_row(query), len(boxes.first) + tag_row(tags[first + lowest_bit(found)])
            )
            count, found = count + 1, found & (found - 1)
    return count
