"""Propose the vertex-face and edge-edge pairs of one or two meshes on a device.

A pair is known by its key, as in `element_keys`. Vertices with the same start, end and label are
welded, and the lowest number stands for all. So it does among edges whose ends are welded together.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from carom.backends.arguments import ElementQuery
from carom.backends.element_keys import element_key, key_elements
from carom.geometry.element_pairs import TWO_EDGES
from carom.geometry.vectors import greater, max_norm, point_at, subtract
from carom.gpu.atomics import atomic_min
from carom.gpu.boxes import EMPTY_BOX, grown, put_box, union
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.equal_rows import first_equal_rows, position_bits
from carom.gpu.gather import KeptRows, compact, keep
from carom.gpu.probe import build_index, overlaps_with, overlaps_within
from carom.results.element_pairs import EDGE_EDGE, FACE_VERTEX, VERTEX_FACE
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.search.elements.search import is_excluded

# Relative to a box's coordinates and the margin. It exceeds the error bound of a pair's test.
_PADDING = 2.0**-42


class DevicePart(NamedTuple):
    faces: Int64Array
    edges: Int64Array
    first_vertex: int


class DeviceElements(NamedTuple):
    """The vertices of `a`, followed by those of `b` unless it is `alone`."""

    start: Float64Array
    end: Float64Array
    groups: Int64Array  # a label for each vertex, or empty
    a: DevicePart
    b: DevicePart
    alone: bool


def gather_device_elements(device: Device, query: ElementQuery) -> DeviceElements:
    xp, meshes, labels, parts = device.xp, query.meshes, query.groups, []
    for mesh, first_vertex in zip(meshes, (0, len(meshes[0].start)), strict=False):
        connectivity = mesh.snapshot.connectivity
        parts.append(DevicePart(connectivity.wide_faces, connectivity.edges, first_vertex))
    _, _, start, end = meshes[0]
    if len(meshes) == 2:
        start, end = xp.vstack([start, meshes[1].start]), xp.vstack([end, meshes[1].end])
    return DeviceElements(start, end, xp.maximum(labels, -1), parts[0], parts[-1], len(meshes) == 1)


def near_pairs(device: Device, elements: DeviceElements, margin: float) -> Iterator[DeviceArray]:
    """Yield the keys of the pairs that count and may come within the margin, each once."""
    if not (len(elements.a.faces) and len(elements.b.faces)):
        return
    # The boxes are taken in a frame that moves along, so that common motion cancels.
    motion = elements.end - elements.start
    drift = device.xp.stack([motion[:, axis].mean() for axis in range(3)])
    parts = [elements.a] if elements.alone else [elements.a, elements.b]
    sides = [_Side(device, elements, part, drift, margin) for part in parts]
    a, b = sides[0], sides[-1]
    searches = [(VERTEX_FACE, a.vertices, b.faces), (EDGE_EDGE, a.edges, b.edges)]
    searches += [] if elements.alone else [(FACE_VERTEX, b.vertices, a.faces)]
    for kind, queries, indexed in searches:
        index = build_index(device, indexed.boxes)
        if queries is indexed:
            traversal = overlaps_within(device, index)
        else:
            traversal = overlaps_with(device, queries.boxes, index)
        for found in traversal:
            arguments = elements, kind, queries.numbers, indexed.numbers, found
            yield compact(device, _admit, len(found), 1, *arguments).reshape(-1)


class _Listed(NamedTuple):
    numbers: Int64Array  # within their own mesh
    boxes: Float64Array


class _Side:
    """The vertices, edges and faces of one mesh, without welded copies, and their swept boxes."""

    def __init__(
        self,
        device: Device,
        elements: DeviceElements,
        part: DevicePart,
        drift: DeviceArray,
        margin: float,
    ) -> None:
        xp, (faces, edges, first) = device.xp, part
        stop = elements.b.first_vertex if part is not elements.b else len(elements.start)
        start, end, labels = (array[first:stop] for array in elements[:3])
        traits = [position_bits(device, start), position_bits(device, end)]
        welded = first_equal_rows(device, xp.hstack(traits + [labels[:, None]][: len(labels)]))
        lowest = xp.full(len(welded), len(welded), np.int64)
        device.launch(_claim, faces.size, faces.reshape(-1), welded, lowest)
        vertices = xp.flatnonzero(lowest[welded] == xp.arange(len(welded)))
        tails, heads = welded[edges[:, 0]], welded[edges[:, 1]]
        keys = xp.minimum(tails, heads) << 32 | xp.maximum(tails, heads)
        is_first = first_equal_rows(device, keys[:, None]) == xp.arange(len(keys))
        own_edges = xp.flatnonzero(is_first & (tails != heads))

        def listed(numbers: DeviceArray, corners: DeviceArray) -> _Listed:
            boxes = xp.empty((len(numbers), 6), np.float64)
            device.launch(_sweep, len(boxes), start, end, drift, margin, corners, boxes)
            return _Listed(numbers, boxes)

        self.vertices = listed(vertices, vertices.reshape(len(vertices), 1))
        self.edges = listed(own_edges, edges[own_edges])
        self.faces = listed(xp.arange(len(faces), dtype=np.int64), faces)


@per_thread
def _claim(k: int, corners: Int64Array, welded: Int64Array, lowest: Int64Array) -> None:
    if corners[k] < lowest[welded[corners[k]]]:
        atomic_min(lowest, welded[corners[k]], corners[k])


@per_thread
def _sweep(
    k: int,
    start: Float64Array,
    end: Float64Array,
    drift: Float64Array,
    margin: float,
    corners: Int64Array,
    boxes: Float64Array,
) -> None:
    box, common = EMPTY_BOX, (drift[0], drift[1], drift[2])
    for corner in range(corners.shape[1]):
        before = point_at(start, corners[k, corner])
        after = subtract(point_at(end, corners[k, corner]), common)
        box = union(union(box, (before, before)), (after, after))
    size = greater(max_norm(box[0]), max_norm(box[1])) + max_norm(common) + margin
    put_box(boxes, k, grown(box, 0.5 * margin + _PADDING * size + 2.0**-1060))


@inline
def pair_of(elements: DeviceElements, key: int) -> Any:
    """The five numbers of a pair as a tuple, with the vertex first."""
    (kind, first, second), a, b = key_elements(key), elements.a, elements.b
    if kind == EDGE_EDGE:
        p, q, shift = a.edges[first], b.edges[second], b.first_vertex
        return p[0], p[1], q[0] + shift, q[1] + shift, int64(TWO_EDGES)
    vertex, face = (first, second) if kind == VERTEX_FACE else (second + b.first_vertex, first)
    faces, _, shift = b if kind == VERTEX_FACE else a
    return vertex, faces[face, 0] + shift, faces[face, 1] + shift, faces[face, 2] + shift, face


@per_thread
def _admit(
    k: int,
    kept: KeptRows,
    elements: DeviceElements,
    kind: int,
    queries: Int64Array,
    indexed: Int64Array,
    found: Int64Array,
) -> None:
    first, second = queries[found[k, 0]], indexed[found[k, 1]]
    if kind == FACE_VERTEX or (kind == EDGE_EDGE and elements.alone and second < first):
        first, second = second, first
    key = element_key(kind, first, second)
    if not is_excluded(elements.start, elements.groups, elements.alone, pair_of(elements, key)):
        keep(kept, (key,))
