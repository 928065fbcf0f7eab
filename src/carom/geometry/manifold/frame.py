"""The frame of a contact: z is the normal, so x and y are a place in the patch and z a height."""

from typing import NamedTuple

from carom.geometry.convex.kinds import HALF_SPACE
from carom.geometry.convex.primitives import square_to
from carom.geometry.convex.support import ConvexSet
from carom.geometry.transforms import Matrix, apply, transposed
from carom.geometry.vectors import Point, add, cross, subtract
from carom.runtime.compile.jit import inline

# A direction along which no two features of a made thing are level. It settles ties.
ASKEW = (0.8191725, 0.4801132, 0.3137638)


class ContactFrame(NamedTuple):
    origin: Point
    axes: Matrix  # as rows


@inline
def contact_frame(origin: Point, normal: Point) -> ContactFrame:
    across = square_to(normal)
    return ContactFrame(origin, (across, cross(normal, across), normal))


@inline
def point_in_frame(frame: ContactFrame, point: Point) -> Point:
    return apply(frame.axes, subtract(point, frame.origin))


@inline
def point_in_world(frame: ContactFrame, point: Point) -> Point:
    return add(frame.origin, apply(transposed(frame.axes), point))


@inline
def set_in_frame(frame: ContactFrame, shape: ConvexSet) -> ConvexSet:
    kind, origin, (x, y, z), half_widths, radius, table, extent, error = shape
    axes = apply(frame.axes, x), apply(frame.axes, y), apply(frame.axes, z)
    origin = point_in_frame(frame, origin)
    return ConvexSet(kind, origin, axes, half_widths, radius, table, extent, error)


@inline
def smaller_of(a: ConvexSet, b: ConvexSet) -> tuple[Point, float]:
    """The origin and the size of the smaller set, which bounds the size of their contact."""
    size_a, size_b = a.extent + a.radius, b.extent + b.radius
    if b.kind == HALF_SPACE or (a.kind != HALF_SPACE and size_a <= size_b):
        return a.origin, size_a
    return b.origin, size_b
