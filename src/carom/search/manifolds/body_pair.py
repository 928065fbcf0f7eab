"""All the contacts of two bodies. Nothing is shared between pairs, or kept between calls."""

import math

import numpy as np

from carom.geometry.convex.kinds import HEIGHT_FIELD, MESH
from carom.geometry.convex.support import ConvexSet
from carom.geometry.manifold.convex_pair import convex_contacts
from carom.geometry.manifold.frame import ASKEW
from carom.geometry.manifold.labels import feature_id
from carom.geometry.manifold.reduction import NO_POINT, choose_four
from carom.geometry.manifold.rows import (
    DISTANCE,
    NO_ROOM,
    NORMAL,
    ROW_NUMBERS,
    put_contact,
    reported,
    swap_bodies,
    unused_feature,
    vector_in,
)
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import add, dot, greater, lesser, put, scaled, subtract
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float64, int64, local_array, with_rows
from carom.search.manifolds.around import is_whole, surface_of
from carom.search.manifolds.gather import gather_contacts
from carom.search.manifolds.naming import contact_label
from carom.search.manifolds.patches import (
    KEPT,
    MOST_PATCHES,
    PATCH,
    Patches,
    kept_contact,
    patch_count,
    place_in_patch,
)
from carom.search.manifolds.walk import ball_of
from carom.search.nearest import have_a_gap
from carom.search.probes.surface import own_point
from carom.search.probes.terrain import shaft_foot
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set, shape_set
from carom.shapes.ground.shaft import SHAFT_NUMBERS, nears_shaft, with_shaft

MOST_ROWS = 4 * MOST_PATCHES  # that one pair can have
# Of the size. Depths that are closer tie, so a floor that float32 has rounded is still level.
_LEVEL = 2.0**-20
_PLACE_NUMBERS, _ROWS_NUMBERS = 3 * KEPT, MOST_ROWS * ROW_NUMBERS
_UPRIGHT = 0.5  # a cosine: such a normal is that of a shaft's top, which is buried
_MUCH_SHALLOWER = 0.5  # so that a wall and the shaft, which are equally deep, do not take turns


@inline
def _follows(a: ConvexSet, b: ConvexSet) -> bool:
    """An order that depends only on the sets, so that swapping them changes no rounding."""
    ahead = float64(a.kind - b.kind) or dot(subtract(a.half_widths, b.half_widths), ASKEW)
    ahead = ahead or a.radius - b.radius or dot(subtract(a.origin, b.origin), ASKEW)
    return (ahead or dot(subtract(apply(a.axes, ASKEW), apply(b.axes, ASKEW)), ASKEW)) > 0.0


@helper
def _first_element(body: Body) -> ConvexSet:
    return element_set(body, 0)


@inline
def _are_reversed(a: Body, b: Body) -> bool:
    """Triangles come first, and a body that is one convex element last. Then as in `_follows`."""
    if is_whole(a) != is_whole(b):
        return is_whole(a)
    first, second = _first_element(a), _first_element(b)
    if (first.kind == MESH) != (second.kind == MESH):
        return second.kind == MESH
    ahead = float64(len(b.faces) - len(a.faces)) or dot(subtract(a.pose.shift, b.pose.shift), ASKEW)
    return ahead > 0.0 if ahead else _follows(first, second)


@inline
def _choose(
    patches: Patches, patch: int, lowest: float, touching: float, size: float
) -> tuple[int, int, int, int]:
    """The places of up to four contacts of a patch, or of none if it goes below `lowest`."""
    points, least = with_rows(local_array(_PLACE_NUMBERS, np.float64), 3), math.inf
    for k in range(KEPT):
        contact = kept_contact(patches, patch, k)
        x, y = place_in_patch(patches, patch, contact.point)
        put(points[k], (x, y, contact.distance))
        least = lesser(contact.distance, least)
    if least < lowest:
        return int64(NO_POINT), int64(NO_POINT), int64(NO_POINT), int64(NO_POINT)
    tie = least + _LEVEL * size
    return choose_four(points, lesser(tie, touching) if least <= touching else tie, size, 1.0, 0.0)


