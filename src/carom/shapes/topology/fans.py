"""The faces round each welded vertex."""

from typing import NamedTuple

import numpy as np

from carom.runtime.arrays import BoolArray, IndexArray, Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.shapes.topology.edges import all_differ, welded_corners

# The columns of a blade: its face, and the corners after and before the hub.
FACE, AFTER, BEFORE = range(3)


class Fans(NamedTuple):
    """A face with two corners welded has no area, and is in no fan."""

    starts: IndexArray  # the fan of vertex v is blades[starts[v] : starts[v + 1]]
    blades: IndexArray  # (k, 3)
    closed: BoolArray  # whether each neighbour comes as often after the hub as before it
    hubs: Int32Array  # for each face, the corner with the largest fan


def list_fans(faces: IndexArray, welded: IndexArray) -> Fans:
    count = len(welded)
    starts, blades = np.zeros(count + 2, np.uint32), np.empty((faces.size, 3), np.uint32)
    fans = Fans(starts, blades, np.empty(count, np.bool_), np.empty(len(faces), np.int32))
    _fill(faces, welded, fans, np.zeros(count, np.int32))
    return fans


@kernel
def _fill(faces: IndexArray, welded: IndexArray, fans: Fans, scratch: Int32Array) -> None:
    starts, blades, closed, hubs = fans
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            for hub in (a, b, c):
                scratch[hub] += 1
    for vertex in range(len(welded)):
        starts[vertex + 2] = starts[vertex + 1] + scratch[vertex]
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        if all_differ(a, b, c):
            for hub, after, before in ((a, b, c), (b, c, a), (c, a, b)):
                blade = blades[starts[hub + 1]]
                blade[FACE], blade[AFTER], blade[BEFORE] = face, after, before
                starts[hub + 1] += 1
            largest = a if scratch[a] > scratch[b] else b
            hubs[face] = largest if scratch[largest] > scratch[c] else c
        else:
            hubs[face] = a if a == b else c
    for vertex in range(len(welded)):
        scratch[vertex] = 0
    for vertex in range(len(welded)):
        closed[vertex] = _is_balanced(blades[starts[vertex] : starts[vertex + 1]], scratch)


@inline
def _is_balanced(blades: IndexArray, balance: Int32Array) -> bool:
    """`balance` is all zeros, before and after."""
    for k in range(len(blades)):
        balance[blades[k, AFTER]] += 1
        balance[blades[k, BEFORE]] -= 1
    excess = 0
    for k in range(len(blades)):
        excess |= balance[blades[k, AFTER]] | balance[blades[k, BEFORE]]
        balance[blades[k, AFTER]] = balance[blades[k, BEFORE]] = 0
    return excess == 0
