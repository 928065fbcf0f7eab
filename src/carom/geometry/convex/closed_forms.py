"""The signed distance of the common pairs of convex sets, with no iteration."""

from carom.geometry.closest import between, closest_between_segments
from carom.geometry.convex.gap import NO_GAP, UP, Gap, grown_gap
from carom.geometry.convex.kinds import CAPSULE, HALF_SPACE, SKEW_BOX, is_primitive
from carom.geometry.convex.primitives import foot_on, unit_or
from carom.geometry.convex.support import ConvexSet, support, support_map
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import ZERO, Point, add, dot, max_norm, scaled, subtract
from carom.runtime.compile.jit import helper, inline

# Of the sizes: the rounding of a closed form, beyond which GJK has to take the pair.
_ROUNDING = 2.0**-46


@inline
def _swapped(gap: Gap) -> Gap:
    return Gap(gap.lower, gap.distance, subtract(ZERO, gap.normal), gap.point_b, gap.point_a)


@helper
def _above_plane(ground: ConvexSet, other: ConvexSet) -> Gap:
    up = ground.axes[2]
    lowest = subtract(support(support_map(other, 1.0), scaled(up, -1.0)), scaled(up, other.radius))
    height = dot(up, add(subtract(other.origin, ground.origin), lowest))
    lowest = add(other.origin, lowest)
    return Gap(height, height, up, subtract(lowest, scaled(up, height)), lowest)


@inline
def _between_capsules(a: ConvexSet, b: ConvexSet) -> Gap:
    """The nearest points of the segments, with the lower bound that their own plane proves."""
    half_a, half_b = scaled(a.axes[2], a.half_widths[2]), scaled(b.axes[2], b.half_widths[2])
    offset = subtract(b.origin, a.origin)
    p, r, s = scaled(half_a, -1.0), subtract(offset, half_b), add(offset, half_b)
    along_a = along_b = 0.0
    if a.extent + b.extent > 0.0:
        along_a, along_b = closest_between_segments(p, half_a, r, s)
    on_a = between(p, half_a, along_a)
    step = subtract(between(r, s, along_b), on_a)
    normal = unit_or(step, UP)
    lower = dot(normal, offset) - abs(dot(normal, half_a)) - abs(dot(normal, half_b))
    return grown_gap(a, b, lower, dot(normal, step), normal, on_a)


@inline
def _is_ball(shape: ConvexSet) -> bool:
    return (shape.kind == CAPSULE) & (shape.extent == 0.0)


@inline
def _has_foot(shape: ConvexSet) -> bool:
    return is_primitive(shape.kind) & (shape.kind != SKEW_BOX)


@inline
def _to_ball(shape: ConvexSet, center: Point, radius: float) -> Gap:
    """For a primitive that is no capsule, from the foot of the ball's centre on it."""
    own = apply(shape.axes, subtract(center, shape.origin))
    height, foot, normal = foot_on(shape.kind, shape.half_widths, 0.0, own)
    foot, normal = apply(transposed(shape.axes), foot), apply(transposed(shape.axes), normal)
    on_ball = subtract(center, scaled(normal, radius))
    return Gap(height - radius, height - radius, normal, add(shape.origin, foot), on_ball)


@inline
def closed_form(a: ConvexSet, b: ConvexSet, with_depth: bool) -> tuple[bool, Gap]:
    """Whether the pair has a closed form whose bounds agree, and if so its signed distance.

    Without `with_depth`, a ball whose centre is in the other set is left to GJK, which names a
    point that both hold.
    """
    if (a.kind == HALF_SPACE) | (b.kind == HALF_SPACE):
        return True, _above_plane(a, b) if a.kind == HALF_SPACE else _swapped(_above_plane(b, a))
    if (a.kind == CAPSULE) & (b.kind == CAPSULE):
        gap = _between_capsules(a, b)
        size = a.extent + b.extent + max_norm(subtract(a.origin, b.origin))
        return gap.distance - gap.lower <= _ROUNDING * size, gap
    if _is_ball(b) & _has_foot(a):
        gap = _to_ball(a, b.origin, b.radius)
        return with_depth | (gap.distance + b.radius >= 0.0), gap
    if _is_ball(a) & _has_foot(b):
        return True, _swapped(_to_ball(b, a.origin, a.radius))
    return False, NO_GAP
