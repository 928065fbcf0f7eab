"""Which faces of one mesh cross each other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from carom.methods.catalog import method_for
from carom.methods.method import FACES_WITHIN, Method
from carom.methods.search import Stats
from carom.methods.self_search import SelfSearch
from carom.methods.tree import Tree
from carom.queries.intersections import Intersections, shared_segments
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, integer_array, real_array, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.shapes.mesh import Mesh, read_vertices
from carom.shapes.operands import as_operand
from carom.shapes.poses import posed_vertices
from carom.shapes.shape import Placed
from carom.shapes.snapshot import Snapshot

# Each run of frames starts from the mesh's own tree, and each frame in it from the one before.
_FRAMES_PER_RUN = 8
_FACES_WORTH_THREADS = 5000

# The checked vertices of a frame, and their largest magnitude.
ReadFrame = Callable[[int], tuple[Float64Array, float]]


class _Frame(NamedTuple):
    pairs: Int64Array
    stats: Stats
    vertices: Float64Array | None  # kept for the segments, if there are pairs


def self_intersections(
    mesh: Any,
    frames: ArrayLike | None = None,
    *,
    first: bool = False,
    groups: ArrayLike | None = None,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Intersections:
    """Every pair of faces, `i < j`, that meet beyond the corners and edges they share. Exact.

    Corners are shared by number or by position. Neighbours that cross or fold flat onto each other
    count. Faces of no area, and a face with its duplicate, do not: see `Mesh.degenerate_faces` and
    `Mesh.duplicate_faces`.

    - `frames`, (n, vertices, 3), checks each in place of the mesh's own vertices; `batch` in the
      result is the frame of each pair. The mesh does not change.
    - `first=True` stops at one pair a frame, which may be any.
    - `groups` is an integer label a vertex. A pair whose six vertices have one label is skipped,
      unless it is negative.

    >>> import carom
    >>> flap = carom.Mesh([[0, 0, 0], [0, 2, 0], [2, 0, 0], [-1, 1, 0]], [[0, 2, 1], [0, 1, 3]])
    >>> folded = [[0, 0, 0], [0, 2, 0], [2, 0, 0], [1, 1, 0]]
    >>> found = carom.self_intersections(flap, [flap.vertices, folded])
    >>> found.batch.tolist(), found.pairs.tolist()
    ([1], [[0, 1]])
    """
    chosen, workers = method_for(FACES_WITHIN, method), worker_limit(workers)
    snapshot, count, read_frame = _read_frames(mesh, frames)
    labels, first = _face_groups(groups, snapshot), flag(first, "first")
    counter, faces = PairCounter(max_pairs), snapshot.faces
    threads = thread_count(workers) if count * len(faces) > _FACES_WORTH_THREADS else 1
    runs = spans(count, _FRAMES_PER_RUN)
    across_runs = len(runs) >= threads or len(faces) <= _FACES_WORTH_THREADS
    inner = 1 if across_runs else threads

    def check(state: Snapshot) -> _Frame:
        search = SelfSearch(state, labels, first, counter)
        if len(faces) > 1:
            search.run(chosen._search_within, inner)
        pairs = pairs_from_keys(search.found.pieces, len(faces), 0, True, inner)
        if state is not snapshot and isinstance(chosen, Tree):  # the others count their own refits
            search.count(Stats(0, 0, len(state.tree.children) + len(faces)))
        return _Frame(pairs, search.stats, state.vertices if len(pairs) else None)

    def check_run(run: tuple[int, int]) -> list[_Frame]:
        state, checked = snapshot, []
        for frame in range(*run):
            checkpoint()
            state = state if read_frame is None else state.moved(*read_frame(frame), inner)
            checked.append(check(state))
        return checked

    done = [
        frame
        for run in parallel_map(check_run, runs, threads if across_runs else 1)
        for frame in run
    ]
    pairs = np.concatenate([np.empty((0, 2), np.int64), *(frame.pairs for frame in done)])
    batch = np.repeat(np.arange(count), [len(frame.pairs) for frame in done])
    stats = sum((frame.stats for frame in done), Stats(0, 0))
    return Intersections(
        read_only(pairs), read_only(batch), stats, partial(_segments, done, faces, workers)
    )


def _read_frames(mesh: Any, frames: ArrayLike | None) -> tuple[Snapshot, int, ReadFrame | None]:
    """A placed mesh has a frame for each pose, since exactness refers to the posed vertices."""
    operand = as_operand(mesh, "mesh")
    shape = operand._shape if isinstance(operand, Placed) else operand
    if not isinstance(shape, Mesh):
        raise InputError(f"mesh must be a Mesh, not {shape!r}")
    snapshot = shape._snapshot
    if isinstance(operand, Placed):
        if frames is not None:
            raise InputError("frames takes the place of a pose; give the mesh without one")
        return (
            snapshot,
            len(operand._poses),
            partial(posed_vertices, snapshot.vertices, operand._poses),
        )
    if frames is None:
        return snapshot, 1, None
    given = real_array(frames, "frames")
    if given.shape != (0,) and given.shape[1:] != snapshot.vertices.shape:
        raise InputError(
            f"frames must have shape (n, {len(snapshot.vertices)}, 3), not {given.shape}"
        )
    return snapshot, len(given), lambda frame: read_vertices(given[frame], f"frames[{frame}]")


def _face_groups(groups: ArrayLike | None, snapshot: Snapshot) -> Int32Array:
    """For each face, a number for the label that its three vertices share, or -1."""
    if groups is None:
        return np.empty(0, np.int32)
    labels = integer_array(groups, "groups")
    if len(labels) != len(snapshot.vertices):
        raise InputError(f"groups has {len(labels)} labels for {len(snapshot.vertices)} vertices")
    if labels.max(initial=0) > np.iinfo(np.int32).max:
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    a, b, c = np.maximum(labels, -1).astype(np.int32)[snapshot.faces.T]
    return np.where((a == b) & (b == c), a, np.int32(-1))


def _segments(frames: Sequence[_Frame], faces: IndexArray, workers: int | None) -> Float64Array:
    found: list[Array] = [np.empty((0, 2, 3))]
    for pairs, _, vertices in frames:
        if vertices is not None:
            found.append(
                shared_segments(partial(_triangles, vertices, faces, pairs), len(pairs), workers)
            )
    return np.concatenate(found)


def _triangles(
    vertices: Float64Array, faces: IndexArray, pairs: Int64Array, rows: slice
) -> Float64Array:
    return vertices[faces[pairs[rows]]]
