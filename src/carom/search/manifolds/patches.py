"""Sort the contacts of two bodies into patches by their normals, in a fixed amount of memory.

A patch keeps its deepest contact, and for each of eight directions the one that would be deepest if
the bodies tipped a little that way. Those include the corners of a flat patch, however many
contacts are offered and in whatever order. They leave out what is further out only because it is
further from touching.
"""

import math
from typing import NamedTuple

import numpy as np

from carom.geometry.clipping import put_triangle
from carom.geometry.convex.primitives import square_to, unit_or
from carom.geometry.manifold.frame import ASKEW
from carom.geometry.vectors import (
    Point,
    cross,
    dot,
    lesser,
    point_at,
    put,
    subtract,
)
from carom.runtime.arrays import Array, Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import int64, lowest_bit

MOST_PATCHES = 12  # with more, a contact joins the patch whose normal is nearest to its own
KEPT = 9  # contacts in a patch
_SAME_PATCH = 0.9  # the least cosine between the normals of a contact and of its patch
_TIPPING = 2.0**-4  # radians
_NOISE = 2.0**-44  # of the size: the same contact, found from another face, differs by less
_DIAGONAL = math.sqrt(0.5)
PATCH = np.dtype(
    [
        ("axes", np.float64, (3, 3)),  # two across its normal, and the normal
        ("scores", np.float64, (KEPT,)),
        ("points", np.float64, (KEPT, 3)),
        ("normals", np.float64, (KEPT, 3)),
        ("distances", np.float64, (KEPT,)),
        ("faces", np.int64, (KEPT,)),  # of both bodies, in one number
    ]
)
_DEEPEST, _EVERY_PLACE = KEPT - 1, (1 << KEPT) - 1

Scores = tuple[float, float, float, float, float, float, float, float, float]


class Contact(NamedTuple):
    point: Point  # on A
    normal: Point
    distance: float
    face_a: int
    face_b: int


class Patches(NamedTuple):
    records: Array  # of `PATCH`
    used: Int64Array  # one number: how many there are
    origin: Point  # near the contacts
    size: float  # of the smaller body


@inline
def patch_count(patches: Patches) -> int:
    return patches.used[0]


@inline
def place_in_patch(patches: Patches, patch: int, point: Point) -> tuple[float, float]:
    axes, offset = patches.records[patch].axes, subtract(point, patches.origin)
    return dot(point_at(axes, 0), offset), dot(point_at(axes, 1), offset)


@inline
def _scores(patches: Patches, patch: int, contact: Contact) -> Scores:
    x, y = place_in_patch(patches, patch, contact.point)
    x, y, depth = _TIPPING * x, _TIPPING * y, -contact.distance
    u, v = _DIAGONAL * (x + y), _DIAGONAL * (x - y)
    return (
        depth + x,
        depth + u,
        depth + y,
        depth - v,
        depth - x,
        depth - u,
        depth - y,
        depth + v,
        depth,
    )


@inline
def places_won(patches: Patches, contact: Contact) -> tuple[int, int]:
    """The contact's patch, which may be a new one, and a bit for each place that it would take."""
    count, patch, best = patch_count(patches), int64(0), -math.inf
    for k in range(count):
        cosine = dot(point_at(patches.records[k].axes, 2), contact.normal)
        patch, best = (k, cosine) if cosine > best else (patch, best)
    if best < _SAME_PATCH and count < MOST_PATCHES:
        return count, int64(_EVERY_PLACE)
    kept, scores, places = patches.records[patch].scores, _scores(patches, patch, contact), int64(0)
    for k in range(KEPT):
        places |= (scores[k] > kept[k] + _NOISE * patches.size) << k
    return patch, places


@helper
def keep(patches: Patches, contact: Contact, patch: int, places: int) -> None:
    """Put a contact in the places that it has won."""
    record, normal = patches.records[patch], contact.normal
    if patch == patch_count(patches):
        across = unit_or(cross(normal, ASKEW), square_to(normal))
        put_triangle(record.axes, (across, cross(normal, across), normal))
        patches.used[0] += 1
    scores = _scores(patches, patch, contact)
    while places:
        k, places = lowest_bit(places), places & (places - 1)
        put(record.points[k], contact.point)
        put(record.normals[k], normal)
        record.scores[k], record.distances[k] = scores[k], contact.distance
        record.faces[k] = contact.face_a << 32 | contact.face_b


@inline
def offer(patches: Patches, contact: Contact) -> None:
    patch, places = places_won(patches, contact)
    if places:
        keep(patches, contact, patch, places)


@inline
def kept_contact(patches: Patches, patch: int, place: int) -> Contact:
    record = patches.records[patch]
    point, normal = point_at(record.points, place), point_at(record.normals, place)
    face_a, face_b = key_rows(record.faces[place])
    return Contact(point, normal, record.distances[place], face_a, face_b)


@inline
def least_distance(patches: Patches, above: float) -> float:
    """Of the patches whose deepest contact is above a distance, or inf if there are none."""
    least = math.inf
    for patch in range(patch_count(patches)):
        distance = kept_contact(patches, patch, _DEEPEST).distance
        least = lesser(distance, least) if distance > above else least
    return least


@inline
def keep_shallowest(patches: Patches) -> None:
    """Drop all but the patch that is least deep, of those that have any depth."""
    best, chosen = -math.inf, int64(0)
    for patch in range(patch_count(patches)):
        distance = patches.records[patch].distances[_DEEPEST]
        best, chosen = (distance, patch) if best < distance <= 0.0 else (best, chosen)
    if best > -math.inf:
        patches.records[0], patches.used[0] = patches.records[chosen], 1
