"""Put the pairs of elements that a GPU has kept in order, as the fields of a result."""

import numpy as np

from carom.backends.cuda.elements.search import DeviceElements, pair_of
from carom.backends.element_keys import PairFields, put_row
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES, four_at, part_way, shortest_gap
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.gather import concatenated
from carom.runtime.arrays import Int64Array
from carom.runtime.primitives import from_bits

# What is kept of a pair: its key, and the bits of its distance or time.
PAIR_KEY, MEASURE_BITS = range(2)


def measures_of(device: Device, rows: DeviceArray) -> DeviceArray:
    return device.xp.ascontiguousarray(rows[:, MEASURE_BITS]).view(np.float64)


def ordered_device_fields(
    device: Device, elements: DeviceElements, chunks: list[DeviceArray], timed: bool
) -> tuple[DeviceArray, DeviceArray, DeviceArray, DeviceArray, DeviceArray]:
    xp, rows = device.xp, concatenated(device, chunks, 2)
    rows = rows[xp.argsort(rows[:, PAIR_KEY])]
    columns = PairFields.blank(len(rows), xp)
    device.launch(_describe, len(rows), elements, timed, rows, columns)
    return *columns, measures_of(device, rows)


@per_thread
def _describe(
    k: int, elements: DeviceElements, timed: bool, rows: Int64Array, columns: PairFields
) -> None:
    pair = pair_of(elements, rows[k, PAIR_KEY])
    points = four_at(elements.start, pair)
    if timed:
        points = part_way(points, four_at(elements.end, pair), from_bits(rows[k, MEASURE_BITS]))
    put_row(
        columns, k, rows[k, PAIR_KEY], pair, shortest_gap(points, pair[PAIR_FACE] == TWO_EDGES)[0]
    )
