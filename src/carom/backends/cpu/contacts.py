"""The pairs of elements that are near each other."""

import numpy as np

from carom.backends.arguments import ElementQuery
from carom.backends.cpu.deforming import with_bodies
from carom.backends.cpu.element_rows import MeasuredPairs, ordered_fields
from carom.backends.cpu.elements import gather_elements, run_search
from carom.geometry.element_pairs import PAIR_NUMBERS, contact_between
from carom.geometry.vectors import lesser
from carom.results.element_pairs import Contacts
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter
from carom.search.elements.search import ElementSearch, pair_radius


def contacts(
    query: ElementQuery, counter: PairCounter, workers: int | None, any_will_do: bool = False
) -> Contacts:
    if query.obstacles is not None:
        return with_bodies.contacts(query, counter, workers)
    elements = gather_elements(query)
    found: list[MeasuredPairs] = []

    def test(pairs: Int32Array) -> None:
        distances = np.empty(len(pairs))
        sizes = elements.thickness, elements.radii
        count = counter.add(_keep_near(elements.start, *sizes, query.distance, pairs, distances))
        found.append((pairs[:count].copy(), distances[:count].copy()))
        if any_will_do and count:
            search.shorten(-1.0)

    search = ElementSearch(elements, query.distance, 0.0, test)
    run_search(search, query.method, workers)
    return Contacts(*ordered_fields(elements, found, False, workers))


@kernel
def _keep_near(
    vertices: Float64Array,
    thickness: float,
    radii: Float64Array,
    within: float,
    pairs: Int32Array,
    distances: Float64Array,
) -> int:
    """Move the pairs that are near to the front, and return their number."""
    count = 0
    for row in range(len(pairs)):
        radius = thickness + pair_radius(radii, pairs[row])
        is_near, distance, _ = contact_between(vertices, pairs[row], within + radius)
        if is_near:
            for k in range(PAIR_NUMBERS):
                pairs[count, k] = pairs[row, k]
            distances[count], count = lesser(distance - radius, within), count + 1
    return count
