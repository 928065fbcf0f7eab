"""Pairs of faces that share a vertex. Most fans are cleared whole, with no pair tested.

The fan of a vertex, its hub, is the faces round it, which are its blades. A closed fan whose faces
all turn one way in some view, and go round once, covers each point of that view at most once. So
none of its faces cross.
"""

import numpy as np

from carom.broad.auto import AutoFinder
from carom.broad.collector import BATCH, Collector
from carom.geometry.vectors import Point, add, cross, dot, point_at, scaled, subtract, sum_norm
from carom.runtime.arrays import BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.pairs import PairCounter, key_rows, pair_key
from carom.runtime.primitives import with_row_shape
from carom.runtime.threads import checkpoint, spans
from carom.search.self_search import SelfSearch, Surface, crosses
from carom.shapes.topology.fans import AFTER, BEFORE, FACE, Fans

_LARGEST_SMALL_FAN = 64  # a larger one that is not cleared gets a broad phase of its own
_VERTICES_PER_SPAN = 1 << 12
# A blade must turn by this much of its sides' product. Rounding moves a side by 2^-50 of its
# length, both in the turn and in which side of a line it is seen on, and so reverses no blade.
_LEAST_TURN = 2.0**-44
_UNDERFLOW_ERROR = 2.0**-900


def search_fans(search: SelfSearch, workers: int | None) -> None:
    snapshot = search.snapshot
    fans, large = snapshot.connectivity.fans, np.zeros(len(snapshot.vertices), np.bool_)

    def step(start: int, stop: int, keys: Int64Array) -> tuple[int, int]:
        reached, count, tests = _search(
            search.surface, fans, snapshot.tree.scale, large, start, stop, keys
        )
        search.count_tests(reached - start, tests)
        return reached, count

    search.found.drain(step, spans(len(large), _VERTICES_PER_SPAN), _LARGEST_SMALL_FAN**2, workers)
    for hub in large.nonzero()[0].tolist():
        _search_large_fan(
            search, fans.blades[fans.starts[hub] : fans.starts[hub + 1]], hub, workers
        )


def _search_large_fan(
    search: SelfSearch, blades: IndexArray, hub: int, workers: int | None
) -> None:
    """Search a fan with a broad phase over the directions of its blades.

    Copies of a face cross the same other faces and never each other, so one stands for them all.
    """
    vertices = search.surface.vertices
    # A corner that an update has moved onto the hub has no direction, and its faces no area.
    blades = blades[(vertices[blades[:, AFTER:]] != vertices[hub]).any(axis=2).all(axis=1)]
    corners = np.sort(blades[:, AFTER:]).astype(np.int64)
    places = corners[:, 0] << 32 | corners[:, 1]
    order = places.argsort(kind="stable")
    blades, firsts = blades[order], np.flatnonzero(np.diff(places[order], prepend=-1))
    copies, distinct = np.diff(firsts, append=len(blades)), blades[firsts]
    faces, tested = blades[:, FACE].astype(np.int64), search.candidates()
    ungrouped = search.surface._replace(groups=search.surface.groups[:0])

    def confirm(keys: Int64Array) -> int:
        search.count_tests(0, len(keys))
        i, j = np.divmod(keys[: _keep_crossing_blades(ungrouped, distinct, hub, keys)], 1 << 32)
        counts = copies[i] * copies[j]
        ends = counts.cumsum()
        for start, stop in spans(int(counts.sum()), BATCH):
            checkpoint()
            pair = ends.searchsorted(np.arange(start, stop), side="right")
            of_i, of_j = np.divmod(ends[pair] - 1 - np.arange(start, stop), copies[j[pair]])
            a, b = faces[firsts[i[pair]] + of_i], faces[firsts[j[pair]] + of_j]
            tested.keep(np.minimum(a, b) << 32 | np.maximum(a, b))
        return 0

    if len(distinct) > 1:
        boxes = _direction_boxes(vertices, distinct, hub)
        AutoFinder(boxes).within(Collector(confirm, PairCounter(0)), workers)


