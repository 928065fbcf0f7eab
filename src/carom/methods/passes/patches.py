"""A mesh as patches: small groups of faces that lie together, each with a list of its vertices."""

from typing import Any, NamedTuple

import numpy as np

from carom.geometry.transforms import Pose, pose_at, posed, posed_triangle
from carom.geometry.vectors import Triangle, point_at, triangle_at
from carom.gpu.boxes import EMPTY_BOX, Aabb, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.morton import along_curve, shared_bits
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at, local_array
from carom.shapes.device.face_index import device_face_boxes

PATCH = 62  # faces at most, so that a positive word has a bit for each
_MOST_CORNERS = 3 * PATCH

# The patches of a mesh are one array: where each starts, and then for each its two counts, its
# faces, its vertices, and the faces at each vertex as bits.
_COUNTS = 2

# The columns of a member. Each address is followed by its array's length.
VERTICES, FACES, PATCHES, BOXES, MEMBER_NUMBERS = range(0, 10, 2)


class Patches(NamedTuple):
    words: Int64Array
    length: int


class PlacedMeshes(NamedTuple):
    """The instances that some passes work on, which are called their members."""

    members: Int64Array  # as `member_row` gives them
    poses: Float64Array  # (members, 3, 4)


class Patch(NamedTuple):
    """One patch of a member, unpacked."""

    faces: Int64Array
    corners: Int64Array  # each vertex once
    users: Int64Array  # for each corner, a bit for each of `faces` that has it
    vertices: Float64Array  # of the whole mesh
    triples: IndexArray  # the faces of the whole mesh
    pose: Pose


def build_patches(device: Device, vertices: DeviceArray, faces: DeviceArray) -> Patches:
    """Cut an LBVH of the faces into its largest subtrees that fit a patch. There must be faces."""
    xp = device.xp
    order, codes = along_curve(device, device_face_boxes(device, vertices[None], faces), len(faces))
    is_start = xp.empty(len(faces) + 1, np.bool_)
    device.launch(_cut, len(is_start), codes, is_start)
    starts = xp.flatnonzero(is_start)
    count = len(starts) - 1
    sizes, none = xp.empty(count, np.int64), xp.empty(0, np.int64)
    device.launch(_describe, count, faces, order, starts, sizes, none)
    ends = count + xp.cumsum(sizes)
    words = xp.empty(int(device.to_host(ends[-1:])[0]), np.int64)
    words[:count] = ends - sizes
    device.launch(_describe, count, faces, order, starts, sizes, words)
    return Patches(words, count)


def member_row(device: Device, mesh: Any, patches: Patches, boxes: DeviceArray) -> list[int]:
    """The row of `PlacedMeshes.members` for a mesh. The caller keeps the arrays alive.

    `boxes`, round the patches in the mesh's own frame, may be empty.
    """
    arrays = mesh.vertices, mesh.faces, patches.words[: patches.length], boxes
    return [word for array in arrays for word in (device.address(array), len(array))]


@inline
def patch_at(placed: PlacedMeshes, member: int, number: int) -> Patch:
    words = placed.members[member]
    start = array_at(words[PATCHES], (words[PATCHES + 1],), np.int64)[number]
    counts = array_at(words[PATCHES] + 8 * start, (_COUNTS,), np.int64)
    address, faces, corners = words[PATCHES] + 8 * (start + _COUNTS), counts[0], counts[1]
    return Patch(
        array_at(address, (faces,), np.int64),
        array_at(address + 8 * faces, (corners,), np.int64),
        array_at(address + 8 * (faces + corners), (corners,), np.int64),
        array_at(words[VERTICES], (words[VERTICES + 1], 3), np.float64),
        array_at(words[FACES], (words[FACES + 1], 3), np.uint32),
        pose_at(placed.poses, member),
    )


@inline
def posed_face(patch: Patch, place: int) -> Triangle:
    triangle = triangle_at(patch.vertices, patch.triples, patch.faces[place])
    return posed_triangle(patch.pose, triangle)


@inline
def posed_box(patch: Patch) -> Aabb:
    """The smallest box round the posed vertices. Only their own rounding goes into it."""
    box = EMPTY_BOX
    for k in range(len(patch.corners)):
        point = posed(patch.pose, point_at(patch.vertices, patch.corners[k]))
        box = union(box, (point, point))
    return box


@per_thread
def _cut(rank: int, codes: Int64Array, is_start: BoolArray) -> None:
    """Mark the ends, and where a subtree that is larger than a patch has its second half."""
    count, first, last = codes.shape[1], rank - 1, rank
    if not 0 < rank < count:
        is_start[rank] = True
        return
    depth = shared_bits(codes, first)
    while first > 0 and last - first < PATCH and shared_bits(codes, first - 1) > depth:
        first -= 1
    while last < count - 1 and last - first < PATCH and shared_bits(codes, last) > depth:
        last += 1
    is_start[rank] = last - first >= PATCH


@per_thread
def _describe(
    number: int,
    faces: IndexArray,
    order: Int64Array,
    starts: Int64Array,
    sizes: Int64Array,
    words: Int64Array,
) -> None:
    """Write one patch into `words`. If that is empty, only count the words that it needs."""
    corners, users = local_array(_MOST_CORNERS, np.int64), local_array(_MOST_CORNERS, np.int64)
    first, size, count = starts[number], starts[number + 1] - starts[number], 0
    for place in range(size):
        for corner in range(3):
            corners[count], users[count], k = faces[order[first + place], corner], 0, 0
            while corners[k] != corners[count]:
                k += 1
            users[k] |= 1 << place
            count += k == count
    sizes[number] = _COUNTS + size + 2 * count
    if len(words):
        start = words[number] + _COUNTS
        words[start - 2], words[start - 1] = size, count
        for place in range(size):
            words[start + place] = order[first + place]
        for k in range(count):
            words[start + size + k], words[start + size + count + k] = corners[k], users[k]
