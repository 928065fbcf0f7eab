"""The vertex-face and edge-edge pairs that are near each other, on a GPU."""

from carom.backends.arguments import ElementQuery
from carom.backends.cuda.element_rows import ordered_device_fields
from carom.backends.cuda.elements import DeviceElements, gather_device_elements, near_pairs, pair_of
from carom.geometry.element_pairs import contact_between
from carom.gpu.device import Device, per_thread
from carom.gpu.gather import KeptRows, compact, keep
from carom.results.element_pairs import Contacts
from carom.runtime.arrays import Int64Array
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import float_bits


def contacts(
    device: Device, query: ElementQuery, counter: PairCounter, workers: int | None
) -> Contacts:
    elements, chunks = gather_device_elements(device, query), []
    for keys in near_pairs(device, elements, query.distance):
        chunks.append(compact(device, _keep_near, len(keys), 2, elements, query.distance, keys))
        counter.add(len(chunks[-1]))
    return Contacts(*ordered_device_fields(device, elements, chunks, False))


@per_thread
def _keep_near(
    k: int, kept: KeptRows, elements: DeviceElements, within: float, keys: Int64Array
) -> None:
    is_near, distance, _ = contact_between(elements.start, pair_of(elements, keys[k]), within)
    if is_near:
        keep(kept, (keys[k], float_bits(distance)))
