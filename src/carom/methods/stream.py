"""Propose face pairs by testing every box of one flat stream against every box of another.

Zhang and Kim, "Interactive Collision Detection for Deformable Models Using Streaming AABBs" (2007).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from carom.gpu.device import Device, Host
from carom.gpu.frontier import KEY
from carom.methods.method import FACES_BETWEEN, FACES_WITHIN
from carom.methods.passes.chunks import chunks_of
from carom.methods.passes.face_pairs import face_pairs
from carom.methods.passes.fragments import Fragments, whole_patches
from carom.methods.passes.method import PatchMethod
from carom.methods.passes.patches import PlacedMeshes, member_row
from carom.methods.passes.tiles import meeting_boxes
from carom.results.stats import Stats
from carom.search.adjacent import propose_apart
from carom.search.device_search import DeviceSearch
from carom.search.driver import Tally
from carom.search.self_fans import search_fans
from carom.search.self_search import SelfSearch
from carom.shapes.kept import kept
from carom.shapes.poses import IDENTITY


@dataclass(frozen=True)
class Stream(PatchMethod):
    """A flat stream of boxes round groups of faces, all pairs of which are tested. For CPU and GPU.

    `stats.survivors` has the pairs of boxes that meet.
    """

    _serves = frozenset({FACES_BETWEEN, FACES_WITHIN})

    def _search_on_device(self, search: DeviceSearch) -> None:
        device = search.device
        search.count(_met(0))
        for chunk in chunks_of(search, partial(self._describe_stream, search, device)):
            fragments, (a, b), starts = chunk.patches(), chunk.pairs.T, chunk.starts
            ends = np.arange(len(a)), starts[a], starts[a + 1], starts[b], starts[b + 1]
            search.count(Stats(int(np.diff(starts)[a] @ np.diff(starts)[b]), 0))
            ranges = device.xp.asarray(np.stack(ends, axis=1))
            for pairs in meeting_boxes(device, fragments.boxes, ranges):
                search.count(_met(len(pairs)))
                chunk.propose(fragments, pairs)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_fans(search, workers)
        host, mesh = Host(workers), search.snapshot
        placed, stream = self._unposed(host, mesh), self._stream(search, host, mesh)
        count = len(stream.rows)
        search.count(Stats(count * (count + 1) // 2, 0))
        whole = np.array([[0, 0, count, 0, count]])
        for pairs in meeting_boxes(host, stream.boxes, whole, within=True):
            traversal = face_pairs(host, placed, stream, pairs, within=True)
            for candidates in traversal:
                propose_apart(search, candidates[:, KEY], workers)
            search.count(Stats(traversal.volume_tests, 0) + _met(len(pairs)))

    def _unposed(self, device: Device, mesh: Any) -> PlacedMeshes:
        members = np.array([self._describe(device, mesh)])
        return PlacedMeshes(device.xp.asarray(members), device.xp.asarray(IDENTITY))

    def _stream(self, tally: Tally, device: Device, mesh: Any) -> Fragments:
        """The boxes of a mesh's patches in its own frame. They are made again after each update."""

        def update() -> Fragments:
            count = self._patches(device, mesh).length
            stream = whole_patches(device, self._unposed(device, mesh), np.array([0, count]))
            device.wait()
            tally.count(Stats(0, 0, count))
            return stream

        return kept(mesh, self, "stream", update)

    def _describe_stream(self, tally: Tally, device: Device, mesh: Any) -> list[int]:
        boxes = self._stream(tally, device, mesh).boxes
        return member_row(device, mesh, self._patches(device, mesh), boxes)


def _met(pairs: int) -> Stats:
    return Stats(0, 0, 0, (("box pairs", pairs),))
