"""The shortest gaps of given vertex-face and edge-edge pairs."""

import numpy as np

from carom.geometry.element_pairs import four_at, shortest_gap
from carom.geometry.vectors import norm
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel


def shortest_gaps(
    vertices: Float64Array, fours: Int64Array, two_edges: BoolArray
) -> tuple[Float64Array, Float64Array]:
    """The distance and the weights, as in `Contacts`, for each row of four vertex numbers."""
    distances, weights = np.empty(len(fours)), np.empty((len(fours), 4))
    _measure(vertices, np.ascontiguousarray(fours), two_edges, distances, weights)
    return distances, weights


@kernel
def _measure(
    vertices: Float64Array,
    fours: Int64Array,
    two_edges: BoolArray,
    distances: Float64Array,
    weights: Float64Array,
) -> None:
    for row in range(len(fours)):
        found, gap = shortest_gap(four_at(vertices, fours[row]), two_edges[row])
        distances[row] = norm(gap)
        for k in range(4):
            weights[row, k] = found[k]
