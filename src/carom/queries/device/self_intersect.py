"""Which faces of one mesh on a device cross each other. Many frames are searched as one."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from carom.gpu.atomics import atomic_add
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.front import KEY, TASK
from carom.gpu.gather import Kept, compact, keep, unpacked
from carom.gpu.inputs import floats, reach_of, reals, refuse
from carom.gpu.probe import build_index, overlaps_within
from carom.methods.search import Stats
from carom.methods.self_search import Surface, crosses
from carom.queries.device.intersect import as_result
from carom.queries.device.operands import require_tree
from carom.queries.groups import read_groups
from carom.queries.intersections import Intersections
from carom.queries.self_intersect import check_frames, mesh_of
from carom.runtime.arrays import Float64Array, IndexArray, Int32Array, Int64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.pairs import PairCounter, pair_key
from carom.runtime.threads import spans
from carom.shapes.device_poses import posed_frames
from carom.shapes.device_snapshot import DeviceSnapshot, face_boxes
from carom.shapes.mesh_inputs import read_vertices
from carom.trees.labels import face_labels

_ROWS_PER_RUN = 1 << 21  # faces or vertices, over all the frames of a run

# The (n, vertices, 3) checked positions of a range of frames, which nothing else changes.
ReadFrames = Callable[[int, int], DeviceArray]


def self_intersections_on(
    device: Device, mesh: Any, frames: Any, first: bool, groups: Any, method: Any, max_pairs: int
) -> Intersections:
    require_tree(method)
    with device.session():
        shape, poses = mesh_of(mesh, frames)
        snapshot = cast(DeviceSnapshot, shape._state)
        count, read_frames = _frame_source(snapshot, poses, frames)
        faces, vertex_count = snapshot.faces, len(snapshot.vertices)
        labels = face_labels(read_groups(groups, [vertex_count], "vertices", device), faces)
        counter, stats, pieces, runs = PairCounter(max_pairs), Stats(0, 0), [], []
        for start, stop in spans(count, max(1, _ROWS_PER_RUN // max(len(faces), vertex_count, 1))):
            positions, index = snapshot.vertices[None], snapshot.index
            if read_frames is not None:
                positions = read_frames(start, stop)
                index = build_index(device, face_boxes(device, positions, faces), len(faces))
                stats += Stats(0, 0, len(index.tree.boxes))
            walk, hits = overlaps_within(device, index), device.xp.zeros(stop - start, np.int32)
            total = 0
            for found in walk:
                arguments = positions, faces, labels, first, hits, start, found
                pieces.append(compact(device, _keep_crossing, len(found), 2, *arguments))
                stats, total = stats + Stats(0, len(found)), total + counter.add(len(pieces[-1]))
                if first and total == stop - start:
                    break
            stats += Stats(walk.volume_tests, 0)
            runs += [(start, positions)] if total else []
        return as_result(device, pieces, count, stats, partial(_corners, device, runs, faces))


def _frame_source(
    snapshot: DeviceSnapshot, poses: DeviceArray | None, frames: Any
) -> tuple[int, ReadFrames | None]:
    device = snapshot.device
    if poses is not None:
        vertices = snapshot.vertices
        return len(poses), lambda start, stop: posed_frames(device, vertices, poses[start:stop])
    if frames is None:
        return 1, None
    given = reals(device, frames, "frames")
    check_frames(given.shape, len(snapshot.vertices))

    def read(start: int, stop: int) -> DeviceArray:
        positions = floats(device, given[start:stop], "frames", copy=True)
        if not reach_of(device, positions) <= MAX_COORDINATE:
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
    frames, vertices = found[:, TASK], faces[unpacked(device, found[:, KEY])].astype(np.int64)
    for start, positions in runs:
        rows = device.xp.flatnonzero((frames >= start) & (frames < start + len(positions)))
        places = (frames[rows] - start)[:, None, None] * positions.shape[1] + vertices[rows]
        corners[rows] = positions.reshape(-1, 3)[places]
    return corners


@per_thread
def _keep_crossing(
    k: int,
    kept: Kept,
    frames: Float64Array,
    faces: IndexArray,
    groups: Int64Array,
    first: bool,
    hits: Int32Array,
    first_frame: int,
    found: Int64Array,
) -> None:
    frame = found[k, 0] // len(faces)
    i, j = found[k, 0] - frame * len(faces), found[k, 1] - frame * len(faces)
    crossing = not hits[frame] and crosses(Surface(frames[frame], faces, groups, first), i, j)
    if crossing and not (first and atomic_add(hits, frame, 1)):
        keep(kept, (first_frame + frame, pair_key(i, j)))
