"""Which faces of one mesh on a device cross each other. Many frames are searched as one."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Frames
from carom.backends.cuda.intersections import as_result
from carom.bvh.labels import face_labels
from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import unpacked
from carom.gpu.inputs import extent_of, floats, refuse
from carom.gpu.morton_tree.search import Search
from carom.gpu.workspace import Listing, Workspace, append, listed, workspace
from carom.methods.method import Method
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.pairs import PairCounter, pair_key
from carom.runtime.threads import spans
from carom.search.self_groups import touch_at_split_corner
from carom.search.self_search import Surface, crosses
from carom.shapes.device.face_index import device_face_boxes, face_index
from carom.shapes.device.poses import posed_frames
from carom.shapes.mesh_inputs import read_vertices

_ROWS_PER_RUN = 1 << 21  # faces or vertices, over all the frames of a run

# Given a range of frames, it returns a checked (n, vertices, 3) copy of their positions.
ReadFrames = Callable[[int, int], DeviceArray]


def self_intersections(
    device: Device,
    frames: Frames,
    groups: Int64Array,
    first: bool,
    method: Method,
    counter: PairCounter,
    workers: int | None,
) -> Intersections:
    snapshot, (count, read_frames) = frames.snapshot, _source(device, frames)
    faces, vertex_count = snapshot.faces, len(snapshot.vertices)
    labels, work = device.xp.maximum(groups, -1), workspace(device, "self-intersections")
    face_groups, stats, chunks, runs = face_labels(labels, faces), Stats(0, 0), [], []
    for start, stop in spans(count, max(1, _ROWS_PER_RUN // max(len(faces), vertex_count, 1))):
        positions = snapshot.vertices[None] if read_frames is None else read_frames(start, stop)
        if not len(faces):
            continue
        work.begin()
        search = Search(work, device_face_boxes(device, positions, faces), set_size=len(faces))
        run = Search.run if read_frames else face_index(snapshot, "self-intersections").run
        test = _CrossingTest(work, _Run(positions, faces, face_groups, labels, start), first)
        total = 0
        for _ in run(search, test):
            total += counter.add(work.count("kept"))
            chunks.append(test.accept())
            if first and total == stop - start:
                break
        stats += Stats(search.volume_tests, search.candidates, len(search.tree.nodes))
        runs += [(start, positions)] if total else []
    return as_result(device, chunks, count, stats, partial(_corners, device, runs, faces))


class _Run(NamedTuple):
    frames: Float64Array
    faces: IndexArray
    face_groups: Int64Array
    labels: Int64Array
    first_frame: int


class _CrossingTest:
    """The exact stage for a run of frames. With `first`, it keeps one pair for each frame."""

    def __init__(self, work: Workspace, run: _Run, first: bool) -> None:
        self._work, self._run = work, run
        self._hits = self._accepted = work.device.xp.zeros(len(run.frames) * first, np.int32)

    def __call__(self, found: Listing) -> None:
        self._hits = self._accepted.copy()  # the pairs of this attempt may yet be dropped
        kept = self._work.listing("kept", 2, len(found.rows))
        self._work.device.launch(
            _keep_crossing, len(found.rows), self._run, self._hits, found, kept
        )

    def accept(self) -> DeviceArray:
        self._accepted = self._hits
        return self._work.taken("kept")


def _source(device: Device, frames: Frames) -> tuple[int, ReadFrames | None]:
    """The number of frames, and their reader, or None for the mesh's own vertices."""
    snapshot, poses, given = frames
    if poses is not None:
        vertices = snapshot.vertices
        return len(poses), lambda start, stop: posed_frames(device, vertices, poses[start:stop])
    if given is None:
        return 1, None

    def read(start: int, stop: int) -> DeviceArray:
        positions = floats(device, given[start:stop], "frames", copy=True)
        if not extent_of(device, positions) <= MAX_COORDINATE:
            refuse(partial(_check_each, start), device, positions)
        return positions

    return len(given), read


def _check_each(start: int, frames: Float64Array) -> None:
    for frame, vertices in enumerate(frames, start):
        read_vertices(vertices, f"frames[{frame}]")


def _corners(
    device: Device, runs: list[tuple[int, DeviceArray]], faces: DeviceArray, found: DeviceArray
) -> DeviceArray:
    corners = device.xp.empty((len(found), 2, 3, 3), np.float64)
    frames, vertices = found[:, BODY_PAIR], faces[unpacked(device, found[:, KEY])].astype(np.int64)
    for start, positions in runs:
        rows = device.xp.flatnonzero((frames >= start) & (frames < start + len(positions)))
        places = (frames[rows] - start)[:, None, None] * positions.shape[1] + vertices[rows]
        corners[rows] = positions.reshape(-1, 3)[places]
    return corners


@per_thread
def _keep_crossing(k: int, run: _Run, hits: Int32Array, found: Listing, kept: Listing) -> None:
    if k >= listed(found):
        return
    (frames, faces, face_groups, labels, first_frame), first = run, len(hits) > 0
    frame = found.rows[k, 0] // len(faces)
    i, j = found.rows[k, 0] - frame * len(faces), found.rows[k, 1] - frame * len(faces)
    if first and hits[frame]:
        return
    surface = Surface(frames[frame], faces, face_groups, first)
    crossing = crosses(surface, i, j) or (
        len(labels) > 0 and touch_at_split_corner(surface, labels, i, j)
    )
    if crossing and not (first and atomic_add(hits, frame, 1)):
        append(kept, (first_frame + frame, pair_key(i, j)))
