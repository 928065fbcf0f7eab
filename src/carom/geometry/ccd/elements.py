"""When a vertex and a face, or two edges, first come within a distance, moving in straight lines.

Conservative advancement (Mirtich, 1996), in which every step is proved with its rounding errors. It
goes on until no step can be proved, so a miss is a miss down to rounding. The tolerance sets how
far before that point the answer lies, and ends a long run of small steps close to the distance.
"""

import math

from carom.geometry.ccd.separation import Moment, safe_step
from carom.geometry.element_pairs import (
    GAP_ERROR,
    Four,
    extent,
    four_moved,
    four_scaled,
    from_first,
    gap_polygon,
    part_way,
    shortest_gap,
)
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import add, greater, max_norm, norm, scaled
from carom.runtime.compile.jit import helper, inline

# In place of a time: the gap at the start is too close to the distance for float64 to tell.
UNSURE = -1.0
MOST_STEPS = 10_000  # a few milliseconds
_PATIENCE = 256  # steps after which coming within the tolerance counts as an impact

_ROUNDED_DOWN = 1 - 2.0**-52  # undoes the rounding of a sum and of this product


@inline
def _starts_within(start: Four, edges: bool, distance: float) -> bool:
    """Whether the pair certainly starts within `distance`: by more than rounding, or touching."""
    a, b, c, d = start
    first, second = ((a, b, b), (c, d, d)) if edges else ((a, a, a), (b, c, d))
    error_bound = GAP_ERROR * max_norm(extent(from_first(start))) + 2.0**-1060
    return norm(shortest_gap(start, edges)[1]) + error_bound < distance or triangles_meet(
        first, second
    )


@inline
def _gap_at(start: Four, end: Four, edges: bool, time: float) -> float:
    return norm(shortest_gap(part_way(start, end, time), edges)[1])


@inline
def unit_scale(first: Four, last: Four, distance: float) -> float:
    """The power of two that brings a moving gap polygon and a distance just below 1."""
    size = greater(greater(max_norm(extent(first)), max_norm(extent(last))), distance)
    return math.ldexp(1.0, -math.frexp(greater(size, 2.0**-1000))[1])


@inline
def retreat_time(velocities: Four, tolerance: float) -> float:
    """A time in which the gap changes by at most half the tolerance."""
    return 0.5 * tolerance / greater(norm(extent(velocities)), 2.0**-1000)


@helper
def first_contact(
    start: Four,
    end: Four,
    edges: bool,
    distance: float,
    tolerance: float,
    time: float,
    horizon: float,
) -> float:
    """A time just before the pair comes within `distance`, when it is within `tolerance` of that.

    The gap is known to exceed `distance` up to `time`, unless `time` is 0. The answer is `inf` if
    it would be after `horizon`, on which it does not otherwise depend. It is `UNSURE` if float64
    can prove neither a first step nor that the pair starts in contact.
    """
    first, last = gap_polygon(start, edges), gap_polygon(end, edges)
    scale = unit_scale(first, last, distance)
    first, last, clearance = four_scaled(first, scale), four_scaled(last, scale), distance * scale
    velocities = four_moved(last, first, -1.0)
    start_size = add(extent(first), (clearance, clearance, clearance))
    speed_size = add(extent(first), extent(last))
    retreat = retreat_time(velocities, tolerance * scale)
    for steps in range(1, MOST_STEPS + 1):
        if (
            steps % _PATIENCE == 0
            and _gap_at(start, end, edges, time) < distance + 0.25 * tolerance
        ):
            break
        corners = four_moved(first, velocities, time)
        place_size = add(start_size, scaled(speed_size, time))
        moment = Moment(corners, velocities, place_size, speed_size, clearance, 1.0 - time)
        step = safe_step(moment)
        reached = (time + step) * _ROUNDED_DOWN
        if not reached > time or step < 2.0**-1020:
            break
        time = reached
        if time >= 1.0 or _earlier(time, retreat) > horizon:
            return math.inf
    if time == 0.0:
        return 0.0 if _starts_within(start, edges, distance) else UNSURE
    return _earlier(time, retreat)


@inline
def _earlier(time: float, retreat: float) -> float:
    """Step back from `time`, to a gap that survives the caller's rounding, but never to 0."""
    return greater(time - retreat, time - 0.5 * time)
