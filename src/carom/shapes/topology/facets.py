"""Join the coplanar triangles of a hull, and write the table of `geometry.manifold.facet_table`.

A facet grows from its largest triangle, across edges, for as long as it stays near that triangle's
plane. So slivers join their neighbours, and a gentle curve does not become one facet.
"""

import math

import numpy as np

from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support_table import CENTER, GROUP_NUMBERS, STARTS
from carom.geometry.manifold.facet_table import (
    CORNER_COUNT,
    FACET_HEADER,
    LEVEL,
    MOST_CORNERS,
)
from carom.geometry.vectors import (
    ZERO,
    Point,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    norm,
    point_at,
    put,
    subtract,
    triangle_at,
)
from carom.runtime.arrays import Float64Array, IndexArray, Int64Array, aligned_empty
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import int64, local_array
from carom.runtime.simd.lanes import WIDTH
from carom.shapes.snapshot import scale_for

# A face that was saved as float32 is warped by a few 2^-24 of its coordinates, and is still one
# face. Far from the origin that is held to a share of the hull's size.
_WARP_OF_COORDINATES, _MOST_WARP = 2.0**-21, 2.0**-14
_FLAT = 2.0**-40  # of the hull's size: no more than float64 leaves
_MOST_STEPS = 2 * MOST_CORNERS  # so that rounding cannot add and drop a corner for ever
_NONE = -1


def with_facets(
    table: Float64Array, vertices: Float64Array, faces: IndexArray, listed: Int64Array
) -> Float64Array:
    """A hull's support table with its facets after it. `listed` is the vertex in each lane."""
    offsets, corners = vertices - table[CENTER : CENTER + 3], faces.astype(np.int64)
    scale = scale_for(np.abs(offsets).max())
    points, warp = offsets * scale, _WARP_OF_COORDINATES * np.abs(vertices).max() * scale
    areas = np.empty(len(faces))
    _measure(points, corners, areas)
    by_area = (-areas).argsort(kind="stable")
    places, queue = np.full((2, len(faces)), _NONE)
    facets = np.empty(len(faces) * (FACET_HEADER + 3))
    groups, lanes = np.divmod(np.arange(len(listed)), WIDTH)
    in_table = np.full(len(vertices), _NONE)
    in_table[listed] = table[STARTS] + GROUP_NUMBERS * groups + lanes
    mesh = points, corners, _neighbours(corners), by_area, in_table
    used = _write_facets(*mesh, min(warp, _MOST_WARP), 1 / scale, places, queue, facets)

    around = np.unique(corners << 32 | places[:, None])
    counts = np.bincount(around >> 32, minlength=len(vertices))
    firsts, first_facet = counts.cumsum() - counts, len(table) + len(listed)
    rings, heads = np.empty(len(around) + len(counts)), firsts + np.arange(len(counts))
    rings[heads] = counts
    rings[np.arange(1, len(around) + 1) + (around >> 32)] = (around & 0xFFFFFFFF) + first_facet
    ring_places = first_facet + used + heads
    numbers = aligned_empty((first_facet + used + len(rings),), np.float64)
    return np.concatenate([table, ring_places[listed], facets[:used], rings], out=numbers)


def _neighbours(corners: Int64Array) -> Int64Array:
    """(m, 3): the face across each edge, or the face itself on the rim of a flat hull."""
    starts, ends = corners.ravel(), corners[:, [1, 2, 0]].ravel()
    keys, twins = starts << 32 | ends, ends << 32 | starts
    order = keys.argsort()
    found = order[keys.searchsorted(twins, sorter=order) % len(keys)]
    return np.where(keys[found] == twins, found, np.arange(len(keys))).reshape(-1, 3) // 3


@inline
def _winding(points: Float64Array, corners: Int64Array, face: int) -> Point:
    a, b, c = triangle_at(points, corners, face)
    return cross(subtract(b, a), subtract(c, a))


@kernel
def _measure(points: Float64Array, corners: Int64Array, areas: Float64Array) -> None:
    for face in range(len(corners)):
        areas[face] = norm(_winding(points, corners, face))


