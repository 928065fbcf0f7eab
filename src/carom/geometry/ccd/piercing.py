"""Prove in float64 that a pair really meets, just after the time that advancement has found.

Suppose that throughout a span of time the gap polygon surrounds the origin, as seen along an axis,
and that the origin is on opposite sides of its plane at the two ends. Then the origin has passed
through it. This settles nearly every impact but those on the very rim of an element.
"""

from typing import NamedTuple

from carom.geometry.ccd.elements import retreat_time, unit_scale
from carom.geometry.element_pairs import Four, extent, four_moved, four_scaled, gap_polygon
from carom.geometry.vectors import (
    Point,
    add,
    cross,
    cross_terms,
    dot,
    greater,
    lesser,
    lower_corner,
    scaled,
    upper_corner,
)
from carom.runtime.compile.jit import helper, inline

# With u = 2^-53, a corner is off by 4u of `place_size` along each axis. With their own rounding, an
# area is then off by 10u of its terms, and a volume by 17u.
_ERROR = 32 * 2.0**-53
_UNDERFLOW_ERROR = 2.0**-1060  # sizes are near 1 at most, and a product loses 2^-1075
# Relative to the size of a pair and its motion: room for those errors where the tolerance is 0.
_LEAST_TOLERANCE = 2.0**-40
# A shorter span of time proves an impact nearer the rim. The last is 2^-32 of the first.
_SPANS, _SHRINK = 5, 2.0**-8


class Verdict(NamedTuple):
    """What float64 can tell of a pair that advancement has stopped at."""

    sure: bool  # whether it certainly meets by the deadline
    deadline: float  # if it meets by then, the time that was found is within the tolerance
    retreat: float  # how far before an impact its time is put


@helper
def prove_impact(start: Four, end: Four, edges: bool, tolerance: float, time: float) -> Verdict:
    """The verdict on a pair for which `first_contact` gave `time`, above 0, at a distance of 0."""
    first, last = gap_polygon(start, edges), gap_polygon(end, edges)
    size = upper_corner(extent(first), extent(last))
    flat = size[0] == 0.0 or size[1] == 0.0 or size[2] == 0.0
    scale = unit_scale(first, last, 0.0)
    first, last = four_scaled(first, scale), four_scaled(last, scale)
    velocities, speed_size = four_moved(last, first, -1.0), add(extent(first), extent(last))
    retreat = retreat_time(velocities, tolerance * scale)
    stop = time + lesser(retreat, time)  # where the advancement ended, before it stepped back
    span = lesser(retreat + retreat_time(velocities, _LEAST_TOLERANCE), 1.0)
    deadline = stop + span
    for _ in range(_SPANS):
        until = lesser(stop + span, 1.0)
        after = four_moved(first, velocities, until)
        before = after if flat else four_moved(first, velocities, greater(stop - span, 0.0))
        if _pierced(before, after, add(extent(first), scaled(speed_size, until)), edges, flat):
            return Verdict(True, deadline, retreat)
        span *= _SHRINK
    return Verdict(False, deadline, retreat)


@inline
def _pierced(before: Four, after: Four, place_size: Point, edges: bool, flat: bool) -> bool:
    """Whether the polygon surely holds the origin on its way. If `flat`, they share a plane."""
    size = add(upper_corner(extent(before), extent(after)), scaled(place_size, _ERROR))
    if not _surrounds(before, after, edges, scaled(cross_terms(place_size, size), _ERROR)):
        return False
    error_bound = _ERROR * dot(place_size, cross_terms(size, size)) + _UNDERFLOW_ERROR
    early = dot(cross(before[0], before[1]), before[2])
    late = dot(cross(after[0], after[1]), after[2])
    return flat or (lesser(early, late) < -error_bound and greater(early, late) > error_bound)


@inline
def _surrounds(before: Four, after: Four, edges: bool, error_bounds: Point) -> bool:
    """Whether, seen along some axis, every side passes the origin in one sense all the way.

    At any time the cross product of a side's ends is a weighted mean of the four that their first
    and last places make.
    """
    least = most = cross(before[0], before[1])
    for k in range(4):
        if edges or k != 2:  # a triangle repeats its last corner
            for a in (before[k], after[k]):
                for b in (before[(k + 1) & 3], after[(k + 1) & 3]):
                    least, most = lower_corner(least, cross(a, b)), upper_corner(most, cross(a, b))
    for axis in range(3):
        if greater(least[axis], -most[axis]) > error_bounds[axis] + _UNDERFLOW_ERROR:
            return True
    return False
