"""A search between placed meshes as passes over whole arrays, and its exact test on a device."""

from carom.geometry.triangles import triangles_meet
from carom.geometry.vectors import Triangle
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import KeptRows, compact, keep
from carom.results.stats import Stats
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.pairs import PairCounter, key_rows
from carom.search.driver import Tally
from carom.shapes.bodies import Bodies, Table, body_at, world_triangle
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW


class DeviceSearch(Tally):
    """Lists the faces that meet or, without a counter, only sets `hits` for their result rows.

    All arrays are the device's. `hits` is set for a row that needs no further candidate. While
    every pair is being listed, it stays clear.
    """

    def __init__(
        self,
        device: Device,
        a: Table,
        b: Table,
        body_pairs: DeviceArray,
        hits: DeviceArray,
        counter: PairCounter | None,
    ) -> None:
        super().__init__()
        self.device, self.a, self.b, self.body_pairs, self.hits = device, a, b, body_pairs, hits
        self.listing, self._counter = counter is not None, counter
        self.chunks: list[DeviceArray] = []  # of the candidates that meet

    def propose(self, candidates: DeviceArray) -> None:
        """Test (k, 2) int64 rows of (body pair, face of a << 32 | face of b). Each comes once."""
        arguments = (
            self.a.bodies,
            self.b.bodies,
            self.body_pairs,
            self.hits,
            self.listing,
            candidates,
        )
        found = compact(self.device, _keep_meeting, len(candidates), 2, *arguments)
        self.count(Stats(0, len(candidates)))
        if self._counter is not None:
            self._counter.add(len(found))
        self.chunks.append(found)


@inline
def faces_of(
    a: Bodies, instance_a: int, b: Bodies, instance_b: int, key: int
) -> tuple[Triangle, Triangle]:
    """The two triangles that a key names on two instances, in world coordinates."""
    face_a, face_b = key_rows(key)
    first, second = body_at(a, instance_a), body_at(b, instance_b)
    return world_triangle(first, face_a), world_triangle(second, face_b)


@per_thread
def _keep_meeting(
    k: int,
    kept: KeptRows,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    hits: BoolArray,
    listing: bool,
    candidates: Int64Array,
) -> None:
    number, key = candidates[k, BODY_PAIR], candidates[k, KEY]
    row = body_pairs[number, ROW]
    if not hits[row]:
        p, q = faces_of(a, body_pairs[number, INSTANCE_A], b, body_pairs[number, INSTANCE_B], key)
        if not triangles_meet(p, q):
            return
        if listing:
            keep(kept, (number, key))
        else:
            hits[row] = True
