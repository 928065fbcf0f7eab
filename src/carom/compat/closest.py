"""The pair of objects with the least signed distance."""

import math
import sys
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.distance.nearest import measure
from carom.compat.contacts import overlaps_between
from carom.compat.lineup import Lineup, Member, colliding
from carom.compat.records import Separation
from carom.queries.distance import distance
from carom.shapes.bodies import Table


class NearestPair(NamedTuple):
    """The names of the two nearest objects, and their distance and nearest points."""

    names: tuple[Hashable, Hashable]
    separation: Separation


def closest_pair(first: Lineup, second: Lineup | None) -> NearestPair:
    """The nearest two objects of `first`, or with `second` the nearest with one from each."""
    other = first if second is None else second
    pairs = [(first.member(i), other.member(j)) for i, j in colliding(first, second)]
    if pairs:
        # Two surfaces that cross are at 0, so one such pair stands for all.
        solid = [pair for pair in pairs if any(each.geometry.is_convex for each in pair)]
        found = (_overlapping(*pair) for pair in solid or pairs[:1])
        return min(found, key=lambda each: each.separation.min_distance)
    rows = _nearest_rows(first, second)
    if rows is None:
        nowhere = np.full(3, np.nan), np.full(3, np.nan)
        return NearestPair((None, None), Separation(-1, -1, nowhere, sys.float_info.max))
    return _measured(first.member(rows[0]), other.member(rows[1]))


def _overlapping(a: Member, b: Member) -> NearestPair:
    """The signed distance of two objects that collide: 0 for surfaces, or minus the depth."""
    if not (a.geometry.is_convex or b.geometry.is_convex):
        return _measured(a, b)
    faces, depths, _, points = overlaps_between(a, b)
    row = depths.argmax()
    (face_a, face_b), ends = faces[row].tolist(), (points[row, 0], points[row, 1])
    return NearestPair((a.name, b.name), Separation(face_a, face_b, ends, 0.0 - float(depths[row])))


def _measured(a: Member, b: Member) -> NearestPair:
    """The distance and the nearest points of two objects."""
    gap = distance(a.placed, b.placed)
    face_a = -1 if a.geometry.is_convex else gap.face_a
    face_b = -1 if b.geometry.is_convex else gap.face_b
    ends = gap.point_a, gap.point_b
    return NearestPair((a.name, b.name), Separation(face_a, face_b, ends, gap.distance))


def _nearest_rows(first: Lineup, second: Lineup | None) -> tuple[int, int] | None:
    """The rows of the nearest two objects, or None if there is no pair."""
    a, b = first.table, None if second is None else second.table
    gap = measure(a, b, 1, np.array([math.inf]), None)
    if gap.distance[0] == math.inf:
        return None
    return _row_of(a, gap.body_a[0]), _row_of(b or a, gap.body_b[0])


def _row_of(table: Table, body: int) -> int:
    return 0 if table.ids is None else int(table.ids.searchsorted(body))
