"""Every pair of elements of two bodies whose volumes are within a distance, depth first."""

import math
from typing import NamedTuple

from carom.bvh.ball import world_ball
from carom.bvh.gaps import least_gaps, least_unit
from carom.bvh.overlap import Relation, relate
from carom.bvh.volumes import slot_size, used_lanes
from carom.geometry.convex.kinds import BOX, CAPSULE, HALF_SPACE
from carom.geometry.transforms import ALLOWANCE, gain
from carom.geometry.vectors import Point
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits
from carom.search.manifolds.around import children_around, is_whole
from carom.search.nearest import box_is_beyond, element_in
from carom.search.probes.descent import Probe
from carom.shapes.bodies import NO_FACE, Body

# A slot that is this much smaller than a convex shape is tested against the shape and not its box.
_SMALL_SLOT = 0.25


class Walk(NamedTuple):
    b_in_a: Relation
    a_in_b: Relation
    unit_a: float
    unit_b: float
    b_scale: float  # of B's tree, in the units of A's
    fills_box: bool  # if not, B is one convex element, which its ball bounds too
    small_slot: float  # the size below which a slot of A is tested against all of B


@helper
def ball_of(body: Body) -> tuple[Point, float]:
    center, radius = world_ball(body.tree, body.ball_radius, body.pose)
    return center, radius + body.radius


@inline
def walk_of(a: Body, b: Body) -> Walk:
    """If either body is one convex element, it must be `b`."""
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    small_slot, fills_box = 0.0, not is_whole(b) or b.kind == BOX or b.kind == CAPSULE
    if not fills_box:
        small_slot = (
            math.inf if b.kind == HALF_SPACE else _SMALL_SLOT * slot_size(b.tree, 0) * b_scale
        )
    units = least_unit(a.tree, a.pose), least_unit(b.tree, b.pose)
    return Walk(b_in_a, a_in_b, units[0], units[1], b_scale, fills_box, small_slot)


@inline
def _near_children(
    target: Body, node: int, query: Body, slot: int, relation: Relation, unit: float, cutoff: float
) -> int:
    gaps = least_gaps(target.tree, node, query.tree, slot, relation, unit)
    return bits(used_lanes(target.tree, node) & ~(gaps > cutoff))


@inline
def next_elements(
    a: Body, b: Body, walk: Walk, reach: float, ball: Probe, stack: Int64Array, depth: int
) -> tuple[int, int, int]:
    """Another pair, or `NO_FACE` twice, and the depth of the stack. A walk starts from [0].

    `ball` is aimed round all of B, in the tree of A.
    """
    cutoff = math.inf if b.kind == HALF_SPACE else (reach + a.radius + b.radius) * ALLOWANCE
    while depth:
        depth -= 1
        slot_a, slot_b = key_rows(stack[depth])
        child_a, child_b = element_in(a, slot_a), element_in(b, slot_b)
        if child_a < 0 and child_b < 0:
            return ~child_a, ~child_b, depth
        size_a = slot_size(a.tree, slot_a)
        if child_b < 0 or (child_a > 0 and size_a > slot_size(b.tree, slot_b) * walk.b_scale):
            if size_a < walk.small_slot and box_is_beyond(a, slot_a, b, reach):
                continue
            unit, own_cutoff = walk.unit_b / walk.unit_a, cutoff / walk.unit_a
            rest = _near_children(a, child_a, b, slot_b, walk.b_in_a, unit, own_cutoff)
            if rest and not walk.fills_box:
                rest &= children_around(a, child_a, ball)
            first, shift = child_a * WIDTH << 32 | slot_b, 32
        else:
            unit, own_cutoff = walk.unit_a / walk.unit_b, cutoff / walk.unit_b
            rest = _near_children(b, child_b, a, slot_a, walk.a_in_b, unit, own_cutoff)
            first, shift = slot_a << 32 | child_b * WIDTH, 0
        while rest:
            stack[depth], depth, rest = (
                first + (lowest_bit(rest) << shift),
                depth + 1,
                rest & (rest - 1),
            )
    return int64(NO_FACE), int64(NO_FACE), depth
