"""The impacts of deforming meshes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.vectors import Point, lower_corner, point_at, subtract, upper_corner
from carom.methods.element_search import Elements, ElementSearch
from carom.queries.collide import collides
from carom.queries.element_inputs import (
    Sweep,
    element_method,
    gather_elements,
    read_sweep,
    run_search,
)
from carom.queries.element_records import Found, Impacts, ordered_fields
from carom.queries.intersect import intersections
from carom.queries.pair_times import DEFAULT_TOLERANCE, Step, pair_times
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array
from carom.runtime.checks import length, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.jit import kernel
from carom.runtime.pairs import PairCounter
from carom.shapes.deformation import Deformation


class Question(NamedTuple):
    """The checked arguments of a query."""

    sweeps: list[Sweep]
    elements: Elements
    step: Step
    tolerance: float
    method: Any
    workers: int | None


def read_sweeps(a: Any, b: Any) -> list[Sweep]:
    if not isinstance(a, Deformation) and not isinstance(b, Deformation):
        given = f"{a!r:.80}" if b is None else f"{a!r:.80} and {b!r:.80}"
        raise InputError(f"a or b must be a motion, such as mesh.moving_to(vertices); got {given}")
    return [read_sweep(a, "a")] + ([] if b is None else [read_sweep(b, "b")])


def read_tolerance(
    tolerance: Any, sweeps: list[Sweep], sides: Callable[[Float64Array, IndexArray], Point]
) -> float:
    """`sides` measures the box round the vertices that some corners name."""
    if tolerance is not None:
        return length(tolerance, "tolerance")
    corners = [(sweep.start, sweep.snapshot.faces.reshape(-1)) for sweep in sweeps]
    diagonals = [math.hypot(*sides(points, used)) if len(used) else 0.0 for points, used in corners]
    return DEFAULT_TOLERANCE * min(diagonals)


def read_step(
    a: Any, b: Any, min_distance: Any, tolerance: Any, groups: Any, method: Any, workers: Any
) -> Question:
    sweeps = read_sweeps(a, b)
    min_distance, workers = length(min_distance, "min_distance"), worker_limit(workers)
    method = element_method(method, len(sweeps))
    tolerance = read_tolerance(tolerance, sweeps, _box_sides)
    elements = gather_elements(sweeps, groups)
    step = Step(elements.start, elements.end, min_distance)
    return Question(sweeps, elements, step, tolerance, method, workers)


def earliest_impact(question: Question) -> float:
    """A pair's time does not depend on the horizon, and the pair is within the tolerance then.

    So a search with that margin finds the earliest in whatever order it goes.
    """
    sweeps, elements, step, tolerance, method, workers = question
    if len(sweeps) == 2 and collide_at_start(sweeps[0], sweeps[1], elements.groups, workers):
        return 0.0
    earliest = [math.inf]

    def test(pairs: Int32Array) -> None:
        time = float(pair_times(step, pairs, tolerance, search.horizon).min())
        earliest.append(time)
        search.shorten(time if time > 0 else -1.0)

    search = ElementSearch(elements, step.min_distance + tolerance, 1.0, test)
    run_search(search, method, workers)
    return min(earliest)


def list_impacts(question: Question, counter: PairCounter) -> Impacts:
    _, elements, step, tolerance, method, workers = question
    found: list[Found] = []

    def test(pairs: Int32Array) -> None:
        times = pair_times(step, pairs, tolerance)
        hits = times < math.inf
        counter.add(int(hits.sum()))
        found.append((pairs[hits], times[hits]))

    run_search(ElementSearch(elements, step.min_distance + tolerance, 1.0, test), method, workers)
    return Impacts(*ordered_fields(elements, found, True, workers))


def collide_at_start(a: Sweep, b: Sweep, groups: Array, workers: int | None) -> bool:
    """Faces that cross, and a part inside a solid, may have no elements near each other."""
    if not collides(a.at_start, b.at_start, workers=workers):
        return False
    if not len(groups):
        return True
    pairs = intersections(a.at_start, b.at_start, workers=workers).pairs
    if not len(pairs):
        return bool(groups.min() < 0 or groups.min() != groups.max())
    of_a, of_b = groups[: len(a.start)], groups[len(a.start) :]
    labels = np.hstack([of_a[a.snapshot.faces[pairs[:, 0]]], of_b[b.snapshot.faces[pairs[:, 1]]]])
    return bool(((labels < 0) | (labels != labels[:, :1])).any())


@kernel
def _box_sides(vertices: Float64Array, used: IndexArray) -> Point:
    lower = upper = point_at(vertices, used[0])
    for vertex in used:
        point = point_at(vertices, vertex)
        lower, upper = lower_corner(lower, point), upper_corner(upper, point)
    return subtract(upper, lower)
