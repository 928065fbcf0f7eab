"""The boxes that elements sweep, and the tolerance and margin of a search, found on the device.

The boxes are taken in a frame that moves along, so that common motion cancels.
"""

from typing import NamedTuple

import numpy as np

from carom.backends.arguments import SweptMesh
from carom.geometry.vectors import (
    Triangle,
    greater,
    lesser,
    max_norm,
    norm,
    point_at,
    subtract,
    triangle_at,
    triangle_bounds,
)
from carom.gpu.boxes import EMPTY_BOX, Aabb, grown, merge_box, merged_box, put_box, union
from carom.gpu.device import DeviceArray, per_thread
from carom.gpu.workspace import Workspace
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import local_array
from carom.search.motion.contact import DEFAULT_TOLERANCE

# The numbers of a sweep's setting, after the three of the frame's motion.
MARGIN, TOLERANCE, _SETTING_NUMBERS = range(3, 6)

# Relative to a box's coordinates and the margin. It exceeds the error bound of a pair's test.
_PADDING = 2.0**-42
_SAMPLES = 15  # vertices, whose median motion the frame takes
_FACES_PER_THREAD = 16
_DEFAULT = -1.0  # in place of a tolerance


class Sweep(NamedTuple):
    start: Float64Array
    end: Float64Array
    setting: Float64Array


def plan_sweep(
    work: Workspace,
    meshes: list[SweptMesh],
    start: DeviceArray,
    end: DeviceArray,
    distance: float,
    tolerance: float | None,
) -> Sweep:
    """The sweep of all the vertices of the meshes, which must have faces."""
    bounds = [work.counter(f"bounds of mesh {k}", 6) for k in range(len(meshes))]
    for mesh, box in zip(meshes, bounds if tolerance is None else [], strict=False):
        faces = mesh.snapshot.faces
        threads = -(-len(faces) // _FACES_PER_THREAD)
        work.device.launch(_bound_mesh, threads, mesh.start, faces, threads, box)
    sweep = Sweep(start, end, work.array("setting", (_SETTING_NUMBERS,), np.float64))
    given = _DEFAULT if tolerance is None else tolerance
    work.device.launch(_set, 4, sweep, distance, given, bounds[0], bounds[-1])
    return sweep


def swept_face_boxes(
    work: Workspace, name: str, sweep: Sweep, faces: DeviceArray, first_vertex: int
) -> DeviceArray:
    boxes = work.array(name, (len(faces), 6), np.float64)
    work.device.launch(_sweep_face, len(faces), sweep, faces, first_vertex, boxes)
    return boxes


@inline
def _corners(points: Float64Array, a: int, b: int, c: int) -> Triangle:
    return point_at(points, a), point_at(points, b), point_at(points, c)


@inline
def swept_box(sweep: Sweep, a: int, b: int, c: int) -> Aabb:
    """The box of three vertices, which may repeat, with half the margin on each side."""
    start, end, setting = sweep
    drift, margin = (setting[0], setting[1], setting[2]), setting[MARGIN]
    lower, upper = triangle_bounds(_corners(end, a, b, c))
    box = subtract(lower, drift), subtract(upper, drift)
    box = union(box, triangle_bounds(_corners(start, a, b, c)))
    size = greater(max_norm(box[0]), max_norm(box[1])) + max_norm(drift) + margin
    return grown(box, 0.5 * margin + _PADDING * size + 2.0**-1060)


@per_thread
def _bound_mesh(
    thread: int, vertices: Float64Array, faces: IndexArray, threads: int, bounds: Int64Array
) -> None:
    box = EMPTY_BOX
    for face in range(thread, len(faces), threads):
        box = union(box, triangle_bounds(triangle_at(vertices, faces, face)))
    merge_box(bounds, box)


@inline
def _median_motion(sweep: Sweep, axis: int) -> float:
    motions = local_array(_SAMPLES, np.float64)
    for count in range(_SAMPLES):
        vertex, place = (2 * count + 1) * len(sweep.start) // (2 * _SAMPLES), count
        motion = sweep.end[vertex, axis] - sweep.start[vertex, axis]
        while place and motions[place - 1] > motion:
            motions[place], place = motions[place - 1], place - 1
        motions[place] = motion
    return motions[_SAMPLES // 2]


@inline
def _diagonal(box: Aabb) -> float:
    return norm(subtract(box[1], box[0]))


@per_thread
def _set(
    number: int, sweep: Sweep, distance: float, tolerance: float, a: Int64Array, b: Int64Array
) -> None:
    if number < MARGIN:
        sweep.setting[number] = _median_motion(sweep, number)
        return
    if tolerance == _DEFAULT:
        tolerance = DEFAULT_TOLERANCE * lesser(_diagonal(merged_box(a)), _diagonal(merged_box(b)))
    sweep.setting[MARGIN], sweep.setting[TOLERANCE] = distance + tolerance, tolerance


@per_thread
def _sweep_face(
    face: int, sweep: Sweep, faces: Int64Array, first: int, boxes: Float64Array
) -> None:
    a, b, c = faces[face, 0] + first, faces[face, 1] + first, faces[face, 2] + first
    put_box(boxes, face, swept_box(sweep, a, b, c))
