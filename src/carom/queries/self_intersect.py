"""Which faces of one mesh cross each other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from carom.gpu.select import common_device
from carom.methods.catalog import method_for
from carom.methods.method import FACES_WITHIN, Method
from carom.methods.search import Stats
from carom.methods.self_search import SelfSearch
from carom.methods.tree import Tree
from carom.queries.groups import narrowed_labels, read_groups
from carom.queries.intersections import Intersections, shared_segments
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array, read_only
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, real_array, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.shapes.mesh import Mesh
from carom.shapes.mesh_inputs import read_vertices
from carom.shapes.operands import as_operand
from carom.shapes.poses import posed_vertices
from carom.shapes.shape import Placed
from carom.shapes.snapshot import Snapshot
from carom.trees.labels import face_labels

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
    first = flag(first, "first")
    if device := common_device(mesh=mesh, frames=frames):
        from carom.queries.device.self_intersect import self_intersections_on

        return self_intersections_on(device, mesh, frames, first, groups, method, max_pairs)
    snapshot, count, read_frame = _read_frames(mesh, frames)
    counter, faces = PairCounter(max_pairs), snapshot.faces
    vertex_labels = narrowed_labels(read_groups(groups, [len(snapshot.vertices)], "vertices"))
    labels = face_labels(vertex_labels, faces)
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


def mesh_of(mesh: Any, frames: ArrayLike | None) -> tuple[Mesh, Float64Array | None]:
    """And its poses. Each is a frame, since exactness refers to the posed vertices."""
    operand = as_operand(mesh, "mesh")
    shape = operand._shape if isinstance(operand, Placed) else operand
    if not isinstance(shape, Mesh):
        raise InputError(f"mesh must be a Mesh, not {shape!r}")
    if not isinstance(operand, Placed):
        return shape, None
    if frames is not None:
        raise InputError("frames takes the place of a pose; give the mesh without one")
    return shape, operand._poses


def check_frames(shape: tuple[int, ...], vertex_count: int) -> None:
    if shape != (0,) and shape[1:] != (vertex_count, 3):
        raise InputError(f"frames must have shape (n, {vertex_count}, 3), not {shape}")


def _read_frames(mesh: Any, frames: ArrayLike | None) -> tuple[Snapshot, int, ReadFrame | None]:
    shape, poses = mesh_of(mesh, frames)
    snapshot = shape._snapshot
    if poses is not None:
        return snapshot, len(poses), partial(posed_vertices, snapshot.vertices, poses)
    if frames is None:
        return snapshot, 1, None
    given = real_array(frames, "frames")
    check_frames(given.shape, len(snapshot.vertices))
    return snapshot, len(given), lambda frame: read_vertices(given[frame], f"frames[{frame}]")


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
