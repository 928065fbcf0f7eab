"""Which faces of one mesh on a device cross each other. Many frames are searched as one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from carom.backends.arguments import Frames
from carom.backends.cuda.intersections import as_result
from carom.bvh.labels import face_labels
from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frontier import BODY_PAIR, KEY
from carom.gpu.gather import KeptRows, compact, keep, unpacked
from carom.gpu.inputs import extent_of, floats, refuse
from carom.gpu.probe import build_index, overlaps_within
from carom.methods.method import Method
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.pairs import PairCounter, pair_key
from carom.runtime.threads import spans
from carom.search.self_groups import touch_at_split_corner
from carom.search.self_search import Surface, crosses
from carom.shapes.device.poses import posed_frames
from carom.shapes.device.snapshot import device_face_boxes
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
    labels = device.xp.maximum(groups, -1)
    face_groups, stats, chunks, runs = face_labels(labels, faces), Stats(0, 0), [], []
    for start, stop in spans(count, max(1, _ROWS_PER_RUN // max(len(faces), vertex_count, 1))):
        positions, index = snapshot.vertices[None], snapshot.index
        if read_frames is not None:
            positions = read_frames(start, stop)
            index = build_index(device, device_face_boxes(device, positions, faces), len(faces))
            stats += Stats(0, 0, len(index.tree.boxes))
        traversal, hits = overlaps_within(device, index), device.xp.zeros(stop - start, np.int32)
        total = 0
        for found in traversal:
            arguments = positions, faces, face_groups, labels, first, hits, start, found
            chunks.append(compact(device, _keep_crossing, len(found), 2, *arguments))
            stats, total = stats + Stats(0, len(found)), total + counter.add(len(chunks[-1]))
            if first and total == stop - start:
                break
        stats += Stats(traversal.volume_tests, 0)
        runs += [(start, positions)] if total else []
    return as_result(device, chunks, count, stats, partial(_corners, device, runs, faces))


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
def _keep_crossing(
    k: int,
    kept: KeptRows,
    frames: Float64Array,
    faces: IndexArray,
    face_groups: Int64Array,
    labels: Int64Array,
    first: bool,
    hits: Int32Array,
    first_frame: int,
    found: Int64Array,
) -> None:
    frame = found[k, 0] // len(faces)
    i, j = found[k, 0] - frame * len(faces), found[k, 1] - frame * len(faces)
    if hits[frame]:
        return
    surface = Surface(frames[frame], faces, face_groups, first)
    crossing = crosses(surface, i, j) or (
        len(labels) > 0 and touch_at_split_corner(surface, labels, i, j)
    )
    if crossing and not (first and atomic_add(hits, frame, 1)):
        keep(kept, (first_frame + frame, pair_key(i, j)))
