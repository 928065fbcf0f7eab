"""The base of the methods whose passes run on the CPU just as they do on a GPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carom.gpu.device import Device, Host
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.methods.device_method import DeviceMethod
from carom.methods.method import FACES_BETWEEN
from carom.methods.passes.patches import Patches, build_patches, member_row
from carom.runtime.arrays import Int64Array
from carom.runtime.threads import parallel_map, spans
from carom.search.device_search import DeviceSearch
from carom.search.pair_search import PairSearch
from carom.shapes.kept import kept

_CANDIDATES_PER_SPAN = 1 << 14  # about a millisecond


@dataclass(frozen=True)
class PatchMethod(DeviceMethod):
    """A method that keeps the patches of each mesh for as long as that keeps its connectivity."""

    _serves = frozenset({FACES_BETWEEN})

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        on_host = HostSearch(search, Host(workers))
        self._search_on_device(on_host)
        search.count(on_host.stats)

    def _patches(self, device: Device, mesh: Any) -> Patches:
        def build() -> Patches:
            patches = build_patches(device, mesh.vertices, mesh.faces)
            device.wait()  # another thread may find them, and read them on its own stream
            return patches

        return kept(mesh.connectivity, self, "patches", build)

    def _describe(self, device: Device, mesh: Any) -> list[int]:
        return member_row(device, mesh, self._patches(device, mesh), device.xp.empty(0))


class HostSearch(DeviceSearch):
    """A search on the CPU as the passes see it: the open body pairs of meshes that have faces."""

    def __init__(self, search: PairSearch, host: Host) -> None:
        self._search, self._numbers, self._workers = search, search.open_body_pairs(), host.workers
        hits = np.zeros_like(search.hits) if search.listing else search.hits
        super().__init__(host, search.a, search.b, search.body_pairs[self._numbers], hits, None)
        self.listing = search.listing

    def propose(self, candidates: Int64Array) -> None:
        def test(span: tuple[int, int]) -> None:
            part = candidates[slice(*span)]
            triples = np.empty((len(part), 3), np.int32)
            triples[:, 0] = self._numbers[part[:, BODY_PAIR]]
            triples[:, 1], triples[:, 2] = part[:, KEY] >> 32, part[:, KEY] & 0xFFFFFFFF
            self._search.propose(triples)

        parallel_map(test, spans(len(candidates), _CANDIDATES_PER_SPAN), self._workers)
