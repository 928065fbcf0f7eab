"""Propose every pair of faces whose boxes in the world meet, with no tree and no float32."""

from carom.geometry.triangles import boxes_apart
from carom.methods.cursor import Cursor, advance, settles
from carom.runtime.arrays import Array, BoolArray, Int32Array, Int64Array
from carom.runtime.jit import inline, kernel
from carom.shapes.bodies import Bodies, Body, world_triangle


@kernel
def search_every_pair(
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    hits: BoolArray,
    found: Int32Array,
    cursors: Array,
    budget: int,
) -> bool:
    return advance(_explore, a, b, tasks, hits, found, cursors, budget)


@inline
def _explore(
    a: Body, b: Body, row: int, hits: BoolArray, found: Int32Array, cursor: Cursor
) -> None:
    """An entry of the stack is a range of `face_a * len(b.faces) + face_b`."""
    stack, columns = cursor.stack, len(b.faces)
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
