"""Axes that lie along a bundle of slivers, in which their boxes are thin.

A sliver's box along the world's axes is as wide as the sliver is long, unless it happens to stand
upright. So the children of a node may share axes of their own, as in Woop, Benthin, Wald, Johnson
and Tabellion, "Exploiting Local Orientation Similarity for Efficient Ray Traversal of Hair and
Fur" (2014). The choice of axes decides only how tight a BVH is.
"""

from carom.geometry.transforms import Matrix, apply
from carom.geometry.vectors import (
    Point,
    Vector,
    cross,
    dot,
    greater,
    lesser,
    max_norm,
    norm,
    scaled,
    subtract,
    sum_norm,
    triangle_at,
)
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import lowest_bit
from carom.runtime.simd.lanes import Lanes, bits, greatest, lane, maximum, minimum, total, where

Corners = tuple[Vector, Vector, Vector]  # of eight faces, in SIMD lanes

_FEWEST_FACES = 96  # with fewer, no tree is slow
_SAMPLES = 2048
# A face's length over its height is about how many others its box overlaps. The mean is 2 to 3 on
# a scan. The cap keeps a few needles from speaking for a whole mesh.
_SLENDER_ASPECT, _LARGEST_ASPECT = 12.0, 1024.0


def is_slender(vertices: Float64Array, faces: IndexArray) -> bool:
    """Whether slivers would make up most of the work in a BVH without axes of its own."""
    return len(faces) >= _FEWEST_FACES and _mean_aspect(vertices, faces) > _SLENDER_ASPECT


@kernel
def _mean_aspect(vertices: Float64Array, faces: IndexArray) -> float:
    sampled, aspects = range(0, len(faces), len(faces) // _SAMPLES | 1), 0.0
    for face in sampled:
        a, b, c = triangle_at(vertices, faces, face)
        u, v = subtract(b, a), subtract(c, a)
        unit = 1.0 / greater(max_norm(u), max_norm(v))
        u, v = scaled(u, unit), scaled(v, unit)
        w, area = subtract(u, v), norm(cross(u, v))
        longest = greater(greater(dot(u, u), dot(v, v)), dot(w, w))
        aspects += lesser(longest / area, _LARGEST_ASPECT) if area > 0.0 else 0.0
    return aspects / len(sampled)


@inline
def _principal(vectors: Vector) -> Point:
    """The direction that most of eight vectors have, whatever their signs. NaN if all are zero.

    It is one step of the power method from the longest, so those across it count for nothing.
    """
    sizes = sum_norm(vectors)
    largest = greatest(sizes)
    first = lowest_bit(bits(sizes == largest) | 0x80)
    x, y, z = scaled(vectors, 1.0 / largest)
    weights = dot((x, y, z), (lane(x, first), lane(y, first), lane(z, first)))
    direction = total(x * weights), total(y * weights), total(z * weights)
    return scaled(direction, 1.0 / norm(direction))


@helper
def common_axes(directions: Vector, normals: Vector) -> Matrix:
    """Orthonormal rows: along eight directions, across them, and along eight normals."""
    along = _principal(directions)
    across = cross(_principal(normals), along)
    if not dot(across, across) > 0.1:
        across = cross((1.0, 0.0, 0.0) if abs(along[0]) < 0.6 else (0.0, 1.0, 0.0), along)
    across = scaled(across, 1.0 / norm(across))
    return along, across, cross(along, across)


@inline
def _longer(a: Vector, b: Vector) -> Vector:
    first = dot(a, a) > dot(b, b)
    return where(first, a[0], b[0]), where(first, a[1], b[1]), where(first, a[2], b[2])


@inline
def face_axes(corners: Corners) -> Matrix:
    """The axes of eight faces, by their longest edges and their normals."""
    a, b, c = corners
    u, v = subtract(b, a), subtract(c, a)
    unit = 1.0 / greatest(sum_norm(u) + sum_norm(v))
    u, v = scaled(u, unit), scaled(v, unit)
    return common_axes(_longer(_longer(u, v), subtract(u, v)), cross(u, v))


@inline
def in_axes(axes: Matrix, corners: Corners) -> Corners:
    return apply(axes, corners[0]), apply(axes, corners[1]), apply(axes, corners[2])


@inline
def ends_of(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """The least and the greatest of three values."""
    return minimum(minimum(a, b), c), maximum(maximum(a, b), c)


@inline
def corner_bounds(corners: Corners) -> tuple[Vector, Vector]:
    """The lower and the upper corners of the boxes of eight faces."""
    a, b, c = corners
    x, y, z = ends_of(a[0], b[0], c[0]), ends_of(a[1], b[1], c[1]), ends_of(a[2], b[2], c[2])
    return (x[0], y[0], z[0]), (x[1], y[1], z[1])


@inline
def girth(sides: Vector) -> float:
    """How wide eight boxes are across the first axis, over how long they are along it."""
    return total(sides[1] + sides[2]) / total(sides[0])
