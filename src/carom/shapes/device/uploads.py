"""Copy a shape's record to a device, together with all the arrays that it points to."""

import ctypes
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from carom.bvh.volumes import NODE_ROWS
from carom.gpu.device import Device, DeviceArray
from carom.runtime.arrays import CACHE_LINE, Array
from carom.runtime.simd.lanes import WIDTH

# For each address in `SHAPE_RECORD`: the field that counts its rows, and the bytes of one row.
ARRAYS = {
    "vertices": ("vertex_count", 24),
    "faces": ("face_count", 12),
    "components": ("component_count", 4),
    "children": ("node_count", 4 * WIDTH),
    "volumes": ("node_count", 4 * WIDTH * NODE_ROWS),
    "support_table": ("support_table_length", 8),
    "boundary": ("boundary_count", 8),
    "facing": ("face_count", 1),
    "face_codes": ("face_count", 8),
    "axes": ("axes_count", 72),
    "component_marks": ("node_count", 4 * WIDTH),
    "details": ("details_bytes", 1),
}


class Upload(NamedTuple):
    """A shape on a device, and the one in main memory that it is a copy of."""

    record: Array  # in main memory, with the device's addresses
    memory: DeviceArray
    host_record: Array
    host_owner: object


def upload(
    device: Device, record: Array, owner: object, present: Mapping[str, DeviceArray] | None = None
) -> Upload:
    """One transfer of all the arrays, but for those that are `present`, which the caller keeps."""
    present, fields, starts, size = present or {}, record[0], {}, 0
    blocks: list[bytes] = []
    for name, (count, row_bytes) in ARRAYS.items():
        if fields[name] and name not in present:
            block = ctypes.string_at(int(fields[name]), int(fields[count]) * row_bytes)
            blocks += block, bytes(-len(block) % CACHE_LINE)
            starts[name], size = size, size + len(block) + len(blocks[-1])
    memory, moved = device.xp.asarray(np.frombuffer(b"".join(blocks), np.uint8)), record.copy()
    for name, start in starts.items():
        moved[name] = device.address(memory) + start
    for name, array in present.items():
        moved[name] = device.address(array)
    device.wait()  # other streams will use it
    return Upload(moved, memory, record, owner)
