"""Which faces of two meshes meet, and where."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from carom.geometry.overlap import shared_segment
from carom.methods.catalog import MESH_SEARCHES, Method, choose
from carom.methods.cursor import PLACEMENT_A, PLACEMENT_B
from carom.methods.search import Stats, list_meeting
from carom.queries.tasks import pair_up
from carom.runtime.arrays import Float64Array, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, worker_limit
from carom.runtime.jit import kernel
from carom.runtime.pairs import sorted_triples
from carom.runtime.stored import stamped, unstamped
from carom.runtime.threads import parallel_map, spans
from carom.shapes.bodies import Bodies, Table, body_at, world_triangle

_SEGMENTS_PER_CHUNK = 4096  # a few milliseconds


@dataclass(frozen=True, eq=False)
class Intersections:
    """Pairs of faces that share a point, ordered by pose and then by face. Read-only."""

    pairs: Int64Array  # (k, 2): a face of the first operand, and one of the second
    batch: Int64Array  # (k,): the pose of each pair, 0 without a batch
    stats: Stats
    _find_segments: Callable[[], Float64Array] = field(repr=False)

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def segments(self) -> Float64Array:
        """(k, 2, 3): the ends of what each pair shares, in world coordinates.

        The ends are equal for faces that touch in a point. For faces that overlap in a plane they
        are the longest chord of the overlap. They are computed on first use, for the shapes as
        they were at the time of the query.
        """
        return read_only(self._find_segments())

    def __getstate__(self) -> dict[str, Any]:
        return stamped(
            pairs=self.pairs, batch=self.batch, stats=vars(self.stats), segments=self.segments
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        arrays = {name: read_only(state[name]) for name in ("pairs", "batch", "segments")}
        vars(self).update(arrays, stats=Stats(**state["stats"]))


def intersections(
    a: Any,
    b: Any,
    *,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Intersections:
    """Every pair of a face of `a` and a face of `b` that share a point. Exact.

    Only surfaces count here: a shape wholly inside another has no pairs.

    >>> import carom
    >>> floor = carom.Mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
    >>> blade = carom.Mesh([[1, 1, -1], [1, 1, 1], [2, 1, 1]], [[0, 1, 2]])
    >>> cut = carom.intersections(floor, blade)
    >>> cut.pairs.tolist(), cut.segments.tolist()
    ([[0, 0]], [[[1.0, 1.0, 0.0], [1.5, 1.0, 0.0]]])
    """
    search, workers = choose(method, MESH_SEARCHES), worker_limit(workers)
    first, second, tasks, _ = pair_up(a, b)
    found, stats = list_meeting(search, first.bodies, second.bodies, tasks, max_pairs, workers)
    batch, pairs = sorted_triples(found)
    find_segments = partial(_segments, first, second, tasks, batch, pairs, workers)
    return Intersections(read_only(pairs), read_only(batch), stats, find_segments)


def _segments(
    a: Table, b: Table, tasks: Int64Array, batch: Int64Array, pairs: Int64Array, workers: int | None
) -> Float64Array:
    segments = np.empty((len(pairs), 2, 3))
    parallel_map(
        lambda span: _cut(a.bodies, b.bodies, tasks, batch, pairs, segments, *span),
        spans(len(pairs), _SEGMENTS_PER_CHUNK),
        workers,
    )
    return segments


@kernel
def _cut(
    a: Bodies,
    b: Bodies,
    tasks: Int64Array,
    batch: Int64Array,
    pairs: Int64Array,
    segments: Float64Array,
    start: int,
    stop: int,
) -> None:
    for k in range(start, stop):
        ends = shared_segment(
            world_triangle(body_at(a, tasks[batch[k], PLACEMENT_A]), pairs[k, 0]),
            world_triangle(body_at(b, tasks[batch[k], PLACEMENT_B]), pairs[k, 1]),
        )
        for end in range(2):
            segments[k, end, 0], segments[k, end, 1], segments[k, end, 2] = ends[end]
