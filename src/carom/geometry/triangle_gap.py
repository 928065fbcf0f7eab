"""The nearest points of two triangles that do not meet: a corner and a face, or two edges."""

import math

from carom.geometry.closest import between
from carom.geometry.element_pairs import GAP_ERROR, shortest_gap
from carom.geometry.vectors import Point, Triangle, add, greater, max_norm, norm, subtract
from carom.runtime.compile.jit import helper, inline

_SMALLEST = 5e-324


@helper
def triangle_gap(p: Triangle, q: Triangle) -> tuple[float, Point, Point]:
    """The distance, which is never 0, and the nearest point of each triangle."""
    least, on_p, on_q = math.inf, p[0], q[0]
    for i in range(3):
        gap = shortest_gap((p[i], q[0], q[1], q[2]), False)[1]
        if norm(gap) < least:
            least, on_p, on_q = norm(gap), p[i], add(p[i], gap)
        gap = shortest_gap((q[i], p[0], p[1], p[2]), False)[1]
        if norm(gap) < least:
            least, on_p, on_q = norm(gap), add(q[i], gap), q[i]
        a, b = p[i], p[(i + 1) % 3]
        for j in range(3):
            weights, gap = shortest_gap((a, b, q[j], q[(j + 1) % 3]), True)
            if norm(gap) < least:
                on_p = between(a, b, -weights[1])
                least, on_q = norm(gap), add(on_p, gap)
    return greater(least, _SMALLEST), on_p, on_q


@inline
def gap_error_bound(p: Triangle, q: Triangle) -> float:
    """A bound on the error of `triangle_gap`, plus the rounding of a posed coordinate."""
    size = 0.0
    for k in range(3):
        size = greater(
            size, greater(max_norm(subtract(p[k], q[0])), max_norm(subtract(q[k], p[0])))
        )
    return 4.0 * GAP_ERROR * size + 2.0**-51 * max_norm(p[0])
