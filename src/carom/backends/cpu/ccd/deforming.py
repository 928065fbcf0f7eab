"""The impacts of deforming meshes, curves and points."""

import math

import numpy as np

from carom.backends.arguments import ElementQuery, SweptMesh
from carom.backends.cpu.ccd.pair_times import TimeStep, pair_times
from carom.backends.cpu.deforming import with_bodies
from carom.backends.cpu.element_rows import MeasuredPairs, ordered_fields
from carom.backends.cpu.elements import gather_elements, run_search
from carom.geometry.vectors import lower_corner, norm, point_at, subtract, upper_corner
from carom.results.element_pairs import Impacts
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter
from carom.search.deforming.pairs import Terms
from carom.search.elements.search import Elements, ElementSearch
from carom.search.motion.contact import DEFAULT_TOLERANCE


def time_of_impact(query: ElementQuery, tolerance: float | None, workers: int | None) -> float:
    """The earliest time of impact of any pair of elements, or inf.

    A pair's time does not depend on the horizon, and the pair is within the tolerance at that time.
    So a search with that margin finds the earliest time in whatever order it goes.
    """
    if query.obstacles is not None:
        return with_bodies.time_of_impact(query, _terms(query, tolerance, True), workers)
    tolerance = default_tolerance(query) if tolerance is None else tolerance
    elements, earliest = gather_elements(query), [math.inf]
    step = _time_step(query, elements)

    def test(pairs: Int32Array) -> None:
        time = float(pair_times(step, pairs, tolerance, search.horizon).min())
        earliest.append(time)
        search.shorten(time if time > 0 else -1.0)

    search = ElementSearch(elements, query.distance + tolerance, 1.0, test)
    run_search(search, query.method, workers)
    return min(earliest)


def impacts(
    query: ElementQuery, tolerance: float | None, counter: PairCounter, workers: int | None
) -> Impacts:
    if query.obstacles is not None:
        return with_bodies.impacts(query, _terms(query, tolerance, False), counter, workers)
    tolerance = default_tolerance(query) if tolerance is None else tolerance
    elements = gather_elements(query)
    step = _time_step(query, elements)
    found: list[MeasuredPairs] = []

    def test(pairs: Int32Array) -> None:
        times = pair_times(step, pairs, tolerance)
        hits = times < math.inf
        counter.add(int(hits.sum()))
        found.append((pairs[hits], times[hits]))

    search = ElementSearch(elements, query.distance + tolerance, 1.0, test)
    run_search(search, query.method, workers)
    return Impacts(*ordered_fields(elements, found, True, workers))


def _time_step(query: ElementQuery, elements: Elements) -> TimeStep:
    distance = query.distance + elements.thickness
    return TimeStep(elements.start, elements.end, distance, query.exact, elements.radii)


def default_tolerance(query: ElementQuery) -> float:
    return DEFAULT_TOLERANCE * min(map(_size, query.meshes))


def _size(mesh: SweptMesh) -> float:
    if not len(mesh.snapshot.faces):
        return 0.0
    thickness = 2.0 * float(np.max(mesh.radius)) if mesh.dimension < 2 else 0.0
    return _diagonal(mesh.start, mesh.snapshot.faces.reshape(-1)) + thickness


def _terms(query: ElementQuery, tolerance: float | None, earliest_only: bool) -> Terms:
    given = default_tolerance(query) if tolerance is None else tolerance
    return Terms(query.distance, given, tolerance is None, earliest_only)


@kernel
def _diagonal(vertices: Float64Array, used: IndexArray) -> float:
    lower = upper = point_at(vertices, used[0])
    for vertex in used:
        point = point_at(vertices, vertex)
        lower, upper = lower_corner(lower, point), upper_corner(upper, point)
    return norm(subtract(upper, lower))
