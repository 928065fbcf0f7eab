"""Discard the element pairs that one fixed plane separates for the whole time, in SIMD lanes."""

from carom.geometry.element_pairs import PAIR_FACE, PAIR_NUMBERS, TWO_EDGES, Four, four_scaled
from carom.geometry.vectors import Vector, add, cross, dot, scaled, subtract, sum_norm
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.primitives import float32, lowest_bit
from carom.runtime.simd.lanes import (
    WIDTH,
    Flags,
    Lanes,
    bits,
    gather,
    gather_points,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    to_float32,
    to_float64,
    where,
)

# The error bound, relative to the size of a pair and to the margin. With u = 2^-24, a corner is off
# by 6u of the size, its height adds 6u, and the length of the direction and the product with the
# margin 6u of that.
_ERROR = float32(2.0**-19)
_LEAST_SIZE = float32(2.0**-100)  # so that underflow, 2^-126 at worst, is below that error
_TINY = float32(2.0**-100)  # keeps underflow from shortening a direction

Offsets = tuple[Vector, Vector, Vector]


@inline
def _offsets(vertices: Float64Array, pairs: Int32Array, first: int) -> Offsets:
    """The last three points of eight pairs, relative to the first point of each."""
    row, origin = pairs.shape[1], gather_points(vertices, 3, pairs, first)
    return (
        subtract(gather_points(vertices, 3, pairs, first + row), origin),
        subtract(gather_points(vertices, 3, pairs, first + 2 * row), origin),
        subtract(gather_points(vertices, 3, pairs, first + 3 * row), origin),
    )


@inline
def _scaled_to_float32(offset: Vector, scale: float) -> Vector:
    return (
        to_float32(offset[0] * scale),
        to_float32(offset[1] * scale),
        to_float32(offset[2] * scale),
    )


@inline
def _pick(flags: Flags, a: Vector, b: Vector) -> Vector:
    return where(flags, a[0], b[0]), where(flags, a[1], b[1]), where(flags, a[2], b[2])


@inline
def _polygons(offsets: Offsets, edges: Flags, scale: float) -> tuple[Four, Lanes]:
    """`gap_polygon` in SIMD lanes, and a size that no offset is longer than."""
    b, c, d = (
        _scaled_to_float32(offsets[0], scale),
        _scaled_to_float32(offsets[1], scale),
        _scaled_to_float32(offsets[2], scale),
    )
    corners = c, d, _pick(edges, subtract(d, b), b), _pick(edges, subtract(c, b), b)
    return corners, maximum(maximum(sum_norm(b), sum_norm(c)), sum_norm(d))


@inline
def _on_side(start: Vector, end: Vector) -> Vector:
    """The point of a segment that is closest to the origin."""
    side = subtract(start, end)
    share = minimum(maximum(dot(start, side) / dot(side, side), 0.0), 1.0)
    return subtract(start, scaled(side, share))


@inline
def _nearer(a: Vector, b: Vector) -> Vector:
    return _pick(dot(a, a) < dot(b, b), a, b)


@inline
def _lowest(direction: Vector, corners: Four) -> Lanes:
    a, b, c, d = corners
    first = minimum(dot(direction, a), dot(direction, b))
    return minimum(first, minimum(dot(direction, c), dot(direction, d)))


@inline
def _clear_along(direction: Vector, before: Four, after: Four, margin: Lanes) -> Flags:
    height = minimum(_lowest(direction, before), _lowest(direction, after))
    return height > margin * sqrt(dot(direction, direction) + _TINY)


@inline
def _surely_clear(before: Four, after: Four, margin: Lanes) -> Flags:
    """Whether a polygon stays beyond the margin, along the way to its outline or to its plane."""
    a, b, c, d = before
    half = _nearer(_on_side(a, b), _on_side(b, c))
    outline = _nearer(half, _nearer(_on_side(c, d), _on_side(d, a)))
    clear = _clear_along(outline, before, after, margin)
    if not bits(~clear):
        return clear
    normal = cross(subtract(b, a), subtract(d, a))
    normal = _pick(dot(normal, a) < 0.0, scaled(normal, -1.0), normal)
    return clear | _clear_along(normal, before, after, margin)


@inline
def _clear_at_unit_size(before: Four, after: Four, size: Lanes, margin: Lanes) -> Flags:
    unit = 1.0 / maximum(size, _LEAST_SIZE)
    return _surely_clear(
        four_scaled(before, unit), four_scaled(after, unit), margin * unit + _ERROR
    )


@inline
def _part_way(before: Vector, after: Vector, time: float) -> Vector:
    return add(before, scaled(subtract(after, before), time))


@kernel
def filter_by_planes(
    start: Float64Array,
    end: Float64Array,
    radii: Float64Array,
    scale: float,
    margin: float,
    horizon: float,
    pairs: Int32Array,
    count: int,
    kept: Int32Array,
) -> int:
    """Copy to rows of `kept` those of `count` columns of `pairs` that may come within the margin.

    `scale` brings the coordinates, the radii and the margin below 1. Columns up to a multiple of 8
    are read.
    """
    total = 0
    for first in range(0, count, WIDTH):
        margins = to_float64(splat(0.0)) + margin
        if len(radii):
            margins += gather(radii, load(pairs, first), 1, 0)
            margins += gather(radii, load(pairs, 2 * pairs.shape[1] + first), 1, 0)
        scaled_margin = to_float32(margins * scale) * (float32(1.0) + _ERROR)
        edges = load(pairs, PAIR_FACE * pairs.shape[1] + first) == TWO_EDGES
        p, q, r = _offsets(start, pairs, first)
        before, size = _polygons((p, q, r), edges, scale)
        if horizon > 0.0:
            x, y, z = _offsets(end, pairs, first)
            later = _part_way(p, x, horizon), _part_way(q, y, horizon), _part_way(r, z, horizon)
            after, later_size = _polygons(later, edges, scale)
            clear = _clear_at_unit_size(before, after, maximum(size, later_size), scaled_margin)
        else:  # compiled by itself, this does half the work
            clear = _clear_at_unit_size(before, before, size, scaled_margin)
        near = bits(~clear) & (1 << min(count - first, WIDTH)) - 1
        while near:
            lane, near = lowest_bit(near), near & (near - 1)
            for k in range(PAIR_NUMBERS):
                kept[total, k] = pairs[k, first + lane]
            total += 1
    return total
