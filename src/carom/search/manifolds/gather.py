"""Gather the contacts of two bodies, of which at least one has many elements.

Faces that are buried in the other mesh meet none of its faces. So the walk takes in the pairs that
are within some reach, and is repeated with a longer one until that is twice the depth found.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.convex.gap import Gap, touching_gap
from carom.geometry.convex.kinds import MESH, has_triangles
from carom.geometry.convex.pair import gap_between, overlap_between
from carom.geometry.transforms import ALLOWANCE
from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import NOWHERE, ZERO, greater, lesser, scaled
from carom.runtime.compile.jit import helper, inline
from carom.runtime.interrupts import allow_interrupt
from carom.runtime.primitives import int64, local_array
from carom.search.containment import held_vertex
from carom.search.frontier import STACK_ENTRIES
from carom.search.manifolds.around import Surface, aim_around
from carom.search.manifolds.elements import Pair, element_contacts, triangle_contacts
from carom.search.manifolds.patches import (
    Contact,
    Patches,
    keep_shallowest,
    least_distance,
    offer,
)
from carom.search.manifolds.walk import ball_of, next_elements, walk_of
from carom.search.probes.point_probe import POINT_PROBE
from carom.shapes.bodies import NO_FACE, Body, world_triangle
from carom.shapes.convex_sets import element_set

_FIRST_REACH, _LAST_REACH = 2.0**-9, 0.5  # of the size of the smaller body
_GROWTH = 4.0
_MOST_DEEP_PAIRS = 1 << 18  # a repeated walk ends here, with the depth that it has found so far
_PAIRS_PER_CHECKPOINT = 1 << 12


class Findings(NamedTuple):
    """What a walk learns beside the contacts."""

    touch: bool  # some elements do, by the test of `collides`
    crossing: bool  # and some seem to pass through each other
    nearest: Contact  # of two elements, whether or not their bodies can push that way
    tolerance: float  # the greatest `touching_gap`
    are_triangles: bool
    pairs: int


@helper
def _triangles_meet(a: Body, face_a: int, b: Body, face_b: int) -> bool:
    return triangles_meet(world_triangle(a, face_a), world_triangle(b, face_b))


@inline
def _nearer(nearest: Contact, gap: Gap, pair: Pair) -> Contact:
    # A depth that was not worth finding has no points, and comes after any that was.
    distance = greater(gap.distance, 0.0) if math.isnan(gap.point_a[0]) else gap.distance
    found = Contact(gap.point_a, gap.normal, distance, pair.face_a, pair.face_b)
    return found if distance < nearest.distance else nearest


@helper
def _walk(
    a: Surface, b: Surface, within: float, reach: float, is_first: bool, patches: Patches
) -> Findings:
    walk, stack = walk_of(a.body, b.body), local_array(STACK_ENTRIES, np.int64)
    ball = local_array(1, POINT_PROBE)[0]
    if not walk.fills_box:
        center, radius = ball_of(b.body)
        aim_around(a, center, (radius + reach) * ALLOWANCE, ball)
    stack[0], depth, pairs, most_tolerance = 0, int64(1), int64(0), 0.0
    touch = crossing = are_triangles = False
    is_exact = has_triangles(a.body.kind) and has_triangles(b.body.kind)
    nearest = Contact(NOWHERE, ZERO, math.inf, int64(NO_FACE), int64(NO_FACE))
    farthest = within if is_first else reach  # at which the nearest elements are of any use
    while is_first or pairs < _MOST_DEEP_PAIRS or nearest.distance == math.inf:
        face_a, face_b, depth = next_elements(a.body, b.body, walk, reach, ball, stack, depth)
        if face_a == NO_FACE:
            break
        pairs += 1
        if pairs % _PAIRS_PER_CHECKPOINT == 0:
            allow_interrupt()
        first, second = element_set(a.body, face_a), element_set(b.body, face_b)
        tolerance = touching_gap(first, second)
        most_tolerance, are_triangles = greater(tolerance, most_tolerance), second.kind == MESH
        pair = Pair(first, second, face_a, face_b, tolerance, within + 2.0 * tolerance, reach)
        if not are_triangles:
            gap = element_contacts(a, b, pair, patches)
            touch, crossing = touch | (gap.distance <= tolerance), crossing | (gap.distance < 0.0)
            nearest = _nearer(nearest, gap, pair)
            continue
        apart = triangle_contacts(a, b, pair, patches)
        crossing |= apart < -tolerance
        wanted = lesser(nearest.distance, farthest)
        if touch or apart > wanted + tolerance:
            continue
        touch = is_exact and apart <= tolerance and _triangles_meet(a.body, face_a, b.body, face_b)
        if touch:
            nearest = Contact(NOWHERE, ZERO, 0.0, face_a, face_b)
        elif wanted > 0.0 or not is_exact:
            gap = gap_between(first, second, 0.0, wanted + tolerance)
            touch, nearest = gap.distance <= tolerance and not is_exact, _nearer(nearest, gap, pair)
    return Findings(touch, crossing, nearest, most_tolerance, are_triangles, pairs)


@helper
def _last_resort(a: Body, b: Body, found: Findings) -> Contact:
    """For bodies that collide where no contact has passed: two elements that touch, or are near."""
    point, normal, distance, face_a, face_b = found.nearest
    if not found.touch:  # one is inside the other, so the way out is back across the gap
        return Contact(point, scaled(normal, -1.0), -distance, face_a, face_b)
    gap = overlap_between(element_set(a, face_a), element_set(b, face_b), -math.inf, math.inf)
    return Contact(gap.point_a, gap.normal, lesser(gap.distance, 0.0), face_a, face_b)


@inline
def gather_contacts(
    a: Surface, b: Surface, within: float, size: float, patches: Patches
) -> tuple[bool, float]:
    """Fill the patches. Returns whether the bodies collide, and the gap that counts as touching.

    `size` is that of the smaller body. If only one is made of triangles, it must be `a`.
    """
    reach = greater(within, _FIRST_REACH * size)
    found = _walk(a, b, within, reach, True, patches)
    if not (found.touch or held_vertex(a.body, b.body) >= 0 or held_vertex(b.body, a.body) >= 0):
        nearest, listed = found.nearest, least_distance(patches, -found.tolerance)
        if nearest.distance <= lesser(within, listed - 2.0 * found.tolerance) + found.tolerance:
            offer(patches, nearest)  # two corners, or a corner and a side
        return False, found.tolerance
    while reach < math.inf and (found.pairs < _MOST_DEEP_PAIRS or found.nearest.face_a == NO_FACE):
        depth = -least_distance(patches, -math.inf)
        if depth >= -2.0 * found.tolerance:
            if not found.are_triangles or 2.0 * depth <= reach:
                break
        elif found.touch:
            if not found.crossing or reach >= _LAST_REACH * size:
                break
        elif reach >= _GROWTH * found.nearest.distance:
            break
        reach = greater(2.5 * depth, reach if depth > 0.0 else _GROWTH * reach + 2.0**-1000)
        further = _walk(a, b, within, reach, False, patches)
        if found.touch and not further.touch:  # it was cut short
            break
        found = further
    if least_distance(patches, -math.inf) > 2.0 * found.tolerance:
        offer(patches, _last_resort(a.body, b.body, found))
    if not found.touch:  # a body that is held whole is behind faces on every side
        keep_shallowest(patches)
    return True, found.tolerance
