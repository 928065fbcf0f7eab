"""How nearly a solid mesh is its own hull, found in linear time and with no hull built.

If no point of a closed surface is deeper than c in its hull, and the solid holds some point that
is, then it holds all such points: they are a convex set that the surface does not enter. So c
bounds how far the mesh is from convex.
"""

import math
from typing import NamedTuple

from carom.geometry.closest import from_barycentric
from carom.geometry.convex.gap import UP
from carom.geometry.convex.kinds import CAPSULE
from carom.geometry.convex.pair import depth_bounds
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet, height_along
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    cross,
    dot,
    greater,
    lesser,
    norm,
    scaled,
    subtract,
)
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.interrupts import allow_interrupt
from carom.search.containment import is_inside
from carom.shapes.bodies import Bodies, Body, body_at, world_triangle
from carom.shapes.convex_sets import shape_set
from carom.shapes.hull import hull_record
from carom.shapes.kept import kept
from carom.shapes.poses import IDENTITY
from carom.shapes.snapshot import Snapshot

# Of the depth of the mesh's middle. Rounding to float32 and the decimation of a hull stay below it.
_MOST_CONCAVITY = 1 / 32
_NO_CONCAVITY = 2.0**-35  # of the extent: a little over what a depth is known to
_SAMPLED_FACES = 32  # these refuse most meshes before the hull's table is built
_FACES_PER_CHECKPOINT = 256


class HullRecord(NamedTuple):
    record: Array
    table: Float64Array  # which the record points to
    concavity: float  # in the mesh's own units; 0 if it is below the precision of a depth


def near_hull(mesh: Snapshot) -> HullRecord | None:
    """The hull of a mesh that is convex or nearly so. It is kept until the mesh changes."""
    found: list[HullRecord | None] = kept(mesh, __name__, "hull", lambda: [_find_hull(mesh)])
    return found[0]


def _find_hull(mesh: Snapshot) -> HullRecord | None:
    if not (len(mesh.faces) and mesh.solid and mesh.connectivity.topology.closed):
        return None
    solid = Bodies(mesh.record, IDENTITY)
    for stride in (len(mesh.faces) // _SAMPLED_FACES + 1, 1):
        record, table = hull_record(mesh, one_list=stride > 1)
        concavity = _concavity(solid, Bodies(record, IDENTITY), stride)
        if concavity == math.inf:
            return None
        if stride == 1:
            break
    return HullRecord(record, table, concavity)


@inline
def _depth_of(point: Point, hull: ConvexSet) -> tuple[float, float]:
    """A lower and an upper bound."""
    ball = ConvexSet(CAPSULE, point, hull.axes, ZERO, 0.0, hull.table, 0.0, 0.0)
    return depth_bounds(hull, ball)


@inline
def _normal_and_area(triangle: Triangle, scale: float) -> tuple[Point, float]:
    a, b, c = triangle
    normal = cross(scaled(subtract(b, a), scale), scaled(subtract(c, a), scale))
    return unit_or(normal, UP), norm(normal)


@inline
def _middle(mesh: Body, hull: ConvexSet) -> Point:
    """The centroid of the surface, which is deep in a convex solid however it is tessellated."""
    total, weight = ZERO, 0.0
    for face in range(len(mesh.faces)):
        triangle = world_triangle(mesh, face)
        area = _normal_and_area(triangle, mesh.tree.scale)[1]
        center = subtract(from_barycentric(triangle, (1 / 3, 1 / 3, 1 / 3)), hull.origin)
        total, weight = add(total, scaled(center, area)), weight + area
    return add(hull.origin, scaled(total, 1.0 / weight)) if weight > 0.0 else hull.origin


@inline
def _face_depth(triangle: Triangle, scale: float, hull: ConvexSet, enough: float) -> float:
    """A bound on how deep any point of a face is in the hull. It is loose only below `enough`."""
    normal, from_hull = _normal_and_area(triangle, scale)[0], subtract(triangle[0], hull.origin)
    u, v = subtract(triangle[1], triangle[0]), subtract(triangle[2], triangle[0])
    height, tilt = dot(normal, from_hull), abs(dot(normal, u)) + abs(dot(normal, v))
    under_plane = height_along(hull, normal) - height
    under_plane = tilt + lesser(under_plane, height_along(hull, scaled(normal, -1.0)) + height)
    if under_plane <= enough:
        return under_plane
    # Depth is concave and not negative, so on a triangle it is at most thrice that of the centre.
    center = from_barycentric(triangle, (1 / 3, 1 / 3, 1 / 3))
    return lesser(under_plane, 3.0 * _depth_of(center, hull)[1])


@kernel
def _concavity(meshes: Bodies, hulls: Bodies, stride: int) -> float:
    """The bound for every `stride`th face: 0 if it is only rounding, and inf if too much."""
    mesh, hull = body_at(meshes, 0), shape_set(body_at(hulls, 0))
    middle, floor = _middle(mesh, hull), _NO_CONCAVITY * hull.extent + hull.error
    if not is_inside(mesh, mesh.pose, middle):
        return math.inf
    most, concavity = _MOST_CONCAVITY * _depth_of(middle, hull)[0], 0.0
    if not most > floor:
        return math.inf
    for count, face in enumerate(range(0, len(mesh.faces), stride)):
        if count % _FACES_PER_CHECKPOINT == _FACES_PER_CHECKPOINT - 1:
            allow_interrupt()
        enough = floor if concavity <= floor else most
        depth = _face_depth(world_triangle(mesh, face), mesh.tree.scale, hull, enough)
        if depth > most:
            return math.inf
        concavity = greater(concavity, depth)
    return 0.0 if concavity <= floor else concavity
