"""Close the rims of an open mesh: weld its cracks, and fill what is left with triangles.

`corners` is always (m, 3) int64: the welded vertices of each face. A rim is the (k, 2) directed
edges along which faces have no neighbour. Every vertex has as many of those in as out.
"""

import heapq
import math
from collections import Counter, defaultdict

import numpy as np

from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.shapes.topology.components import component_labels
from carom.shapes.topology.welding import find_boundary
from carom.shapes.union.box_search import box_overlaps, padded_boxes

_SHARE_OF_EDGE = 0.25  # the widest crack next to an edge, so that welding never collapses it


def rim_of(corners: Int64Array, vertex_count: int) -> Int64Array:
    return find_boundary(
        corners.astype(np.uint32), np.arange(vertex_count, dtype=np.uint32)
    ).astype(np.int64)


def weld_cracks(vertices: Float64Array, rim: Int64Array, width: float) -> Int64Array:
    """Per vertex, the one that replaces it when separate loops of the rim are welded where near."""
    widths = np.full(len(vertices), width)
    lengths = np.linalg.norm(vertices[rim[:, 1]] - vertices[rim[:, 0]], axis=1)
    np.minimum.at(widths, rim.ravel(), _SHARE_OF_EDGE * lengths.repeat(2))
    loops, used = component_labels(len(vertices), *rim.T), np.unique(rim)
    points, halves = vertices[used], widths[used, None] / 2

    def across_a_crack(i: Int64Array, j: Int64Array) -> BoolArray:
        gaps = np.linalg.norm(points[i] - points[j], axis=1)
        return (loops[used[i]] < loops[used[j]]) & (gaps <= widths[used[[i, j]]].min(axis=0))

    boxes = np.hstack([points - halves, points + halves])
    first, second = box_overlaps(boxes, boxes, across_a_crack)
    clusters = component_labels(len(vertices), used[first], used[second])
    return _firsts(clusters)[clusters]


def crack_bridges(vertices: Float64Array, rim: Int64Array, width: float) -> Int64Array:
    """A thin face between each two loops that run side by side but share no vertex."""
    loops, (starts, ends) = component_labels(len(vertices), *rim.T)[rim[:, 0]], vertices[rim.T]
    boxes = np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])
    tips, edges = box_overlaps(
        np.hstack([starts, starts]), padded_boxes(boxes, width), lambda i, j: loops[i] != loops[j]
    )
    along, offsets = ends[edges] - starts[edges], starts[tips] - starts[edges]
    squares = (along * along).sum(axis=1)
    shares = ((along * offsets).sum(axis=1) / squares).clip(0, 1)
    gaps = np.linalg.norm(offsets - shares[:, None] * along, axis=1)
    near = np.flatnonzero(gaps <= np.minimum(width, _SHARE_OF_EDGE * np.sqrt(squares)))
    near = near[np.argsort(gaps[near], kind="stable")]
    linked = np.sort([loops[tips[near]], loops[edges[near]]], axis=0)
    near = near[_firsts(linked[0] << 32 | linked[1])]
    near = near[_firsts(edges[near])]
    return np.column_stack([rim[edges[near], ::-1], rim[tips[near], 0]])


def fill_bands(vertices: Float64Array, rim: Int64Array) -> Int64Array:
    """Faces between each two loops that bound a missing band, such as the chamfer of a bore.

    They run opposite ways round nearly the same centre, so the band is far smaller than two lids.
    """
    loops = np.unique(component_labels(len(vertices), *rim.T)[rim[:, 0]], return_inverse=True)[1]
    starts, ends = vertices[rim.T]
    middles, lengths = (starts + ends) / 2, np.linalg.norm(ends - starts, axis=1)
    perimeters = np.bincount(loops, lengths)
    centers = sums_by(loops, middles * lengths[:, None]) / perimeters[:, None]
    vectors = sums_by(loops, np.cross(starts - centers[loops], ends - centers[loops])) / 2
    areas = np.linalg.norm(vectors, axis=1)
    simple = np.bincount(loops, np.bincount(rim[:, 0])[rim[:, 0]] > 1) == 0
    widths = (areas / perimeters)[:, None]  # half the radius of a circle

    def bound_a_band(i: Int64Array, j: Int64Array) -> BoolArray:
        cancel = 2 * np.linalg.norm(vectors[i] + vectors[j], axis=1) < np.maximum(
            areas[i], areas[j]
        )
        return (i < j) & cancel & simple[i] & simple[j]

    boxes = np.hstack([centers - widths / 2, centers + widths / 2])
    first, second = box_overlaps(boxes, boxes, bound_a_band)
    anchors, taken, faces = rim[_firsts(loops), 0].tolist(), set[int](), []
    following = dict(rim[np.isin(loops, [first, second])].tolist())
    order = np.argsort(np.linalg.norm(centers[first] - centers[second], axis=1), kind="stable")
    for pair in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            faces += _zip_loops(vertices, *(_loop_from(anchors[k], following) for k in pair))
    return np.array(faces, np.int64).reshape(-1, 3)


