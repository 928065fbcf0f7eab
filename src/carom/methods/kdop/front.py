"""The front: the pairs of nodes at which the last traversal of two trees stopped.

Between them they cover every pair of faces once, whatever the pose, so a traversal may start from
them in place of the roots. They lie in a ring: a traversal takes pairs from its head and puts those
that it has done with at its tail. One that stops at the first hit leaves that pair at the head.
"""

from typing import Any, NamedTuple

import numpy as np

from carom.geometry.transforms import Matrix, Pose, gain, pose_at
from carom.geometry.vectors import max_norm, put, subtract
from carom.methods.kdop.build import MAX_DOP_DEPTH, ROOT
from carom.methods.kdop.dops import MOST_BOUNDS
from carom.runtime.arrays import Array, Int64Array
from carom.runtime.compile.jit import inline

_FIRST_ROOM = 1 << 9
_MOST_ROOM = 1 << 21  # 16 MB. A longer front is forgotten.
_HEADROOM = 2 * MAX_DOP_DEPTH + 2  # what opening one pair down to the leaves can add
ROOTS = ROOT << 32 | ROOT

_STATE = np.dtype(
    [
        ("head", np.int64),
        ("waiting", np.int64),  # pairs from the head on that this pose has yet to test
        ("done", np.int64),  # pairs after those
        ("whole", np.bool_),  # whether the pairs cover all faces
        ("drift", np.float64),  # how far the query has moved since the front was last pruned
        ("pose", np.float64, (1, 3, 4)),  # the last one, from the query's frame to the target's
        ("hull", np.int64),  # the serial number of the hull that the extremes are on
        ("extremes", np.int32, (MOST_BOUNDS,)),
    ],
    align=True,
)
State = Any  # one record of `_STATE`


class CoherentFront(NamedTuple):
    ring: Int64Array  # of `target node << 32 | query node`; its length is a power of two
    states: Array  # an array of one `State`


def new_front() -> CoherentFront:
    return CoherentFront(np.zeros(_FIRST_ROOM, np.int64), np.zeros(1, _STATE))


def with_room(front: CoherentFront) -> CoherentFront:
    """The front, in a longer ring if it is short of room. At the limit it drops the pairs done."""
    ring, state = front.ring, front.states[0]
    if state["waiting"] + state["done"] + _HEADROOM < len(ring):
        return front
    if len(ring) < _MOST_ROOM or not state["done"]:
        ring = np.concatenate([np.roll(ring, -state["head"]), np.zeros(3 * len(ring), np.int64)])
        state["head"] = 0
    else:
        state["done"], state["whole"] = 0, False
    return CoherentFront(ring, front.states)


@inline
def is_full(ring: Int64Array, waiting: int, done: int) -> bool:
    return waiting + done + _HEADROOM >= len(ring)


@inline
def begin_pose(front: CoherentFront, pose: Pose, radius: float, stride: float) -> None:
    """Make all pairs wait, or only the roots if the query has moved further than `stride`."""
    state = front.states[0]
    (a, b, c), shift = pose_at(state.pose, 0)
    rows = pose.linear
    change: Matrix = subtract(rows[0], a), subtract(rows[1], b), subtract(rows[2], c)
    moved = gain(change) * radius + max_norm(subtract(pose.shift, shift))
    for row in range(3):
        put(state.pose[0, row], rows[row])
        state.pose[0, row, 3] = pose.shift[row]
    state.waiting, state.done, state.drift = state.waiting + state.done, 0, state.drift + moved
    if not (state.whole and moved <= stride):
        restart(front)


@inline
def restart(front: CoherentFront) -> None:
    state = front.states[0]
    front.ring[0] = ROOTS
    state.head, state.waiting, state.done, state.whole, state.drift = 0, 1, 0, True, 0.0
