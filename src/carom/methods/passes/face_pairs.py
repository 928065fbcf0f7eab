"""From pairs of fragments to the pairs of their faces whose boxes meet."""

import numpy as np

from carom.geometry.transforms import posed
from carom.geometry.vectors import point_at, triangle_bounds, upper_corner
from carom.gpu.boxes import EMPTY_BOX, Aabb, box_at, boxes_meet, put_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import (
    BODY_PAIR,
    KEY,
    NOTES,
    Frontier,
    Traversal,
    count_tests,
    entry_of,
    hand_on,
    note,
)
from carom.methods.passes.fragments import MASK, Fragments, overlap_of, patch_of
from carom.methods.passes.patches import PATCH, Patch, PlacedMeshes, posed_face
from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import count_bits, local_array, lowest_bit, with_rows

_BOX_NUMBERS = 6 * PATCH


def face_pairs(
    device: Device,
    placed: PlacedMeshes,
    fragments: Fragments,
    pairs: DeviceArray,
    *,
    within: bool = False,
) -> Traversal:
    """A traversal that finds (body pair, face << 32 | face) for pairs of fragments.

    `pairs` has rows of (body pair, fragment << 32 | fragment). `within` one mesh, a fragment that
    is paired with itself gives each two of its faces once.
    """
    return Traversal(device, _pair_faces, len(pairs), placed, fragments, pairs, within)


@inline
def _faces_near(patch: Patch, box: Aabb) -> int:
    """The mask of the faces whose boxes meet a box. Each corner is posed once."""
    (x, y, z), (far_x, far_y, far_z) = box
    left = right = front = back = below = above = 0
    for k in range(len(patch.corners)):
        point, users = posed(patch.pose, point_at(patch.vertices, patch.corners[k])), patch.users[k]
        left, right = left | users * (point[0] <= far_x), right | users * (point[0] >= x)
        front, back = front | users * (point[1] <= far_y), back | users * (point[1] >= y)
        below, above = below | users * (point[2] <= far_z), above | users * (point[2] >= z)
    return left & right & front & back & below & above


@per_thread
def _pair_faces(
    thread: int,
    frontier: Frontier,
    placed: PlacedMeshes,
    fragments: Fragments,
    pairs: Int64Array,
    within: bool,
) -> None:
    pair = pairs[entry_of(frontier, thread)[0]]
    first, second = key_rows(pair[KEY])
    region = overlap_of(box_at(fragments.boxes, first), box_at(fragments.boxes, second))
    boxes = with_rows(local_array(_BOX_NUMBERS, np.float64), 6)
    faces, notes = local_array(PATCH, np.int64), local_array(NOTES, np.int64)

    patch, filled, near = patch_of(placed, fragments, second), EMPTY_BOX, 0
    mask, tests = fragments.rows[second, MASK] & _faces_near(patch, region), len(patch.faces)
    while mask:
        place, mask = lowest_bit(mask), mask & (mask - 1)
        box, faces[near] = triangle_bounds(posed_face(patch, place)), patch.faces[place]
        put_box(boxes, near, box)
        filled, near = union(filled, box), near + 1

    patch, count = patch_of(placed, fragments, first), 0
    if near:
        mask = fragments.rows[first, MASK] & _faces_near(patch, overlap_of(region, filled))
        tests += len(patch.faces) + near * count_bits(mask)
    while mask:
        place, mask = lowest_bit(mask), mask & (mask - 1)
        box, face = triangle_bounds(posed_face(patch, place)), patch.faces[place]
        for k in range(near):
            other = box_at(boxes, k)
            if boxes_meet(box, other) and not (within and first == second and faces[k] <= face):
                corner = upper_corner(box[0], other[0])
                if boxes_meet((corner, corner), region):
                    count = note(frontier, pair[BODY_PAIR], notes, count, face << 32 | faces[k])
    hand_on(frontier, pair[BODY_PAIR], notes, range(0), notes, count)
    count_tests(frontier, thread, tests)
