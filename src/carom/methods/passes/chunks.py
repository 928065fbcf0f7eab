"""A search in chunks of body pairs whose fragments fit in memory, and each chunk's last steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from carom.gpu.device import DeviceArray
from carom.gpu.frontier import BODY_PAIR
from carom.methods.passes.face_pairs import face_pairs
from carom.methods.passes.fragments import Fragments, whole_patches
from carom.methods.passes.patches import MEMBER_NUMBERS, PATCHES, PlacedMeshes
from carom.results.stats import Stats
from carom.runtime.arrays import Int64Array
from carom.runtime.threads import checkpoint, spans
from carom.search.device_search import DeviceSearch
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW

MOST_WEIGHT = 1 << 18  # patches in a chunk, unless one body pair has more: some 20 MB
_MOST_BODY_PAIRS = 1 << 15
_MOST_ROWS = 1 << 17  # for one traversal, whose buffers take a kilobyte per row
_WAVE = 4  # each wave is so many times as large as the one before
_SMALLEST_WAVE = 128  # pairs; fewer take less time than their launches


@dataclass(frozen=True)
class Chunk:
    """Some body pairs of a search, numbered from 0, with a member for each of their instances."""

    search: DeviceSearch
    numbers: DeviceArray  # of the body pairs in the search
    pairs: Int64Array  # on the host: the two members of each body pair
    placed: PlacedMeshes
    starts: Int64Array  # on the host: each member's first patch, and then the end

    def patches(self) -> Fragments:
        """Bound every patch of every member in the world."""
        self.search.count(Stats(0, 0, int(self.starts[-1])))
        return whole_patches(self.search.device, self.placed, self.starts)

    def waves(self, rows: DeviceArray) -> Iterator[DeviceArray]:
        """Yield rows that start with a body pair in ever denser samples, less those already hit."""
        search, xp = self.search, self.search.device.xp
        if search.listing:
            yield from in_parts(rows)
            return
        results, stride = search.body_pairs[:, ROW][self.numbers], 1
        while len(rows) >= stride * _WAVE * _SMALLEST_WAVE:
            stride *= _WAVE
        places = xp.arange(0, len(rows), stride, dtype=np.int64)
        while stride:
            for part in in_parts(places):
                wanted = part[(search.hits[results] == 0)[rows[:, BODY_PAIR][part]]]
                if len(wanted):
                    yield xp.take(rows, wanted, axis=0)
            done, stride = stride, stride // _WAVE
            if stride:
                places = xp.arange(0, len(rows), stride, dtype=np.int64)
                places = places[(places & (done - 1)) != 0]

    def propose(self, fragments: Fragments, pairs: DeviceArray) -> None:
        """Test the faces in rows of (body pair, fragment << 32 | fragment)."""
        for wave in self.waves(pairs):
            traversal = face_pairs(self.search.device, self.placed, fragments, wave)
            for candidates in traversal:
                candidates[:, BODY_PAIR] = self.numbers[candidates[:, BODY_PAIR]]
                self.search.propose(candidates)
            self.search.count(Stats(traversal.volume_tests, 0))


def in_parts(rows: DeviceArray) -> list[DeviceArray]:
    return [rows[start:stop] for start, stop in spans(len(rows), _MOST_ROWS)]


def chunks_of(
    search: DeviceSearch, describe: Callable[[Any], list[int]], extra_weight: int = 0
) -> Iterator[Chunk]:
    """Yield the body pairs of meshes that have faces. `describe` gives a mesh's `member_row`.

    A member weighs as much as it has patches, plus `extra_weight`.
    """
    xp, a, b = search.device.xp, search.a.bodies, search.b.bodies
    shared = a.poses is b.poses and search.a.owners is search.b.owners
    offset = 0 if shared else len(a.poses)  # of b's instances, which follow a's
    for first, last in spans(len(search.body_pairs), _MOST_BODY_PAIRS):
        body_pairs = search.device.to_host(search.body_pairs[first:last])
        instances = body_pairs[:, [INSTANCE_A, INSTANCE_B]]
        rows = _member_rows(search, instances, describe)
        pending = [np.flatnonzero(rows[:, :, PATCHES + 1].all(axis=1))]
        while pending and len(numbers := pending.pop()):
            checkpoint()
            used, firsts, pairs = np.unique(
                (instances[numbers] + [0, offset]).ravel(), return_index=True, return_inverse=True
            )
            members = rows[numbers[firsts // 2], firsts % 2]
            starts = np.append(0, np.cumsum(members[:, PATCHES + 1]))
            parts = -(-int(starts[-1] + extra_weight * len(used)) // MOST_WEIGHT)
            if min(parts, len(numbers)) > 1:
                pending += reversed(np.array_split(numbers, min(parts, len(numbers))))
                continue
            of_a, of_b = used[used < offset], used[used >= offset] - offset
            poses = xp.concatenate([a.poses[xp.asarray(of_a)], b.poses[xp.asarray(of_b)]])
            placed = PlacedMeshes(xp.asarray(members), poses)
            yield Chunk(search, xp.asarray(numbers + first), pairs.reshape(-1, 2), placed, starts)


def _member_rows(
    search: DeviceSearch, instances: Int64Array, describe: Callable[[Any], list[int]]
) -> Int64Array:
    """The `member_row` of both meshes of each body pair, or zeros for a mesh without faces."""
    rows = np.empty((len(instances), 2, MEMBER_NUMBERS), np.int64)
    for side, owners in enumerate((search.a.owners, search.b.owners)):
        bodies, places = np.unique(instances[:, side] % len(owners), return_inverse=True)
        meshes: dict[Any, int] = {}
        kinds = np.array([meshes.setdefault(owners[k], len(meshes)) for k in bodies.tolist()])
        described = [describe(mesh) if len(mesh.faces) else [0] * MEMBER_NUMBERS for mesh in meshes]
        rows[:, side] = np.array(described)[kinds[places]]
    return rows
