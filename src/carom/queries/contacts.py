"""Which vertices and faces, and which edges, are near each other."""

from typing import Any

import numpy as np

from carom.geometry.element_pairs import (
    FACE,
    GAP_ERROR,
    PAIR_NUMBERS,
    TWO_EDGES,
    FourWeights,
    extent,
    four_at,
    from_first,
    shortest_gap,
)
from carom.geometry.vectors import lesser, max_norm, norm
from carom.gpu.select import session, shapes_device
from carom.methods.catalog import Method
from carom.methods.element_search import ElementSearch
from carom.queries.element_inputs import gather_elements, read_still, run_search
from carom.queries.element_records import Contacts, Found, ordered_fields
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS, length, worker_limit
from carom.runtime.jit import inline, kernel
from carom.runtime.pairs import PairCounter


def contacts(
    a: Any,
    b: Any = None,
    *,
    within: float,
    groups: Any = None,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Contacts:
    """The vertex-face and edge-edge pairs no further apart than `within`, each once.

    `a` and `b` are meshes, each at one pose at most. Without `b`, the pairs are those of `a` that
    share no vertex, by number or by position. A vertex near two faces is listed with both.

    `groups` is an integer label for each vertex of `a` and then of `b`, or a pair of such arrays.
    A pair whose four vertices have one label is skipped, unless it is negative.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> spike = carom.Mesh([[1, 1, 0.25], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> near = contacts(spike, floor, within=0.5)
    >>> near.vertices.tolist(), near.weights.tolist(), near.distance.tolist()
    ([[0, 3, 4, 5]], [[-1.0, 0.5, 0.25, 0.25]], [0.25])
    """
    within, workers = length(within, "within"), worker_limit(workers)
    counter, device = PairCounter(max_pairs), shapes_device(a, b)
    with session(device):
        sweeps = [read_still(a, "a")] + ([] if b is None else [read_still(b, "b")])
        if device is not None:
            from carom.queries.device.element_queries import contacts_on

            return contacts_on(device, sweeps, groups, method, within, counter)
    elements = gather_elements(sweeps, groups)
    found: list[Found] = []

    def test(pairs: Int32Array) -> None:
        distances = np.empty(len(pairs))
        count = counter.add(_keep_near(elements.start, within, pairs, distances))
        found.append((pairs[:count].copy(), distances[:count].copy()))

    run_search(ElementSearch(elements, within, 0.0, test), method, workers)
    return Contacts(*ordered_fields(elements, found, False, workers))


@inline
def contact_between(
    vertices: Float64Array, pair: Any, within: float
) -> tuple[bool, float, FourWeights]:
    """Whether a pair is near or in doubt, its distance, and its weights."""
    points = four_at(vertices, pair)
    weights, gap = shortest_gap(points, pair[FACE] == TWO_EDGES)
    distance, doubt = norm(gap), GAP_ERROR * max_norm(extent(from_first(points)))
    return distance <= within + doubt, lesser(distance, within), weights


@kernel
def _keep_near(
    vertices: Float64Array, within: float, pairs: Int32Array, distances: Float64Array
) -> int:
    """Move the pairs that are near to the front, and return their number."""
    count = 0
    for row in range(len(pairs)):
        is_near, distance, _ = contact_between(vertices, pairs[row], within)
        if is_near:
            for k in range(PAIR_NUMBERS):
                pairs[count, k] = pairs[row, k]
            distances[count], count = distance, count + 1
    return count
