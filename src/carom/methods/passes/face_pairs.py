"""From pairs of pieces to the pairs of their faces whose boxes meet."""

import numpy as np

from carom.geometry.vectors import triangle_bounds, upper_corner
from carom.gpu.boxes import box_at, boxes_meet, put_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.front import KEY, NOTES, TASK, Front, Walk, count_tests, entry_of, hand_on, note
from carom.methods.passes.patches import PATCH, Cast, posed_face
from carom.methods.passes.pieces import MASK, Pieces, overlap_of, patch_of
from carom.runtime.arrays import Int64Array
from carom.runtime.pairs import key_rows
from carom.runtime.primitives import count_bits, local_array, lowest_bit, with_rows

_BOX_NUMBERS = 6 * PATCH


def face_pairs(
    device: Device, cast: Cast, pieces: Pieces, pairs: DeviceArray, *, within: bool = False
) -> Walk:
    """Its finds are (task, face << 32 | face), for rows of (task, piece << 32 | piece).

    `within` one mesh, a piece that is paired with itself gives two of its faces once.
    """
    return Walk(device, _pair_faces, len(pairs), cast, pieces, pairs, within)


@per_thread
def _pair_faces(
    thread: int, front: Front, cast: Cast, pieces: Pieces, pairs: Int64Array, within: bool
) -> None:
    pair = pairs[entry_of(front, thread)[0]]
    first, second = key_rows(pair[KEY])
    region = overlap_of(box_at(pieces.boxes, first), box_at(pieces.boxes, second))
    boxes = with_rows(local_array(_BOX_NUMBERS, np.float64), 6)
    faces, notes = local_array(PATCH, np.int64), local_array(NOTES, np.int64)

    patch, mask, near = patch_of(cast, pieces, second), pieces.rows[second, MASK], 0
    tests = count_bits(mask)
    while mask:
        place, mask = lowest_bit(mask), mask & (mask - 1)
        box, faces[near] = triangle_bounds(posed_face(patch, place)), patch.faces[place]
        put_box(boxes, near, box)
        near += boxes_meet(box, region)

    patch, mask, count = patch_of(cast, pieces, first), pieces.rows[first, MASK] if near else 0, 0
    while mask:
        place, mask = lowest_bit(mask), mask & (mask - 1)
        box, face = triangle_bounds(posed_face(patch, place)), patch.faces[place]
        partners = near if boxes_meet(box, region) else 0
        tests += 1 + partners
        for k in range(partners):
            other = box_at(boxes, k)
            if boxes_meet(box, other) and not (within and first == second and faces[k] <= face):
                corner = upper_corner(box[0], other[0])
                if boxes_meet((corner, corner), region):
                    count = note(front, pair[TASK], notes, count, face << 32 | faces[k])
    hand_on(front, pair[TASK], notes, range(0), notes, count)
    count_tests(front, thread, tests)
