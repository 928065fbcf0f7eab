"""Walk an LBVH for each of many boxes, and list the leaves that each meets in float32."""

from typing import NamedTuple

import numpy as np

from carom.gpu.boxes import boxes_meet, given_box
from carom.gpu.device import per_thread
from carom.gpu.frontier import NOTES, Frontier, count_tests, entry_of
from carom.gpu.morton_tree.nodes import END, frame_of, in_float32, node_at
from carom.gpu.workspace import Listing, append
from carom.runtime.arrays import Float32Array, Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array


class Probes(NamedTuple):
    boxes: Float64Array
    order: Int64Array  # the row that each thread of the first round takes
    are_leaves: bool  # whether they are the tree's own boxes, in its order
    budget: int  # the nodes that a thread tests before it hands on the rest
    are_counted: bool  # whether those tests are, which takes an atomic operation for each thread


@inline
def _flush(found: Listing, row: int, notes: Int64Array, count: int) -> None:
    """One row at a time, since the compiler then makes one atomic addition serve a whole warp."""
    for k in range(count):
        append(found, (row, notes[k]))


@per_thread
def probe(
    thread: int,
    frontier: Frontier,
    probes: Probes,
    boxes: Float64Array,
    order: Int64Array,
    nodes: Float32Array,
) -> None:
    """An entry is a probe and a subtree. A find is a probe and a row of the tree.

    A leaf starts from its own escape, so it meets just the later leaves of its set.
    """
    # With no room for later entries, the first one spoils the launch, so the rest can be spared.
    if not len(frontier.later.rows) and frontier.later.total[0]:
        return
    (row, number), stop = entry_of(frontier, thread), int64(END)
    if probes.are_leaves and not len(frontier.entries):
        box, leaf, number = node_at(nodes, len(order) - 1 + row)
        row = ~leaf
    else:
        if len(frontier.entries):
            stop = node_at(nodes, number).escape
        else:
            row = probes.order[row]
        box = in_float32(frame_of(boxes, order), given_box(probes.boxes, row))
    notes, count, tests = local_array(NOTES, np.int64), 0, 0
    while number != stop and tests < probes.budget:
        node, tests = node_at(nodes, number), tests + 1
        meets = boxes_meet(box, node.box)
        if meets & (node.child < 0):
            notes[count], count = ~node.child, count + 1
            if count == NOTES:
                _flush(frontier.found, row, notes, count)
                count = 0
        number = node.child if meets & (node.child >= 0) else node.escape
    while number != stop:
        append(frontier.later, (row, number))
        number = node_at(nodes, number).escape
    _flush(frontier.found, row, notes, count)
    if probes.are_counted:
        count_tests(frontier, thread, tests)
