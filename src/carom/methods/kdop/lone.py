"""Whether two meshes meet at one pose, in one call of a kernel: a haptic loop's question."""

from typing import Any

import numpy as np

from carom.methods.kdop.front import CoherentFront
from carom.methods.kdop.rigid import search_pair
from carom.methods.kdop.trees import FITTED, DopParameters
from carom.runtime.arrays import BoolArray, Int64Array
from carom.search.cursor import CURSOR
from carom.shapes.bodies import Table
from carom.shapes.kept import if_kept

_BUDGET = 1 << 13  # tests; what they take dwarfs the Python of a full search
_BODIES = 0, 0
_NO_LIST, _NO_CURSOR = np.empty((0, 3), np.int32), np.empty(0, CURSOR)


def marks_at_once(
    method: DopParameters, a: Table, b: Table, body_pairs: Int64Array, hits: BoolArray
) -> bool:
    """Try to set `hits` with what the last call left. False if it takes a full search."""
    if not (
        len(body_pairs) == len(a.owners) == len(b.owners) == 1 and a.meshes_only and b.meshes_only
    ):
        return False
    first: Any = a.owners[0]
    second: Any = b.owners[0]
    target, query = if_kept(first, method, FITTED), if_kept(second, method, FITTED)
    fronts = target and query and target.tree.fronts.get(query.tree)
    front: CoherentFront | None = fronts and fronts.pop(_BODIES, None)
    if not front:
        return False
    still, moving = target.packed, query.as_query(second, 1)
    own = still.record, moving.record, *front
    finished = search_pair(
        *own, *a.bodies, *b.bodies, body_pairs, hits, _NO_LIST, _NO_CURSOR, _BUDGET
    )
    fronts[_BODIES] = front
    return finished
