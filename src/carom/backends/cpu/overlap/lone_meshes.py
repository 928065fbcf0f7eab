"""Whether a mesh at one pose collides with another or with a scene of meshes, in one kernel."""

import numpy as np

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import local_array
from carom.search.bodies.walk import WALK_ENTRIES, begin_walk, next_near
from carom.search.containment import held_vertex
from carom.search.frontier import Entries
from carom.search.pair_tree import surfaces_meet
from carom.shapes.bodies import body_at
from carom.shapes.body_bounds import may_meet
from carom.shapes.store.indexed import ROOM_NUMBERS, fit_to_row, opened

UNDECIDED = -1
# Beyond either of these the search may be long enough to be worth threads. The faces are those of
# the smaller mesh of each pair, which takes some 100 ns a face at worst.
_MOST_PAIRS, _MOST_FACES = 64, 1 << 18


@kernel
def meshes_collide(
    records_a: int,
    poses_a: Float64Array,
    header_a: Int64Array,
    records_b: int,
    poses_b: Float64Array,
    header_b: Int64Array,
) -> int:
    """1 or 0, or `UNDECIDED` if no faces were looked at."""
    a = opened(records_a, poses_a, header_a, local_array(ROOM_NUMBERS, np.float64))
    b = opened(records_b, poses_b, header_b, local_array(ROOM_NUMBERS, np.float64))
    stack = Entries(local_array(WALK_ENTRIES, np.float64), local_array(WALK_ENTRIES, np.int64))
    of_a, of_b = local_array(_MOST_PAIRS, np.int64), local_array(_MOST_PAIRS, np.int64)
    if len(a.bodies.shapes) != 1 or len(b.bodies.shapes) != 1:
        fit_to_row(a, 0, True)
        fit_to_row(b, 0, True)
    count, faces, depth = 0, 0, begin_walk(stack, 0)
    while depth:
        i, j, _, depth = next_near(a.tree, b.tree, False, 0.0, stack, depth)
        if i >= 0 and may_meet(a.filters, i, b.filters, j, False):
            fewer = min(a.bodies.shapes[i].face_count, b.bodies.shapes[j].face_count)
            if count == _MOST_PAIRS or faces + fewer > _MOST_FACES:
                return UNDECIDED
            of_a[count], of_b[count] = i, j
            count, faces = count + (fewer > 0), faces + fewer
    for k in range(count):
        first, second = body_at(a.bodies, of_a[k]), body_at(b.bodies, of_b[k])
        if surfaces_meet(first, second):
            return 1
        if held_vertex(first, second) >= 0 or held_vertex(second, first) >= 0:
            return 1
    return 0
