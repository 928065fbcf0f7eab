"""A conservative rasteriser, whose pixels hold intervals of depth.

A shape covers every pixel that it touches, with an interval that holds all its depths there. So if
two shapes share a point within the view, neither is clear of an image in which the other is drawn.
"""

from typing import NamedTuple

from carom.geometry.vectors import (
    Point,
    Triangle,
    absolute,
    add,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    subtract,
    triangle_bounds,
)
from carom.gpu.atomics import atomic_min
from carom.gpu.boxes import Aabb, grown, union
from carom.runtime.arrays import Int32Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64

MOST_RESOLUTION = 1 << 12
# An image has two numbers for each pixel, its least depth and minus its greatest, and starts so.
BLANK = 2**31 - 1
_DEPTH_STEPS = 2.0**18  # in the width of a pixel, so that a depth fits 30 bits

# The error bound, relative to the largest coordinate in the view plus its width. With u = 2^-53, a
# coordinate is off by 2u, its height along a direction by 3u more, and what a pixel makes of that
# by under 16u.
_ERROR = 2.0**-46
_FARTHEST = 2.0**40  # pixels; a face that reaches further is drawn as its box
_STEEPEST = 2.0**10  # a steeper slope bounds no better than the box does
_THINNEST = 2.0**-10  # of a view's longest side

Interval = tuple[float, float]
Band = tuple[float, Interval]  # a slope, and the columns that it allows in row 0


class RasterView(NamedTuple):
    """A box of the world as a cube of `side` pixels, seen along an axis."""

    origin: Point
    scale: Point
    axis: int
    side: int


class Footprint(NamedTuple):
    """Bounds on a shape in a view, as (column, row, depth)."""

    box: Aabb
    bands: tuple[Band, Band, Band]
    slopes: tuple[float, float]  # of the depth, by column and by row
    depths: Interval  # that the slopes allow in pixel (0, 0)


@inline
def view_of(box: Aabb, axis: int, side: int) -> RasterView:
    x, y, z = sides = subtract(box[1], box[0])
    least = greater(_THINNEST * max_norm(sides), 2.0**-1000)
    scale = side / greater(x, least), side / greater(y, least), side / greater(z, least)
    return RasterView(box[0], scale, axis, side)


@inline
def _turned(view: RasterView, vector: Point) -> Point:
    x, y, z = vector[0] * view.scale[0], vector[1] * view.scale[1], vector[2] * view.scale[2]
    return (y, z, x) if view.axis == 0 else (z, x, y) if view.axis == 1 else (x, y, z)


@inline
def _seen(view: RasterView, point: Point) -> Point:
    return _turned(view, subtract(point, view.origin))


@inline
def _seen_face(view: RasterView, face: Triangle) -> Triangle:
    return _seen(view, face[0]), _seen(view, face[1]), _seen(view, face[2])


@inline
def box_footprint(view: RasterView, box: Aabb) -> Footprint:
    """The footprint of a box. Its corners may overflow, but only rounding in the view matters."""
    lower, upper = grown((_seen(view, box[0]), _seen(view, box[1])), _ERROR * view.side)
    band = 0.0, (lower[0], upper[0])
    return Footprint((lower, upper), (band, band, band), (0.0, 0.0), (lower[2], upper[2]))


@inline
def _heights(direction: Point, start: Triangle, end: Triangle, pad: Point) -> Interval:
    """The range of the padded corners along a direction. It holds for any, accurate or not."""
    low = high = dot(direction, start[0])
    for corner in (start[1], start[2], end[0], end[1], end[2]):
        low, high = lesser(low, dot(direction, corner)), greater(high, dot(direction, corner))
    slack = dot(absolute(direction), pad)
    return low - slack, high + slack


@inline
def _slope(rise: float, run: float) -> float:
    return rise / run if abs(rise) < _STEEPEST * abs(run) else 0.0


