"""Propose every pair of faces whose boxes in the world meet, with no tree and no float32."""

from dataclasses import dataclass

from carom.geometry.triangles import boxes_apart
from carom.methods.method import EVERY_JOB, Method
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.search.cursor import Cursor, resume, settles
from carom.search.elements.search import ElementSearch, search_every_element_pair
from carom.search.pair_search import PairSearch
from carom.search.self_search import SelfSearch, search_every_pair_within
from carom.shapes.bodies import Body, PlainBodies, world_triangle
from carom.shapes.body_pairs import ROW


@dataclass(frozen=True)
class Brute(Method):
    """Test every pair, of boxes or of faces. It is slow, and is the reference for the others."""

    _serves = EVERY_JOB

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        search.traverse(search_every_pair, workers)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_every_pair_within(search, workers)

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        search_every_element_pair(search, workers)


@kernel
def search_every_pair(
    a: PlainBodies,
    b: PlainBodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    return resume(_explore, None, a, b, body_pairs, hits, found, cursors, budget)


@inline
def _explore(
    _: None,
    body_pair: Int64Array,
    a: Body,
    b: Body,
    hits: BoolArray,
    found: Int32Array,
    cursor: Cursor,
) -> None:
    """Try every pair of faces. A stack entry is a range of `face_a * len(b.faces) + face_b`."""
    stack, columns, row = cursor.stack, len(b.faces), body_pair[ROW]
    while cursor.depth and cursor.budget > 0:
        cursor.depth -= 1
        start, stop = stack[cursor.depth, 0], stack[cursor.depth, 1]
        if stop == 0:
            stop = len(a.faces) * columns
        while stop - start > cursor.budget or start // columns != (stop - 1) // columns:
            middle = (start + stop) // 2
            stack[cursor.depth, 0], stack[cursor.depth, 1] = middle, stop
            cursor.depth, stop = cursor.depth + 1, middle
        face_a = start // columns
        triangle = world_triangle(a, face_a)
        cursor.budget -= stop - start
        cursor.volume_tests += stop - start
        for face_b in range(start - face_a * columns, stop - face_a * columns):
            apart = boxes_apart(triangle, world_triangle(b, face_b))
            if not apart and settles(a, face_a, b, face_b, row, hits, found, cursor):
                cursor.depth = 0
                return