def _loop_from(vertex: int, following: dict[int, int]) -> list[int]:
    loop = [vertex]
    while following[loop[-1]] != vertex:
        loop.append(following[loop[-1]])
    return loop


def _zip_loops(vertices: Float64Array, a: list[int], b: list[int]) -> list[tuple[int, int, int]]:
    """A strip of faces forward along one loop and back along the other, by the shorter diagonal."""
    start = int(np.linalg.norm(vertices[b] - vertices[a[0]], axis=1).argmin())
    a, b = [*a, a[0]], (b[start:] + b[: start + 1])[::-1]
    p, q = vertices[a].tolist(), vertices[b].tolist()
    i, j, faces = 0, 0, []
    while i + 1 < len(a) or j + 1 < len(b):
        along_a = math.dist(p[i + 1], q[j]) if i + 1 < len(a) else math.inf
        along_b = math.dist(p[i], q[j + 1]) if j + 1 < len(b) else math.inf
        faces.append((a[i + 1], a[i], b[j]) if along_a <= along_b else (b[j], b[j + 1], a[i]))
        i, j = (i + 1, j) if along_a <= along_b else (i, j + 1)
    return faces


def sums_by(groups: Int64Array, vectors: Float64Array) -> Float64Array:
    """Per group, the sum of its rows of (n, 3) vectors."""
    return np.column_stack([np.bincount(groups, column) for column in vectors.T])


def _firsts(values: Int64Array) -> Int64Array:
    """Where each distinct value first occurs, in the order of the values."""
    return np.unique(values, return_index=True)[1]


def fill_rim(vertices: Float64Array, rim: Int64Array) -> Int64Array:
    """Faces that close the rim, found by cutting off its ear of least area again and again.

    An ear is an edge into a vertex and an edge out of it. Small ears come first, so a T-junction or
    a slit is zipped up along its length, even where several of them meet.
    """
    points = dict(zip(rim[:, 0].tolist(), vertices[rim[:, 0]].tolist(), strict=True))
    after: defaultdict[int, Counter[int]] = defaultdict(Counter)
    before: defaultdict[int, Counter[int]] = defaultdict(Counter)
    ears: list[tuple[float, int, int, int]] = []

    def change(a: int, b: int, step: int) -> None:
        after[a][b] = before[b][a] = after[a][b] + step
        if not after[a][b]:
            del after[a][b], before[b][a]

    def add_edge(a: int, b: int) -> None:
        if a in after[b]:
            change(b, a, -1)
            return
        change(a, b, 1)
        for ear in [*((x, a, b) for x in before[a]), *((a, b, x) for x in after[b])]:
            heapq.heappush(ears, (_doubled_area(*(points[x] for x in ear)), *ear))

    for a, b in rim.tolist():
        add_edge(a, b)
    faces = []
    while ears:
        _, a, b, c = heapq.heappop(ears)
        while b in after[a] and c in after[b]:
            change(a, b, -1)
            change(b, c, -1)
            add_edge(a, c)
            faces.append((c, b, a))
    return np.array(faces, np.int64).reshape(-1, 3)


def _doubled_area(a: list[float], b: list[float], c: list[float]) -> float:
    ux, uy, uz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    vx, vy, vz = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    return math.hypot(uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx)
