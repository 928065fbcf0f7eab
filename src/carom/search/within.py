"""Whether any faces of two meshes are within a small gap. Tests of overlap show that soonest."""

import numpy as np

from carom.bvh.gaps import least_unit
from carom.bvh.overlap import FARTHEST_CHILD, Relation, overlapping_children, relate
from carom.bvh.volumes import Bvh, slot_child, slot_size
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import ALLOWANCE, gain
from carom.geometry.triangles import triangles_meet
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import float32, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import WIDTH, bits, lane
from carom.search.depth.facets import facet_parts
from carom.search.frontier import STACK_ENTRIES, Entries, entry, push_in_order
from carom.search.nearest import nearest_sets
from carom.shapes.bodies import Body, world_triangle
from carom.shapes.convex_sets import triangle_set

_STEPS_PER_CHECKPOINT = 1 << 16  # a few milliseconds


@helper
def sets_within(a: ConvexSet, b: ConvexSet, gap: float) -> bool:
    return nearest_sets(a, b, gap, gap).distance <= gap


@inline
def faces_within(a: Body, face_a: int, b: Body, face_b: int, gap: float) -> bool:
    """Only faces that graze, share a plane or have no area are left to GJK. A gap of 0 is exact."""
    p, q = world_triangle(a, face_a), world_triangle(b, face_b)
    if gap == 0.0:
        return triangles_meet(p, q)
    first, second = triangle_set(p, a.support_table), triangle_set(q, b.support_table)
    if facet_parts(first, second, gap):
        return False
    return triangles_meet(p, q) or sets_within(first, second, gap)


@inline
def _loosened(relation: Relation, target: Body, gap: float) -> Relation:
    """The relation under which volumes that are within `gap` count as touching."""
    error = float32(relation.error + ALLOWANCE * gap / least_unit(target.tree, target.pose))
    return Relation(*(relation[:5] + (error,) + relation[6:]))


@helper
def any_faces_within(a: Body, b: Body, gap: float) -> tuple[int, int, int]:
    """Two faces of meshes that have some, or -1 twice; and the steps that it took."""
    b_in_a, a_in_b = relate(a.tree, a.pose, b.tree, b.pose)
    b_in_a, a_in_b = _loosened(b_in_a, a, gap), _loosened(a_in_b, b, gap)
    b_scale = gain(b.pose.linear) / gain(a.pose.linear) * (a.tree.scale / b.tree.scale)
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    depth, steps = push_in_order(stack, 0, 0, 0.0, 0, 0), int64(0)
    while depth:
        (_, slot_a, slot_b), depth = entry(stack, depth - 1), depth - 1
        child_a, child_b = int64(slot_child(a.tree, slot_a)), int64(slot_child(b.tree, slot_b))
        steps += 1
        if steps % _STEPS_PER_CHECKPOINT == 0:
            allow_interrupt()
        if child_a < 0 and child_b < 0:
            if faces_within(a, ~child_a, b, ~child_b, gap):
                return ~child_a, ~child_b, steps
        elif child_b < 0 or (
            child_a > 0 and slot_size(a.tree, slot_a) > slot_size(b.tree, slot_b) * b_scale
        ):
            depth = _open(a.tree, child_a, b.tree, slot_b, b_in_a, 0, stack, depth)
        else:
            depth = _open(b.tree, child_b, a.tree, slot_a, a_in_b, 1, stack, depth)
    return int64(-1), int64(-1), steps


@inline
def _open(
    target: Bvh,
    node: int,
    query: Bvh,
    slot: int,
    relation: Relation,
    column: int,
    stack: Entries,
    depth: int,
) -> int:
    """Push the node's children that may touch the slot, with the nearest on top."""
    distances = overlapping_children(target, node, query, slot, relation)
    first, rest = depth, bits(distances <= FARTHEST_CHILD)
    while rest:
        child, rest = lowest_bit(rest), rest & (rest - 1)
        own = node * WIDTH + child
        slot_a, slot_b = (slot, own) if column else (own, slot)
        depth = push_in_order(stack, first, depth, lane(distances, child), slot_a, slot_b)
    return depth
