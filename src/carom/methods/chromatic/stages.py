"""Cull with a box tree, then between the sets, and pair what is left with the tree again."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np

from carom.broad.collector import BATCH
from carom.gpu.boxes import box_at, boxes_meet
from carom.gpu.device import Host
from carom.gpu.morton_tree.search import Search
from carom.gpu.workspace import Listing, workspace
from carom.methods.chromatic.colours import colour_faces
from carom.methods.chromatic.sets import SweptFaces, drop_clear_rivals
from carom.results.stats import Stats
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.threads import parallel_map, spans
from carom.search.adjacent import split_adjacent
from carom.search.driver import Tally
from carom.shapes.device.face_index import FaceIndex
from carom.shapes.face_boxes import face_boxes
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot

# A function that takes the `pair_key`s of some faces, on any thread.
Take = Callable[[Int64Array], None]


class Stages:
    """One search of a mesh. The colours and the tree's shape are kept with its connectivity."""

    def __init__(
        self, method: Hashable, mesh: Snapshot, swept: SweptFaces, tally: Tally, workers: int | None
    ) -> None:
        self._swept, self._tally, self._host = swept, tally, Host(workers)
        self._connectivity = connectivity = mesh.connectivity
        self._colours = kept(connectivity, method, "colours", lambda: colour_faces(connectivity))
        self._index = kept(connectivity, method, "index", FaceIndex)
        self._boxes = _swept_boxes(swept)
        self._rivals = np.zeros(len(mesh.faces), np.int64)
        self._count("colors", int(self._colours.max()) + 1)

    def cull_with_boxes(self, take_adjacent: Take | None) -> None:
        """Find each face's rivals, and on the way hand over the pairs that are adjacent."""
        self._count("box pairs", 0)
        for adjacent, apart in self._meeting(np.arange(len(self._boxes)), self._index):
            _mark_rivals(self._colours, apart, self._rivals)
            self._count("box pairs", len(apart))
            if take_adjacent is not None:
                self._hand_over(adjacent, take_adjacent)
        self._count("box faces", np.count_nonzero(self._rivals))

    def cull_with_sets(self, take: Take) -> None:
        """Hand over the pairs in which each face's colour is still a rival of the other."""
        colours, rivals, welded = self._colours, self._rivals, self._connectivity.welded
        drop_clear_rivals(self._swept, self._boxes, welded, colours, rivals, self._host.workers)
        self._count("2.5D faces", np.count_nonzero(rivals))
        self._count("2.5D pairs", 0)
        for _, apart in self._meeting(np.flatnonzero(rivals), FaceIndex()):
            i, j = apart >> 32, apart & 0xFFFFFFFF
            left = apart[rivals[i] >> colours[j] & rivals[j] >> colours[i] & 1 != 0]
            self._count("2.5D pairs", len(left))
            self._hand_over(left, take)

    def _meeting(self, faces: Int64Array, index: FaceIndex) -> Iterator[tuple[Int64Array, ...]]:
        """Yield the keys of these faces whose boxes meet: the adjacent ones, and the others."""
        if not len(faces):
            return
        work, boxes = workspace(self._host, "chromatic"), self._boxes

        def test(found: Listing) -> None:
            keys = work.listing("keys", 1, len(found.rows))
            keys.total[0] = _keep_meeting(boxes, faces, found.rows[: found.total[0]], keys.rows)

        work.begin()
        search = Search(work, boxes[faces])
        for _ in index.run(search, test):
            yield split_adjacent(self._connectivity, work.taken("keys").reshape(-1))
        self._tally.count(Stats(search.volume_tests, 0, len(search.tree.nodes)))

    def _hand_over(self, keys: Int64Array, take: Take) -> None:
        parts = [keys[start:stop] for start, stop in spans(len(keys), BATCH)]
        parallel_map(take, parts, self._host.workers)

    def _count(self, stage: str, survivors: int | np.integer) -> None:
        self._tally.count(Stats(0, 0, 0, ((stage, int(survivors)),)))


def _swept_boxes(swept: SweptFaces) -> Float64Array:
    before, after = (face_boxes(vertices, swept.faces) for vertices in (swept.start, swept.end))
    lower, upper = np.minimum(before, after)[:, :3], np.maximum(before, after)[:, 3:]
    return np.hstack([lower - swept.margin, upper + swept.margin])


@kernel
def _keep_meeting(
    boxes: Float64Array, faces: Int64Array, found: Int64Array, keys: Int64Array
) -> int:
    count = 0
    for k in range(len(found)):
        i, j = faces[found[k, 0]], faces[found[k, 1]]
        if boxes_meet(box_at(boxes, i), box_at(boxes, j)):
            keys[count, 0], count = pair_key(i, j), count + 1
    return count


@kernel
def _mark_rivals(colours: Array, keys: Int64Array, rivals: Int64Array) -> None:
    for key in keys:
        i, j = key_rows(key)
        rivals[i] |= 1 << colours[j]
        rivals[j] |= 1 << colours[i]
