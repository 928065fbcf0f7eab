"""Whether a point, or a whole body, is inside a solid mesh on a device."""

import numpy as np

from carom.geometry.transforms import Pose, posed
from carom.geometry.vectors import Point, point_at
from carom.geometry.winding import ray_crossing
from carom.gpu.atomics import atomic_add
from carom.gpu.boxes import box_at, boxes_meet
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.frames import world_box
from carom.gpu.gather import KeptRows, compact, keep
from carom.gpu.lbvh import BOX_NUMBER, CHILD, LEAF, MAX_LBVH_DEPTH
from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, local_array
from carom.search.containment import (
    OUTSIDE,
    Term,
    count_along_ray,
    encloses,
    face_term,
    place_by,
    touch_or_crossing,
)
from carom.shapes.bodies import NOTHING, Bodies
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW
from carom.shapes.device.bodies import DeviceBody, device_body

_THREADS_TO_FILL = 1 << 16  # few body pairs share out their components among so many threads
_MOST_SHARES = 1024


def mark_contained(
    device: Device, a: Bodies, b: Bodies, body_pairs: DeviceArray, hits: DeviceArray
) -> DeviceArray:
    """Set `hits` where one body is inside the other, in the rows whose surfaces do not meet.

    For each new hit, returns (body pair, key), with a key below 0 that `held_point` reads.
    """
    shares = 2 * max(1, min(_THREADS_TO_FILL // max(len(body_pairs), 1), _MOST_SHARES))
    return compact(device, _mark, shares * len(body_pairs), 2, a, b, body_pairs, hits, shares)


@inline
def held_point(a: DeviceBody, b: DeviceBody, key: int) -> Point:
    inner = b if ~key & 1 else a
    return posed(inner.pose, point_at(inner.vertices, ~key >> 1))


@per_thread
def _mark(
    thread: int,
    kept: KeptRows,
    a: Bodies,
    b: Bodies,
    body_pairs: Int64Array,
    hits: Int32Array,
    shares: int,
) -> None:
    """Surfaces that do not meet leave each connected component wholly in or out."""
    share, number = divmod(thread, len(body_pairs))
    row, b_is_inner = body_pairs[number, ROW], share & 1
    first = device_body(a, body_pairs[number, INSTANCE_A])
    second = device_body(b, body_pairs[number, INSTANCE_B])
    outer, inner = (first, second) if b_is_inner else (second, first)
    if hits[row] or outer.inside == NOTHING or len(outer.faces) == 0:
        return
    for component in range(share >> 1, len(inner.components), shares >> 1):
        vertex = int64(inner.components[component])
        point = posed(inner.pose, point_at(inner.vertices, vertex))
        if _in_bounds(outer, point) and is_inside(outer, outer.pose, point):
            if atomic_add(hits, row, 1) == 0:
                keep(kept, (number, ~(vertex << 1 | b_is_inner)))
            return


@inline
def _in_bounds(body: DeviceBody, point: Point) -> bool:
    bounds = world_box(body.pose, 1.0 / body.scale, box_at(body.tree.boxes, 0))
    return boxes_meet(bounds, (point, point))


@inline
def is_inside(body: DeviceBody, pose: Pose, point: Point) -> bool:
    """Whether a solid that has faces, at any pose, holds a point that is not on them."""
    crossings, _ = count_along_ray(body, pose, point, ray_crossing, _sum_along_ray)
    return encloses(body, pose, point, crossings)


@inline
def locate(body: DeviceBody, point: Point) -> int:
    """Whether the point is OUTSIDE the body, ON_SURFACE or INSIDE."""
    if len(body.faces) == 0 or not _in_bounds(body, point):
        return OUTSIDE
    crossings, _ = count_along_ray(body, body.pose, point, touch_or_crossing, _sum_along_ray)
    return place_by(body, point, crossings)


@inline
def _sum_along_ray(
    body: DeviceBody, pose: Pose, point: Point, term: Term, tally: Int64Array | None
) -> tuple[int, int]:
    """The sum of `face_term` over the faces that the ray along +x may meet. No cost is counted."""
    (links, boxes), ray = body.tree, (point, (np.inf, point[1], point[2]))
    stack = local_array(MAX_LBVH_DEPTH, np.int32)
    stack[0], depth, total = 0, 1, 0
    while depth:
        depth -= 1
        slot = stack[depth]
        if boxes_meet(world_box(pose, 1.0 / body.scale, box_at(boxes, slot)), ray):
            child = links[slot, CHILD]
            if child == LEAF:
                total += face_term(body, pose, point, links[slot, BOX_NUMBER], term, tally)
            else:
                stack[depth], stack[depth + 1], depth = child, child + 1, depth + 2
    return total, 0
