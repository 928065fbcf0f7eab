"""A robot, or two together, as queries and back ends take it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from carom.gpu.device import Device, DeviceArray, Host, Mirrored, mirrored
from carom.runtime.arrays import Array, BoolArray, Float64Array, Int64Array
from carom.search.robots.kinematics import pose_mounts
from carom.shapes.bodies import SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.shape import Shape


class Mounts(NamedTuple):
    """Where some links or parts are."""

    frames: Int64Array
    poses: Float64Array  # (k, 3, 4), in those frames


@dataclass(frozen=True, eq=False)
class Model:
    """It never changes, but for the tables in `numbers`, which only save time."""

    numbers: Float64Array  # as `rig_at` reads them
    records_address: int  # of their records, which begin with those of `table`
    room_numbers: int
    table: Table  # the parts, with their links as ids, and with no poses
    shapes: tuple[Shape, ...]  # as in `Rig`
    parts: Mounts
    links: Mounts
    frames: Array
    moved: BoolArray  # as `moved_by` gives it
    paddings: Float64Array  # of each part
    stops: tuple[int, int]  # the items up to the end of the parts and of the pairs
    tolerance: float  # the default for an edge
    kept: dict[Any, Any] = field(default_factory=dict)

    def on(self, device: Device) -> tuple[DeviceArray, Table, Mirrored]:
        """`numbers`, `table` and the records of all `shapes` on a device."""
        if device not in self.kept:
            xp, copies = device.xp, [shape._copy_on(device) for shape in self.shapes]
            records = np.concatenate([np.empty(0, SHAPE_RECORD), *(record for record, _ in copies)])
            table = self.table._replace(
                bodies=Bodies(mirrored(device, records[: len(self.paddings)]), xp.empty((0, 3, 4))),
                owners=[owner for _, owner in copies[: len(self.paddings)]],
                filters=Filters(*map(xp.asarray, self.table.filters)),
                ids=xp.asarray(self.table.ids),
            )
            found = xp.asarray(self.numbers), table, mirrored(device, records)
            device.wait()  # other streams will use them
            self.kept.setdefault(device, found)
        return self.kept[device]

    def posed(
        self, device: Device | None, mounts: Mounts, q: Any, bases: Any, rows: int
    ) -> tuple[Float64Array, Float64Array]:
        """The (rows, k, 3, 4) poses of the frames, and of what is mounted on them."""
        numbers, device = (self.numbers, Host()) if device is None else (self.on(device)[0], device)
        poses = [device.xp.empty((rows, len(x), 3, 4)) for x in (self.frames, mounts.poses)]
        given = map(device.xp.asarray, (q, bases, *mounts))
        device.launch(pose_mounts, rows, numbers, *given, *poses)
        return poses[0], poses[1]
