"""A table of meshes as per-thread functions read it.

CuPy has no records, so each `SHAPE_RECORD` is a row of int64 words. On a GPU, `children` and
`volumes` are the links and boxes of an LBVH.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from carom.geometry.transforms import Pose, pose_at
from carom.gpu.lbvh import LINK_NUMBERS, Lbvh
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import array_at, from_bits
from carom.shapes.bodies import SHAPE_RECORD, Bodies

WORDS = SHAPE_RECORD.itemsize // 8


def _word(field: str) -> int:
    return cast(Any, SHAPE_RECORD.fields)[field][1] // 8


# Each array's address is followed by its length.
_VERTICES, _FACES, _COMPONENTS, _BOUNDARY = map(
    _word, ("vertices", "faces", "components", "boundary")
)
_LINKS, _BOXES, _SLOTS = map(_word, ("children", "volumes", "node_count"))
_INSIDE, _KIND, _SCALE, _FACING = map(_word, ("inside", "kind", "scale", "facing"))
_FACE_CODES = _word("face_codes")


def as_words(records: Array) -> Int64Array:
    return records.view(np.int64).reshape(len(records), WORDS)


class DeviceBody(NamedTuple):
    """One instance, with the fields of `Body` that a mesh needs."""

    inside: int
    vertices: Float64Array
    faces: IndexArray
    components: IndexArray
    tree: Lbvh  # not for a table that is on the CPU
    scale: float  # brings the vertices below 1
    pose: Pose
    kind: int
    boundary: IndexArray
    facing: Array
    face_codes: int


@inline
def device_body(bodies: Bodies, instance: int) -> DeviceBody:
    count = len(bodies.shapes)
    shape = instance if instance < count else 0 if count == 1 else instance % count
    words = bodies.shapes[shape]
    tree = Lbvh(
        array_at(words[_LINKS], (words[_SLOTS], LINK_NUMBERS), np.int32),
        array_at(words[_BOXES], (words[_SLOTS], 6), np.float64),
    )
    return DeviceBody(
        words[_INSIDE],
        array_at(words[_VERTICES], (words[_VERTICES + 1], 3), np.float64),
        array_at(words[_FACES], (words[_FACES + 1], 3), np.uint32),
        array_at(words[_COMPONENTS], (words[_COMPONENTS + 1],), np.uint32),
        tree,
        from_bits(words[_SCALE]),
        pose_at(bodies.poses, instance),
        words[_KIND],
        array_at(words[_BOUNDARY], (words[_BOUNDARY + 1], 2), np.uint32),
        array_at(words[_FACING], (words[_FACES + 1],), np.int8),
        words[_FACE_CODES],
    )
