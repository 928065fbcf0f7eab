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
from carom.queries.pairs import box_pairs
from carom.runtime.checks import MAX_COORDINATE
from carom.shapes.body_bounds import body_boxes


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
    rows = _nearest_within(first) if second is None else _nearest_between(first, second)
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


def _nearest_between(first: Lineup, second: Lineup) -> tuple[int, int] | None:
    """The rows of the nearest two objects, one from each lineup, or None if there is no pair."""
    a, b = (each.table._replace(ids=np.arange(len(each.names))) for each in (first, second))
    gap = measure(a, b, 1, np.array([math.inf]), None)
    return (int(gap.body_a[0]), int(gap.body_b[0])) if gap.distance[0] < math.inf else None


def _nearest_within(lineup: Lineup) -> tuple[int, int] | None:
    """The rows of the nearest two objects of one lineup, or None if there is no pair.

    Only pairs whose boxes are within a margin are measured, and the margin grows until it is at
    least the least distance found.
    """
    bodies = lineup.table.bodies
    rows = np.flatnonzero(bodies.shapes["face_count"])
    if len(rows) < 2:
        return None
    boxes = body_boxes(bodies, 0.0)[rows].clip(-MAX_COORDINATE / 2, MAX_COORDINATE / 2)
    step = float(np.median((boxes[:, 3:] - boxes[:, :3]).max(axis=1))) / 4 or np.ptp(boxes) / 1024
    best, least, margin, measured = None, math.inf, 0.0, set[tuple[int, int]]()
    while True:
        pairs = box_pairs(boxes, margin=margin)
        a, b = boxes[pairs[:, 0]], boxes[pairs[:, 1]]
        gaps = np.maximum(a[:, :3] - b[:, 3:], b[:, :3] - a[:, 3:]).max(axis=1)
        for k in gaps.argsort(kind="stable"):
            if gaps[k] > least:
                break
            i, j = rows[pairs[k]].tolist()
            if (i, j) not in measured:
                measured.add((i, j))
                gap = distance(lineup.member(i).placed, lineup.member(j).placed, max_distance=least)
                if gap.distance < least:
                    best, least = (i, j), gap.distance
        if least <= margin or 2 * len(pairs) == len(rows) * (len(rows) - 1):
            return best
        margin = min(least, max(2 * margin, step), MAX_COORDINATE)