def _direction_boxes(vertices: Float64Array, blades: IndexArray, hub: int) -> Float64Array:
    """Boxes round the blades' arcs on the hub's unit sphere. Blades cross where arcs meet."""
    sides = vertices[blades[:, AFTER:]] - vertices[hub]
    sides /= np.abs(sides).max(axis=2, keepdims=True)
    sides /= np.linalg.norm(sides, axis=2, keepdims=True)
    # An arc rises above its chord by at most a quarter of the chord's square.
    rise = np.square(sides[:, 0] - sides[:, 1]).sum(axis=1, keepdims=True) / 4 + 2.0**-46
    return np.hstack([sides.min(axis=1) - rise, sides.max(axis=1) + rise])


@inline
def _is_owner(blades: IndexArray, hub: int, i: int, j: int) -> bool:
    """Whether this fan tests two blades. Faces with a common edge are left to its lower end."""
    for column in (AFTER, BEFORE):
        corner = blades[i, column]
        if corner < hub and (corner == blades[j, AFTER] or corner == blades[j, BEFORE]):
            return False
    return True


@kernel
def _keep_crossing_blades(surface: Surface, blades: IndexArray, hub: int, keys: Int64Array) -> int:
    kept = 0
    for key in keys:
        i, j = key_rows(key)
        if _is_owner(blades, hub, i, j) and crosses(surface, blades[i, FACE], blades[j, FACE]):
            keys[kept], kept = key, kept + 1
    return kept


@inline
def _sides(
    vertices: Float64Array, blades: IndexArray, k: int, hub: Point, scale: float
) -> tuple[Point, Point]:
    after, before = point_at(vertices, blades[k, AFTER]), point_at(vertices, blades[k, BEFORE])
    return scaled(subtract(after, hub), scale), scaled(subtract(before, hub), scale)


@inline
def _lies_flat(
    vertices: Float64Array, blades: IndexArray, hub: Point, scale: float, evenly: bool
) -> bool:
    """Whether a closed fan goes round once, always turning one way, seen along its mean normal.

    The mean is weighted by area, or `evenly`.
    """
    view = 0.0, 0.0, 0.0
    for k in range(len(blades)):
        normal = cross(*_sides(vertices, blades, k, hub, scale))
        view = add(view, scaled(normal, 1.0 / sum_norm(normal)) if evenly else normal)
    across = (view[1], -view[0], 0.0) if abs(view[0]) > abs(view[2]) else (0.0, view[2], -view[1])
    least, one_way, laps = _LEAST_TURN * sum_norm(view), True, 0
    for k in range(len(blades)):
        after, before = _sides(vertices, blades, k, hub, scale)
        turn = dot(view, cross(after, before))
        one_way &= turn > least * sum_norm(after) * sum_norm(before) + _UNDERFLOW_ERROR
        laps += (dot(across, after) < 0.0) & (dot(across, before) >= 0.0)
    return one_way and laps == 1


@kernel
def _search(
    surface: Surface,
    fans: Fans,
    scale: float,
    large: BoolArray,
    start: int,
    stop: int,
    keys: Int64Array,
) -> tuple[int, int, int]:
    """Search a range of fans. Returns the vertex reached, and the pairs written and tested."""
    count = tests = 0
    all_blades = with_row_shape(fans.blades, (3,))
    for hub in range(start, stop):
        if count > BATCH or tests > 16 * BATCH or (count and surface.first):
            return hub, count, tests
        blades = all_blades[fans.starts[hub] : fans.starts[hub + 1]]
        center = point_at(surface.vertices, hub)
        if fans.closed[hub] and (
            _lies_flat(surface.vertices, blades, center, scale, False)
            or _lies_flat(surface.vertices, blades, center, scale, True)
        ):
            continue
        if len(blades) > _LARGEST_SMALL_FAN:
            large[hub] = True
            continue
        for j in range(len(blades)):
            for i in range(j):
                if _is_owner(blades, hub, i, j):
                    tests += 1
                    keys[count] = pair_key(blades[i, FACE], blades[j, FACE])
                    count += crosses(surface, blades[i, FACE], blades[j, FACE])
    return stop, count, tests
