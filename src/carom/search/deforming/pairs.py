"""An element of a deforming shape and one of a body: when they meet, and how they lie at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.ccd.advancement import MeasureGap, Mover, advance_conservatively, clearance
from carom.geometry.ccd.deforming import Deforming, ball_set, deformed, safe_time
from carom.geometry.closest import closest_on_triangle
from carom.geometry.convex.gap import touching_gap
from carom.geometry.convex.pair import overlap_between
from carom.geometry.convex.support import ConvexSet
from carom.geometry.vectors import greater, lesser, put, scaled, subtract, triangle_at
from carom.runtime.arrays import Array, Float64Array, IndexArray
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.search.deforming.paths import (
    Bounds,
    Paths,
    bounds_of,
    closing_speed,
    motion_at,
    posed_body,
)
from carom.search.motion.contact import DEFAULT_TOLERANCE, diagonal_of
from carom.search.motion.rigid_impact import MOST_ELEMENT_STEPS
from carom.shapes.bodies import body_at
from carom.shapes.convex_sets import element_set, triangle_set
from carom.shapes.ground.details import reported_face

PAIR = np.dtype(
    [
        ("own", np.int64),  # the number of the deforming element
        ("body", np.int64),
        ("element", np.int64),  # of the body
        ("radius", np.float64),  # of the deforming element, plus the body's padding
        ("enter", np.float64),  # the span of time that is asked about
        ("leave", np.float64),
        ("time", np.float64),
    ]
)
# The nearest points of a pair: `weights` give the deforming element's, and `point` is the body's.
PLACE = np.dtype(
    [
        ("distance", np.float64),
        ("face", np.int64),  # the element's number in a result
        ("weights", np.float64, (3,)),
        ("point", np.float64, (3,)),
        ("normal", np.float64, (3,)),
    ]
)
_PAIRS_PER_CHECKPOINT = 256
_PATIENCE = 256  # steps after which coming within the tolerance counts as an impact


class Cloth(NamedTuple):
    """The elements of a deforming shape, each as a face."""

    faces: IndexArray
    start: Float64Array
    end: Float64Array


class Terms(NamedTuple):
    least: float  # the gap that counts as meeting
    tolerance: float
    is_default: bool  # if so, a small body has a smaller tolerance
    earliest_only: bool


class _Obstacle(NamedTuple):
    paths: Paths
    body: int
    element: int
    bounds: Bounds
    horizon: float  # a later time is of no use


@inline
def _deforming(cloth: Cloth, own: int, radius: float) -> Deforming:
    (a, b, c), (p, q, r) = (
        triangle_at(cloth.start, cloth.faces, own),
        triangle_at(cloth.end, cloth.faces, own),
    )
    return Deforming((a, b, c), (subtract(p, a), subtract(q, b), subtract(r, c)), radius)


@helper
def _sets_at(
    element: Deforming, paths: Paths, body: int, number: int, time: float
) -> tuple[ConvexSet, Mover]:
    """`element` is as at that time already."""
    pose, motion = motion_at(paths, body, time)
    other = element_set(posed_body(paths, body, pose), number)
    kind, origin, axes, half_widths, _, table, extent, error = triangle_set(
        element.corners, other.table
    )
    own = ConvexSet(kind, origin, axes, half_widths, element.radius, table, extent, error)
    return own if extent > 0.0 else ball_set(origin, element.radius, table), Mover(other, motion)


@inline
def _stride(
    measure: MeasureGap, a: Deforming, b: _Obstacle, time: float, end: float, keep: float
) -> tuple[float, float]:
    if time > b.horizon:
        return math.inf, math.inf
    element = deformed(a, time)
    own, other = _sets_at(element, b.paths, b.body, b.element, time)
    gap, floor = measure(own, other.shape, keep), keep + b.bounds.error
    return gap.distance, safe_time(element, other, gap.normal, floor, b.bounds.surplus, end - time)


@inline
def _first_contact(a: Deforming, b: _Obstacle, pair: Any, least: float, tolerance: float) -> float:
    """As between two deforming elements, it goes on until no step is proved, and then steps back.

    So cloth may slide over a body at a gap that is below the tolerance.
    """
    retreat = 0.5 * tolerance / greater(closing_speed(b.paths, b.body, b.bounds, a), 2.0**-1000)
    b, time = _Obstacle(b.paths, b.body, b.element, b.bounds, b.horizon + 2.0 * retreat), pair.enter
    for close, steps in ((least, _PATIENCE), (least + 0.25 * tolerance, MOST_ELEMENT_STEPS)):
        time = advance_conservatively(
            _stride, clearance, a, b, time, pair.leave, least, close, steps
        )
        if time == math.inf:
            return time
    return greater(time - retreat, time - 0.5 * (time - pair.enter))


@kernel
def time_pairs(cloth: Cloth, paths: Paths, terms: Terms, horizon: float, pairs: Array) -> None:
    """Raise each pair's time to that of its impact. One that is after the horizon may be inf."""
    body, bounds, tolerance = -1, Bounds(0.0, 0.0, 0.0, 0.0), terms.tolerance
    for row in range(len(pairs)):
        pair = pairs[row]
        if row % _PAIRS_PER_CHECKPOINT == 0:
            allow_interrupt()
        if pair.body != body:
            body, bounds = pair.body, bounds_of(paths, pair.body)
            if terms.is_default:
                size = diagonal_of(body_at(paths.bodies, body))
                tolerance = lesser(terms.tolerance, DEFAULT_TOLERANCE * size)
        a = _deforming(cloth, pair.own, pair.radius)
        b = _Obstacle(paths, body, pair.element, bounds, horizon)
        pair.time = greater(_first_contact(a, b, pair, terms.least, tolerance), pair.time)
        horizon = lesser(horizon, pair.time) if terms.earliest_only else horizon


@kernel
def place_pairs(cloth: Cloth, paths: Paths, within: float, pairs: Array, places: Array) -> None:
    """Measure each pair at its time. The distance is inf if it is more than `within`."""
    for row in range(len(pairs)):
        pair, place = pairs[row], places[row]
        element = deformed(_deforming(cloth, pair.own, pair.radius), pair.time)
        own, (other, _) = _sets_at(element, paths, pair.body, pair.element, pair.time)
        limit = within + touching_gap(own, other)
        _, distance, normal, on_own, on_other = overlap_between(own, other, -math.inf, limit)
        place.distance = lesser(distance, within) if distance <= limit else math.inf
        if distance <= limit:
            place.face = reported_face(body_at(paths.bodies, pair.body), pair.element)
            on_core = subtract(on_own, scaled(normal, pair.radius))
            put(place.weights, closest_on_triangle(on_core, element.corners))
            put(place.point, on_other)
            put(place.normal, normal)