@inline
def _furthest(
    points: Float64Array, corners: Int64Array, members: Int64Array, direction: Point
) -> tuple[int, float]:
    chosen, best = int64(0), -math.inf
    for face in members:
        for vertex in corners[face]:
            height = dot(direction, point_at(points, vertex))
            chosen, best = vertex if height > best else chosen, greater(height, best)
    return chosen, best


@inline
def _outline(
    points: Float64Array, corners: Int64Array, members: Int64Array, normal: Point, ring: Int64Array
) -> int:
    """Widen the first member's corners to a convex polygon, by the largest step each time.

    A corner that ends up within a straight side is dropped.
    """
    count = int64(3)
    for k in range(3):
        ring[k] = corners[members[0], k]
    for _ in range(_MOST_STEPS if len(members) > 1 else 0):
        best, after, chosen = 0.0, int64(_NONE), int64(0)
        for k in range(count):
            start = point_at(points, ring[k])
            outward = cross(subtract(point_at(points, ring[(k + 1) % count]), start), normal)
            vertex, height = _furthest(points, corners, members, outward)
            area = height - dot(outward, start)
            if area > greater(best, _FLAT * max_norm(outward)):
                best, after, chosen = area, k, vertex
        if after == _NONE or count == MOST_CORNERS:
            break
        for k in range(count, after + 1, -1):
            ring[k] = ring[k - 1]
        ring[after + 1] = chosen
        count = _drop_hollows(points, normal, ring, count + 1)
    return count


@inline
def _drop_hollows(points: Float64Array, normal: Point, ring: Int64Array, count: int) -> int:
    k = int64(0)
    while k < count and count > 3:
        before = point_at(points, ring[(k + count - 1) % count])
        outward = cross(subtract(point_at(points, ring[(k + 1) % count]), before), normal)
        bulge = dot(outward, subtract(point_at(points, ring[k]), before))
        if bulge > 0.25 * _FLAT * max_norm(outward):
            k += 1
            continue
        for later in range(k + 1, count):
            ring[later - 1] = ring[later]
        k, count = int64(0), count - 1
    return count


@kernel
def _write_facets(
    points: Float64Array,
    corners: Int64Array,
    neighbours: Int64Array,
    by_area: Int64Array,
    in_table: Int64Array,
    warp: float,
    unit: float,
    places: Int64Array,
    queue: Int64Array,
    facets: Float64Array,
) -> int:
    """Set the place of each face's facet, and return how many numbers the facets take.

    A vertex that is not `in_table` is no corner but for rounding, and is left out.
    """
    ring, used = local_array(MOST_CORNERS, np.int64), int64(0)
    for seed in by_area:
        if places[seed] != _NONE:
            continue
        normal = unit_or(_winding(points, corners, seed), ZERO)
        level = dot(normal, point_at(points, corners[seed, 0]))
        queue[0], places[seed], done, size, lowest, bent = seed, used, 0, 1, 0.0, 0.0
        while done < size:
            for face in neighbours[queue[done]]:
                a, b, c = triangle_at(points, corners, face)
                off = dot(normal, a) - level, dot(normal, b) - level, dot(normal, c) - level
                agrees = dot(normal, _winding(points, corners, face)) >= 0.0
                if places[face] == _NONE and agrees and max_norm(off) <= warp:
                    queue[size], places[face], size = face, used, size + 1
                    lowest = lesser(lesser(lowest, off[0]), lesser(off[1], off[2]))
                    bent = greater(bent, max_norm(off))
            done += 1
        count, facet = _outline(points, corners, queue[:size], normal, ring), facets[used:]
        put(facet, normal)
        facet[LEVEL], corners_written = (level + lowest) * unit, int64(0)
        for vertex in ring[:count]:
            facet[FACET_HEADER + corners_written] = in_table[vertex]
            corners_written += in_table[vertex] != _NONE
        facet[CORNER_COUNT] = -corners_written if bent > _FLAT else corners_written
        used += FACET_HEADER + corners_written
    return used
