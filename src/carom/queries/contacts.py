"""Which vertices and faces, and which edges, are near each other."""

from typing import Any

from carom.backends.select import backend_of_operands
from carom.methods.method import Method
from carom.queries.reading.elements import read_element_query
from carom.results.element_pairs import Contacts
from carom.runtime.checks import DEFAULT_MAX_PAIRS, length, worker_limit
from carom.runtime.pairs import PairCounter
from carom.shapes.operands import as_operand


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
    """The pairs of vertices, edges and faces no further apart than `within`, each once.

    `a` and `b` are meshes, curves or points, each at one pose at most. Without `b`, the pairs are
    those of `a` that share no vertex, by number or by position. A vertex near two faces is listed
    with both. One operand may instead be any other shape, a scene or a robot.

    `groups` is an integer label for each vertex of `a` and then of `b`, or a pair of such arrays.
    A pair whose four vertices have one label is skipped, unless it is negative. Vertices at one
    position are one vertex only if they are in the same group, or both in none (negative labels).
    So bodies in different groups that touch at a vertex are in contact there.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> spike = carom.Mesh([[1, 1, 0.25], [1, 2, 3], [2, 1, 3]], [[0, 1, 2]])
    >>> near = contacts(spike, floor, within=0.5)
    >>> near.vertices.tolist(), near.weights.tolist(), near.distance.tolist()
    ([[0, 3, 4, 5]], [[-1.0, 0.5, 0.25, 0.25]], [0.25])
    """
    within, workers = length(within, "within"), worker_limit(workers)
    backend, counter = backend_of_operands(a, b), PairCounter(max_pairs)
    with backend.session():
        first, second = as_operand(a, "a"), None if b is None else as_operand(b, "b")
        query = read_element_query(backend, first, second, groups, within, method)
        return backend.contacts(query, counter, workers)
