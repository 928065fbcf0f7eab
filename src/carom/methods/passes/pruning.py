"""Prune the potentially colliding set by drawing one body of each pair and testing the other."""

from typing import NamedTuple

import numpy as np

from carom.geometry.vectors import triangle_bounds
from carom.gpu.atomics import atomic_max
from carom.gpu.boxes import EMPTY_BOX, Aabb, box_at, boxes_meet, put_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.methods.passes.fragments import MASK, Fragments, overlap_of, patch_of, run_boxes
from carom.methods.passes.patches import PlacedMeshes, posed_face
from carom.methods.passes.raster import (
    BLANK,
    box_footprint,
    draw,
    is_clear,
    swept_footprint,
    view_of,
)
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import count_bits, lowest_bit
from carom.runtime.threads import checkpoint

# The stages, by what leaves the set when it is clear. The first two draw the boxes of patches.
BODY_STAGE, PATCH_STAGE, FACE_STAGE = range(3)


class Colliding(NamedTuple):
    """The potentially colliding set. Body 2k and body 2k + 1 are those of its pair k."""

    body_pairs: Int64Array  # of each pair
    fragments: Fragments
    bodies: Int64Array  # of each fragment, in order


class _Pass(NamedTuple):
    stage: int
    axis: int
    drawn: int  # which body of each pair
    side: int
    bounds: Float64Array  # of each body
    alive: Int32Array  # of each pair
    images: Int32Array  # a row for each pair


def body_starts(device: Device, colliding: Colliding) -> DeviceArray:
    numbers = device.xp.arange(2 * len(colliding.body_pairs) + 1, dtype=np.int64)
    return device.xp.searchsorted(colliding.bodies, numbers).astype(np.int64)


def prune(
    device: Device, placed: PlacedMeshes, colliding: Colliding, stage: int, side: int
) -> tuple[Colliding, int]:
    """What is left after both orders along each axis, and how many shapes were tested."""
    xp, (body_pairs, fragments, bodies) = device.xp, colliding
    bounds = run_boxes(device, fragments.boxes, body_starts(device, colliding))
    images = xp.empty((len(body_pairs), 2 * side * side), np.int32)
    alive, tests = xp.ones(len(body_pairs), np.int32), xp.zeros(len(bodies), np.int64)
    for axis, drawn in np.ndindex(3, 2):
        checkpoint()
        images.fill(BLANK)
        current = _Pass(stage, axis, drawn, side, bounds, alive, images)
        alive = xp.zeros(len(body_pairs), np.int32)
        device.launch(_draw, len(bodies), placed, fragments, bodies, current)
        device.launch(_test, len(bodies), placed, fragments, bodies, current, alive, tests)
    left = xp.flatnonzero((fragments.rows[:, MASK] != 0) & (alive[bodies >> 1] != 0))
    bodies = 2 * (xp.cumsum(alive) - 1)[bodies[left] >> 1] + (bodies[left] & 1)
    pruned = Colliding(body_pairs[alive != 0], take_fragments(device, fragments, left), bodies)
    return pruned, int(device.to_host(tests.sum()))


def take_fragments(device: Device, fragments: Fragments, which: DeviceArray) -> Fragments:
    return Fragments(*(device.xp.take(array, which, axis=0) for array in fragments))


def count_faces(device: Device, fragments: Fragments) -> int:
    counts = device.xp.empty(len(fragments.rows), np.int64)
    device.launch(_count_faces, len(counts), fragments.rows, counts)
    return int(device.to_host(counts.sum()))


@inline
def _window(current: _Pass, pair: int) -> Aabb:
    """The overlap of a pair's two boxes, where alone they can meet. Empty for a pruned pair."""
    window = overlap_of(box_at(current.bounds, 2 * pair), box_at(current.bounds, 2 * pair + 1))
    return window if current.alive[pair] and boxes_meet(window, window) else EMPTY_BOX


@per_thread
def _draw(
    k: int, placed: PlacedMeshes, fragments: Fragments, bodies: Int64Array, current: _Pass
) -> None:
    pair, box, mask = bodies[k] >> 1, box_at(fragments.boxes, k), fragments.rows[k, MASK]
    window, image = _window(current, pair), current.images[pair]
    if bodies[k] & 1 != current.drawn or not mask or not boxes_meet(box, window):
        return
    view, patch = view_of(window, current.axis, current.side), patch_of(placed, fragments, k)
    if current.stage != FACE_STAGE:
        draw(box_footprint(view, box), image, view.side, True)
        return
    while mask:
        face, mask = posed_face(patch, lowest_bit(mask)), mask & (mask - 1)
        if boxes_meet(triangle_bounds(face), window):
            draw(swept_footprint(view, face, face, 0.0), image, view.side, True)


@per_thread
def _test(
    k: int,
    placed: PlacedMeshes,
    fragments: Fragments,
    bodies: Int64Array,
    current: _Pass,
    alive: Int32Array,
    tests: Int64Array,
) -> None:
    """Test one fragment. A pair stays alive if anything of its tested body is not clear."""
    pair, box, mask = bodies[k] >> 1, box_at(fragments.boxes, k), fragments.rows[k, MASK]
    if bodies[k] & 1 == current.drawn or not mask:
        return
    window, image, left = _window(current, pair), current.images[pair], 0
    if boxes_meet(box, window):
        view, patch = view_of(window, current.axis, current.side), patch_of(placed, fragments, k)
        tests[k] += count_bits(mask) if current.stage == FACE_STAGE else 1
        if current.stage == FACE_STAGE:
            box = EMPTY_BOX
            while mask:
                place, mask = lowest_bit(mask), mask & (mask - 1)
                face = posed_face(patch, place)
                if not boxes_meet(triangle_bounds(face), window):
                    continue
                if not is_clear(swept_footprint(view, face, face, 0.0), image, view.side):
                    left, box = left | 1 << place, union(box, triangle_bounds(face))
            put_box(fragments.boxes, k, box)
        elif not is_clear(box_footprint(view, box), image, view.side):
            left = mask
    if left:
        atomic_max(alive, pair, 1)
    if current.stage != BODY_STAGE:
        fragments.rows[k, MASK] = left


@per_thread
def _count_faces(k: int, rows: Int64Array, counts: Int64Array) -> None:
    counts[k] = count_bits(rows[k, MASK])
