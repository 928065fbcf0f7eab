"""Which faces of one mesh cross each other, in one frame or many."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Frames
from carom.backends.cpu.overlap.intersections import shared_segments
from carom.bvh.labels import face_labels, labels_to_int32
from carom.methods.method import Method
from carom.methods.tree import Tree
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int64Array, read_only
from carom.runtime.pairs import PairCounter, pairs_from_keys
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.search.self_groups import search_split_corners
from carom.search.self_search import SelfSearch
from carom.shapes.mesh_inputs import read_vertices
from carom.shapes.poses import posed_vertices
from carom.shapes.snapshot import Snapshot

# Each run of frames starts from the mesh's own tree, and each frame in it from the one before.
_FRAMES_PER_RUN = 8
_FACES_WORTH_THREADS = 5000
# Given a frame's number, it returns the checked vertices and their largest magnitude.
ReadFrame = Callable[[int], tuple[Float64Array, float]]


class _Frame(NamedTuple):
    pairs: Int64Array
    stats: Stats
    vertices: Float64Array | None  # kept for the segments, if there are pairs


def self_intersections(
    frames: Frames,
    groups: Int64Array,
    first: bool,
    method: Method,
    counter: PairCounter,
    workers: int | None,
) -> Intersections:
    snapshot, faces, (count, read_frame) = (
        frames.snapshot,
        frames.snapshot.faces,
        frame_source(frames),
    )
    labels = labels_to_int32(groups)
    face_groups = face_labels(labels, faces)
    threads = thread_count(workers) if count * len(faces) > _FACES_WORTH_THREADS else 1
    runs = spans(count, _FRAMES_PER_RUN)
    across_runs = len(runs) >= threads or len(faces) <= _FACES_WORTH_THREADS
    inner = 1 if across_runs else threads

    def find_pairs(search: SelfSearch, workers: int | None) -> None:
        method._search_within(search, workers)
        if len(labels):
            search_split_corners(search, labels, workers)

    def check(state: Snapshot) -> _Frame:
        search = SelfSearch(state, face_groups, first, counter)
        if len(faces) > 1:
            search.run(find_pairs, inner)
        pairs = pairs_from_keys(search.found.chunks, len(faces), 0, True, inner)
        if state is not snapshot and isinstance(method, Tree):  # the others count their own refits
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


def frame_source(frames: Frames) -> tuple[int, ReadFrame | None]:
    """The number of frames, and their reader, or None for the mesh's own vertices."""
    snapshot, poses, given = frames
    if poses is not None:
        return len(poses), partial(posed_vertices, snapshot.vertices, poses)
    if given is None:
        return 1, None
    return len(given), lambda frame: read_vertices(given[frame], f"frames[{frame}]")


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
