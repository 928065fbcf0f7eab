"""Two boxes by their separating axes."""

import math

from carom.geometry.convex.gap import NO_GAP, Gap, grown_gap
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import Matrix, apply, magnitudes, product, transposed
from carom.geometry.vectors import (
    NOWHERE,
    Point,
    absolute,
    add,
    cross,
    dot,
    greater,
    max_norm,
    scaled,
    subtract,
    upper_corner,
)
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import float64, int64

# Edges with a smaller cosine are over 2^-8 apart, so their axis magnifies rounding by under 2^8.
_PARALLEL, _ROUNDING = 1.0 - 2.0**-16, 2.0**-39


@inline
def _signed_corner(half_widths: Point, direction: Point) -> Point:
    return (
        math.copysign(half_widths[0], direction[0]),
        math.copysign(half_widths[1], direction[1]),
        math.copysign(half_widths[2], direction[2]),
    )


@inline
def _unit_axis(k: int) -> Point:
    return float64(k == 0), float64(k == 1), float64(k == 2)


@inline
def _edge_gaps(half_a: Point, half_b: Point, axes: Matrix, offset: Point, k: int) -> Point:
    """The gaps of two boxes across edge k of B and each edge of A, which are not parallel."""
    (x, y, z), (p, q, r) = axes[k], half_a
    # For the axis e × axes[k], B's other two axes have the heights ± e · (the third).
    of_b = add(
        scaled(absolute(axes[(k + 2) % 3]), half_b[(k + 1) % 3]),
        scaled(absolute(axes[(k + 1) % 3]), half_b[(k + 2) % 3]),
    )
    of_a = q * abs(z) + r * abs(y), r * abs(x) + p * abs(z), p * abs(y) + q * abs(x)
    gaps = subtract(absolute(cross(axes[k], offset)), add(of_a, of_b))
    lengths = y * y + z * z, z * z + x * x, x * x + y * y
    return (
        gaps[0] / math.sqrt(lengths[0]),
        gaps[1] / math.sqrt(lengths[1]),
        gaps[2] / math.sqrt(lengths[2]),
    )


@inline
def _widest(best: tuple[float, int], gaps: Point, first: int) -> tuple[float, int]:
    gap, number = best
    for k in range(3):
        gap, number = greater(gaps[k], gap), first + k if gaps[k] > gap else number
    return gap, number


@inline
def between_boxes(a: ConvexSet, b: ConvexSet, too_far: float) -> tuple[bool, Gap]:
    """The depth of two boxes by the fifteen separating axes (Gottschalk, 1996), in the frame of A.

    It settles boxes that are beyond `too_far`, and those that overlap with the point of contact
    where the deepest corner or the two edges put it. Edges that are nearly parallel are left out,
    since rounding would decide their axis.
    """
    half_a, half_b = a.half_widths, b.half_widths
    axes, offset = product(b.axes, transposed(a.axes)), apply(a.axes, subtract(b.origin, a.origin))
    spread = magnitudes(axes)
    across_a = subtract(absolute(offset), add(half_a, apply(transposed(spread), half_b)))
    across_b = subtract(absolute(apply(axes, offset)), add(half_b, apply(spread, half_a)))
    best = _widest(_widest((-math.inf, int64(0)), across_a, 0), across_b, 3)
    is_skew = greater(greater(max_norm(axes[0]), max_norm(axes[1])), max_norm(axes[2])) < _PARALLEL
    if is_skew & (best[0] <= too_far):
        for k in range(3):
            best = _widest(best, _edge_gaps(half_a, half_b, axes, offset, k), 6 + 3 * k)
    gap, (kind, k) = best[0], divmod(best[1], 3)
    edge_a, edge_b = _unit_axis(k), apply(transposed(axes), _unit_axis(k if kind < 2 else kind - 2))
    normal = edge_a if kind == 0 else edge_b if kind == 1 else cross(edge_a, edge_b)
    normal = scaled(
        normal, math.copysign(1.0, dot(normal, offset)) / math.sqrt(dot(normal, normal))
    )
    slack, world_normal = _ROUNDING * (a.extent + b.extent), apply(transposed(a.axes), normal)
    if gap > too_far + slack + _ROUNDING * max_norm(offset):
        return True, Gap(gap - slack, math.inf, world_normal, NOWHERE, NOWHERE)
    if not is_skew or gap > 0.0:
        return False, NO_GAP
    moved = subtract(offset, scaled(normal, gap))
    of_a = _signed_corner(half_a, normal)
    of_b = subtract(moved, apply(transposed(axes), _signed_corner(half_b, apply(axes, normal))))
    point = of_b if kind == 0 else of_a
    if kind >= 2:
        across = cross(edge_b, normal)
        point = add(of_a, scaled(edge_a, dot(subtract(of_b, of_a), across) / dot(edge_a, across)))
    beyond_a = subtract(absolute(point), half_a)
    x, y, z = upper_corner(
        beyond_a, subtract(absolute(apply(axes, subtract(point, moved))), half_b)
    )
    on_a = apply(transposed(a.axes), point)
    return greater(greater(x, y), z) <= slack, grown_gap(a, b, gap, gap, world_normal, on_a)