@inline
def _across_pixel(heights: Interval, slope: float) -> Interval:
    return heights[0] + lesser(slope, 0.0), heights[1] + greater(slope, 0.0)


@inline
def _band(edge: Point, start: Triangle, end: Triangle, pad: Point) -> Band:
    slope = _slope(edge[0], edge[1])
    return slope, _across_pixel(_heights((1.0, -slope, 0.0), start, end, pad), slope)


@inline
def swept_footprint(view: RasterView, start: Triangle, end: Triangle, margin: float) -> Footprint:
    """The footprint of all that is within `margin`, along each axis, of a moving face."""
    plain = box_footprint(view, grown(union(triangle_bounds(start), triangle_bounds(end)), margin))
    extent = greater(max_norm(plain.box[0]), max_norm(plain.box[1]))
    if extent > _FARTHEST:
        return plain
    error = _ERROR * (extent + view.side)
    pad = add(_turned(view, (margin, margin, margin)), (error, error, error))
    start, end = _seen_face(view, start), _seen_face(view, end)
    a, b, c = add(start[0], end[0]), add(start[1], end[1]), add(start[2], end[2])
    bands = (
        _band(subtract(b, a), start, end, pad),
        _band(subtract(c, b), start, end, pad),
        _band(subtract(a, c), start, end, pad),
    )
    x, y, z = cross(subtract(b, a), subtract(c, a))
    slopes = _slope(-x, z), _slope(-y, z)
    depths = _heights((-slopes[0], -slopes[1], 1.0), start, end, pad)
    depths = _across_pixel(_across_pixel(depths, slopes[0]), slopes[1])
    return Footprint(plain.box, bands, slopes, depths)


@inline
def _pixels(low: float, high: float, side: int) -> range:
    first, last = lesser(greater(low, 0.0), side - 1.0), lesser(greater(high, 0.0), side - 1.0)
    return range(int64(first), int64(last) + 1)


@inline
def _columns(shape: Footprint, row: int, side: int) -> range:
    low, high = shape.box[0][0], shape.box[1][0]
    for k in range(3):
        slope, (first, last) = shape.bands[k]
        low, high = greater(low, first + slope * row), lesser(high, last + slope * row)
    return _pixels(low, high, side)


@inline
def _steps(depth: float, side: int) -> int:
    return int64(lesser(greater(depth, 0.0), 1.0 * side) * _DEPTH_STEPS)


@inline
def _depths(shape: Footprint, column: int, row: int, side: int) -> tuple[int, int]:
    rise = shape.slopes[0] * column + shape.slopes[1] * row
    near = greater(shape.depths[0] + rise, shape.box[0][2])
    return _steps(near, side), _steps(lesser(shape.depths[1] + rise, shape.box[1][2]), side)


@inline
def _lower(image: Int32Array, place: int, value: int, shared: bool) -> None:
    if not shared:
        image[place] = min(image[place], value)
    elif value < image[place]:  # a stale number is greater, and costs only the atomic
        atomic_min(image, place, value)


@inline
def draw(shape: Footprint, image: Int32Array, side: int, shared: bool) -> None:
    """Draw a shape into an image. `shared` says that other threads draw in that image too."""
    for row in _pixels(shape.box[0][1], shape.box[1][1], side):
        for column in _columns(shape, row, side):
            (near, far), place = _depths(shape, column, row, side), 2 * (row * side + column)
            _lower(image, place, near, shared)
            _lower(image, place + 1, -far, shared)


@inline
def is_clear(shape: Footprint, image: Int32Array, side: int) -> bool:
    """Whether, in each of its pixels, the shape is wholly before or behind all that is drawn."""
    for row in _pixels(shape.box[0][1], shape.box[1][1], side):
        for column in _columns(shape, row, side):
            (near, far), place = _depths(shape, column, row, side), 2 * (row * side + column)
            if (far >= image[place]) & (-near >= image[place + 1]):
                return False
    return True
