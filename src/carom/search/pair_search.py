"""What every search between placed meshes shares: the bodies, the exact test and the counts."""

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.geometry.triangles import triangles_meet
from carom.results.stats import Stats
from carom.runtime.arrays import BoolArray, Int32Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import PairCounter
from carom.search.driver import SearchKernel, Tally, collect_meeting, mark_meeting
from carom.shapes.bodies import Bodies, Table, body_at, world_triangle
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW
from carom.shapes.snapshot import Snapshot


class PairSearch(Tally):
    """Lists the faces that meet or, without a counter, only sets `hits` for their result rows.

    A method either hands a resumable kernel to `traverse`, or passes candidates to `propose`.
    """

    def __init__(
        self,
        a: Table,
        b: Table,
        body_pairs: Int64Array,
        hits: BoolArray,
        counter: PairCounter | None,
    ) -> None:
        super().__init__()
        self.a, self.b, self.body_pairs, self.hits, self._counter = a, b, body_pairs, hits, counter
        self._chunks: list[Int32Array] = []

    @property
    def found(self) -> Int32Array:
        """A row of (result row, face, face) for each two faces that meet, in no order."""
        chunks = self._chunks
        return chunks[0] if len(chunks) == 1 else np.vstack([np.empty((0, 3), np.int32), *chunks])

    @property
    def listing(self) -> bool:
        """Whether every pair is wanted. If not, a row that is hit needs no further candidate."""
        return self._counter is not None

    def traverse(
        self, search: SearchKernel, workers: int | None, body_pairs: Int64Array | None = None
    ) -> None:
        """Run a kernel that calls `cursor.resume` over the given body pairs, or over all."""
        a, b, hits = self.a.bodies, self.b.bodies, self.hits
        body_pairs = self.body_pairs if body_pairs is None else body_pairs
        if self._counter is None:
            mark_meeting(search, a, b, body_pairs, hits, workers)
        else:
            stats = collect_meeting(
                search, a, b, body_pairs, hits, self._counter, self._chunks, workers
            )
            self.count(stats)

    def open_body_pairs(self) -> Int64Array:
        """The numbers of the body pairs of two meshes with faces, whose result row is not hit."""
        wanted = ~self.hits[self.body_pairs[:, ROW]]
        for table, column in ((self.a, INSTANCE_A), (self.b, INSTANCE_B)):
            shapes = table.bodies.shapes
            has_faces = (shapes["kind"] == MESH) & (shapes["face_count"] > 0)
            wanted &= has_faces[self.body_pairs[:, column] % max(len(shapes), 1)]
        return np.flatnonzero(wanted)

    def propose(self, candidates: Int32Array) -> None:
        """Test (k, 3) rows of (body pair, face of a, face of b), which may be overwritten.

        Any thread may call it. Over all calls, a candidate must come at most once.
        """
        count, tests = _keep_meeting(
            self.a.bodies, self.b.bodies, self.body_pairs, self.hits, self.listing, candidates
        )
        self.count(Stats(0, tests))
        if self._counter is not None and self._counter.add(count):
            self._chunks.append(candidates[:count].copy())


def meshes_of(table: Table) -> tuple[list[Snapshot], Int64Array]:
    """The distinct meshes that have faces, and for each body its place among them, or -1.

    Instance `p` is body `p % len(table.bodies.shapes)`.
    """
    places: dict[Snapshot, int] = {}
    bodies = [
        places.setdefault(owner, len(places))
        if kind == MESH and isinstance(owner, Snapshot) and len(owner.faces)
        else -1
        for kind, owner in zip(table.bodies.shapes["kind"].tolist(), table.owners, strict=True)
    ]
    return list(places), np.array(bodies, np.int64)


@kernel
def _keep_meeting(
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    listing: bool,
    candidates: Int32Array,
) -> tuple[int, int]:
    """Move the candidates that meet to the front, with result rows in place of body pairs.

    Returns how many meet, and how many were tested.
    """
    count = tests = 0
    for k in range(len(candidates)):
        body_pair, face_a, face_b = body_pairs[candidates[k, 0]], candidates[k, 1], candidates[k, 2]
        if listing or not hits[body_pair[ROW]]:
            tests += 1
            first, second = body_at(a, body_pair[INSTANCE_A]), body_at(b, body_pair[INSTANCE_B])
            if triangles_meet(world_triangle(first, face_a), world_triangle(second, face_b)):
                hits[body_pair[ROW]], kept = True, candidates[count]
                kept[0], kept[1], kept[2] = body_pair[ROW], face_a, face_b
                count += 1
    return count, tests
