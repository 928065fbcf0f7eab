"""The contacts and impacts of a deforming shape with bodies, and their rows in a result."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import numpy as np

from carom.backends.arguments import ElementQuery, Obstacles
from carom.backends.cpu.deforming.search import BodySearch
from carom.backends.cpu.elements import welding_of
from carom.results.element_pairs import BODY_VERTEX, VERTEX_BODY, Contacts, ElementPairs, Impacts
from carom.runtime.arrays import Array, IndexArray, Int64Array, read_only
from carom.runtime.pairs import PairCounter
from carom.search.deforming.pairs import PAIR, PLACE, Terms

Result = TypeVar("Result", bound=ElementPairs)
# From the faces that stand for some elements, and candidates, to those that count and their places.
Test = Callable[[IndexArray, Array], tuple[Array, Array]]


class _Rows:
    """The pairs of one kind of element, which `faces` stand for, and their places."""

    def __init__(self, search: BodySearch, dimension: int, faces: IndexArray) -> None:
        self.dimension, self.faces, self._ids = dimension, faces, search.near.ids
        self.chunks = [(np.empty(0, PAIR), np.empty(0, PLACE))]

    def distinct(self) -> tuple[Array, Array]:
        """In order, with the soonest or nearest of those that a result would name alike."""
        pairs, places = (np.concatenate(column) for column in zip(*self.chunks, strict=True))
        names = pairs["own"], self._ids[pairs["body"]], places["face"]
        rows = _firsts(names, (pairs["time"], places["distance"], pairs["body"], pairs["element"]))
        self.chunks = [(pairs[rows], places[rows])]
        return self.chunks[0]


def contacts(query: ElementQuery, counter: PairCounter, workers: int | None) -> Contacts:
    search = BodySearch(query, query.distance, False, workers)

    def test(faces: IndexArray, pairs: Array) -> tuple[Array, Array]:
        return search.placed(faces, pairs, query.distance)

    return _listed(Contacts, query, search, test, counter)


def time_of_impact(query: ElementQuery, terms: Terms, workers: int | None) -> float:
    search, earliest = BodySearch(query, terms.least + terms.tolerance, True, workers), math.inf
    for pairs in search.candidates():
        earliest = search.timed(search.faces, pairs, terms)["time"].min(initial=earliest)
        search.horizon = min(search.horizon, earliest) if earliest > 0 else -1.0
    return float(earliest)


def impacts(
    query: ElementQuery, terms: Terms, counter: PairCounter, workers: int | None
) -> Impacts:
    search = BodySearch(query, terms.least + terms.tolerance, True, workers)

    def test(faces: IndexArray, pairs: Array) -> tuple[Array, Array]:
        return search.placed(faces, search.timed(faces, pairs, terms), math.inf)

    return _listed(Impacts, query, search, test, counter)


def _listed(
    result: type[Result], query: ElementQuery, search: BodySearch, test: Test, counter: PairCounter
) -> Result:
    """The rows of the shape's vertices, and of its edges or faces."""
    mesh = query.meshes[0]
    kinds, unchecked = [_Rows(search, mesh.dimension, search.faces)], 0
    if mesh.dimension:
        dots = np.arange(len(mesh.start), dtype=np.uint32).repeat(3).reshape(-1, 3)
        kinds, welded = [_Rows(search, 0, dots), *kinds], welding_of(mesh, query.groups)
    for candidates in search.candidates():
        pairs, places = test(search.faces, candidates)
        kinds[-1].chunks.append((pairs, places))
        if mesh.dimension:
            kinds[0].chunks.append(
                test(dots, _of_vertices(pairs, welded[search.faces[pairs["own"]]]))
            )
        unchecked += len(pairs)
        if unchecked > counter.room:
            PairCounter(counter.room).add(sum(len(rows.distinct()[0]) for rows in kinds))
            unchecked = 0
    found = [rows.distinct() for rows in kinds]
    counter.add(sum(len(pairs) for pairs, _ in found))
    pairs, places = (np.concatenate(column) for column in zip(*found, strict=True))
    kind = np.repeat([rows.dimension for rows in kinds], [len(each) for each, _ in found])
    corners = np.vstack([rows.faces[x["own"]] for rows, (x, _) in zip(kinds, found, strict=True)])
    is_second = cast(Obstacles, query.obstacles).come_first
    sign, elements = 1.0 if is_second else -1.0, [pairs["own"], places["face"]]
    fields = (
        kind + (BODY_VERTEX if is_second else VERTEX_BODY),
        np.column_stack(elements[::-1] if is_second else elements),
        corners.take([0, 1, 2, 2], axis=1).astype(np.int64),
        np.column_stack([sign * places["weights"] + 0.0, np.zeros(len(pairs))]),
        (pairs["time"] if result is Impacts else places["distance"]).copy(),
    )
    record = result(*map(read_only, fields))
    vars(record).update(
        body=read_only(search.near.ids[pairs["body"]]),
        point=read_only(places["point"].copy()),
        normal=read_only(0.0 - sign * places["normal"]),
    )
    return record


def _of_vertices(pairs: Array, corners: IndexArray) -> Array:
    """Only the corners of a face that counts can count, and no sooner than it does."""
    pairs = pairs.repeat(3)
    pairs["own"] = corners.reshape(-1)
    return pairs[_firsts([pairs[x] for x in ("body", "enter", "element", "own")], [pairs["time"]])]


def _firsts(names: Sequence[Array], ranks: Sequence[Array] = ()) -> Int64Array:
    """For each distinct row of some columns, in order, the one that is least in some others."""
    order = np.lexsort([*names, *ranks][::-1])
    is_first = np.arange(len(order)) == 0
    for column in names:
        is_first[1:] |= column[order[1:]] != column[order[:-1]]
    return order[is_first]
