"""A sheet waves while scissors cut it, and its flaps curl through each other.

Every frame updates the mesh and checks it. A frame with a new cut passes the faces too.
"""

import numpy as np
from numpy.typing import NDArray

import carom

Floats, Integers = NDArray[np.float64], NDArray[np.int64]

SIZE, FRAMES, FRAMES_PER_SNIP = 61, 120, 3


def sheet() -> tuple[Floats, Integers]:
    """(u, v) of each vertex, with u from -0.5 to 0.5 and v from 0 to 1, and the faces."""
    i, j = np.divmod(np.arange(SIZE * SIZE), SIZE)
    a = np.flatnonzero((i < SIZE - 1) & (j < SIZE - 1))
    faces = np.vstack([np.c_[a, a + SIZE, a + SIZE + 1], np.c_[a, a + SIZE + 1, a + 1]])
    return np.c_[i / (SIZE - 1) - 0.5, j / (SIZE - 1)], faces


def snip(uv: Floats, sides: Floats, faces: Integers, row: int) -> tuple[Floats, Floats, Integers]:
    """Split a vertex of the middle line: the faces to its right get a copy of their own."""
    vertex = SIZE // 2 * SIZE + row
    on_right = uv[faces, 0].mean(axis=1, keepdims=True) > 0
    faces = np.where((faces == vertex) & on_right, len(uv), faces)
    sides = np.append(sides, 1.0)
    sides[vertex] = -1.0
    return np.vstack([uv, uv[vertex]]), sides, faces


def shape(uv: Floats, sides: Floats, cut_length: float, time: float) -> Floats:
    """The further a point is behind the scissors, the more its flap swings toward the other."""
    u, v = uv.T
    loose = np.maximum(cut_length - v, 0) ** 2
    swing = -sides * loose * 0.4 * np.sin(time)
    height = 0.05 * np.sin(8 * v - 3 * time) + sides * loose * 0.3 * np.cos(12 * v + time)
    return np.c_[u + swing, v, height]


def main() -> None:
    uv, faces = sheet()
    sides, snips, crossed = np.sign(uv[:, 0]), 0, 0
    cloth = carom.Mesh(shape(uv, sides, 0, 0), faces)
    for frame in range(FRAMES):
        cutting = frame % FRAMES_PER_SNIP == 0
        if cutting:
            uv, sides, faces = snip(uv, sides, faces, snips)
            snips += 1
        cloth.update(shape(uv, sides, snips / (SIZE - 1), frame / 12), faces if cutting else None)
        found = carom.self_intersections(cloth)
        crossed += bool(found)
        if frame % 10 == 0:
            curve = np.linalg.norm(np.diff(found.segments, axis=1), axis=2).sum()
            print(f"frame {frame:3}: {snips:2} cuts, {len(found):3} pairs cross along {curve:.3f}")
    print(f"{crossed} frames of {FRAMES} had faces that cross")


if __name__ == "__main__":
    main()