@helper
def _patch_contacts(first: Body, second: Body, within: float, rows: Float64Array) -> int:
    ball_a, ball_b = ball_of(first), ball_of(second)
    (origin, size), a, b = (
        ball_b if ball_b[1] < ball_a[1] else ball_a,
        surface_of(first),
        surface_of(second),
    )
    patches = Patches(local_array(MOST_PATCHES, PATCH), local_array(1, np.int64), origin, size)
    patches.used[0] = 0
    collide, tolerance = gather_contacts(a, b, within, size, patches)
    if not collide and within == 0.0:
        return 0
    lowest, touching = -math.inf if collide else -tolerance, 2.0 * tolerance
    size, count, number = greater(size, tolerance), int64(0), int64(0)
    for patch in range(patch_count(patches)):
        before = count
        for place in _choose(patches, patch, lowest, touching, size):
            if place == NO_POINT:
                continue
            if count == len(rows):
                return NO_ROOM
            point, normal, distance, face_a, face_b = kept_contact(patches, patch, place)
            on_b, back = add(point, scaled(normal, distance)), scaled(normal, -1.0)
            label_a = contact_label(a, face_a, point, normal, size, tolerance)
            label_b = contact_label(b, face_b, on_b, back, size, tolerance)
            feature = feature_id(first.kind, label_a, second.kind, label_b)
            distance = reported(distance, touching, collide, within)
            feature = unused_feature(rows[:count], feature)
            put_contact(rows[count], point, normal, distance, feature, number)
            count += 1
        number += count > before
    return count


@helper
def _contacts_of_many(a: Body, b: Body, within: float, rows: Float64Array) -> int:
    if not _are_reversed(a, b):
        return _patch_contacts(a, b, within, rows)
    count = _patch_contacts(b, a, within, rows)
    swap_bodies(rows[: max(count, 0)])
    return count


@inline
def _least_in(rows: Float64Array) -> float:
    least = math.inf
    for row in rows:
        least = lesser(row[DISTANCE], least)
    return least


@helper
def _contacts_with_shaft(a: Body, b: Body, within: float, rows: Float64Array) -> int:
    """For a height field on one side: the rows of its triangles, or else those of its shaft.

    The shaft's are taken if only they collide or are near, or if they lead out much sooner.
    """
    count = _contacts_of_many(a, b, within, rows)
    if count == NO_ROOM:
        return count
    field, other = (a, b) if a.kind == HEIGHT_FIELD else (b, a)
    least, (center, radius) = _least_in(rows[:count]), ball_of(other)
    if least <= 0.0 and shaft_foot(field, own_point(field, center)).height > radius - least:
        return count
    first, second = with_shaft(a, b, local_array(SHAFT_NUMBERS, np.float64))
    others = with_rows(local_array(_ROWS_NUMBERS, np.float64), ROW_NUMBERS)
    found = _contacts_of_many(first, second, within, others)
    below, up = _least_in(others[:found]), transposed(field.pose.linear)[2]
    if least <= 0.0:
        is_sideways = found > 0 and abs(dot(vector_in(others[0], NORMAL), up)) < _UPRIGHT
        if not (is_sideways and _MUCH_SHALLOWER * least < below <= 0.0):
            return count
    elif below >= least or (count > 0 and below > 0.0):
        return count
    if found > len(rows):
        return NO_ROOM
    for k in range(found):
        for column in range(ROW_NUMBERS):
            rows[k, column] = others[k, column]
    return found


@inline
def body_contacts(a: Body, b: Body, within: float, rows: Float64Array) -> int:
    """Write the rows of two bodies, patch by patch, and return their number or `NO_ROOM`.

    `rows` is (n, `ROW_NUMBERS`), and `MOST_ROWS` are always enough.
    """
    if not have_a_gap(a, b):
        return 0
    if nears_shaft(a, b, within):
        return _contacts_with_shaft(a, b, within, rows)
    if not (is_whole(a) and is_whole(b)):
        return _contacts_of_many(a, b, within, rows)
    first, second = shape_set(a), shape_set(b)
    is_reversed = _follows(first, second)
    first, second = (second, first) if is_reversed else (first, second)
    count = convex_contacts(first, second, within, rows)
    if is_reversed and count > 0:
        swap_bodies(rows[:count])
    return count
