"""The vertex-face and edge-edge pairs that are near each other, on a GPU."""

from carom.backends.arguments import ElementQuery
from carom.backends.cuda.elements.boxes import Sweep
from carom.backends.cuda.elements.rows import ordered_device_fields
from carom.backends.cuda.elements.search import (
    DeviceElements,
    gather_device_elements,
    pair_of,
    search_elements,
)
from carom.geometry.element_pairs import contact_between
from carom.gpu.device import Device, per_thread
from carom.gpu.workspace import Listing, append, listed, workspace
from carom.results.element_pairs import Contacts
from carom.runtime.pairs import PairCounter
from carom.runtime.primitives import float_bits


def contacts(
    device: Device, query: ElementQuery, counter: PairCounter, workers: int | None
) -> Contacts:
    elements, chunks = gather_device_elements(device, query), []
    work = workspace(device, "contacts")

    def test(keys: Listing, _: Sweep) -> None:
        kept = work.listing("kept", 2, len(keys.rows))
        device.launch(_keep_near, len(keys.rows), elements, query.distance, keys, kept)

    for _ in search_elements(work, query, elements, 0.0, test):
        counter.add(work.count("kept"))
        chunks.append(work.taken("kept"))
    return Contacts(*ordered_device_fields(device, elements, chunks, False))


@per_thread
def _keep_near(
    k: int, elements: DeviceElements, within: float, keys: Listing, kept: Listing
) -> None:
    if k < listed(keys):
        key = keys.rows[k, 0]
        is_near, distance, _ = contact_between(elements.start, pair_of(elements, key), within)
        if is_near:
            append(kept, (key, float_bits(distance)))
