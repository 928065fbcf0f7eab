"""Whether one body lies wholly in another, with their surfaces apart."""

import math

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.narrow_phase import mark_colliding
from carom.clash.depth import depth_in, probed
from carom.geometry.convex.kinds import (
    BOX,
    CAPSULE,
    CONE,
    ELLIPSOID,
    FACETED,
    HALF_SPACE,
    MESH,
    POINTS,
    is_primitive,
)
from carom.geometry.transforms import posed
from carom.geometry.vectors import Point, point_at, put
from carom.methods.tree import Tree
from carom.runtime.arrays import BoolArray, Float64Array, Int64Array
from carom.runtime.compile.jit import inline, kernel
from carom.search.containment import is_inside
from carom.shapes.bodies import NOTHING, Bodies, Body, Table, body_at

_RIM_POINTS = 2048  # a polygon of so many stands off from a cylinder's rim by 1e-6 of its radius
_MERIDIANS = 128  # with half as many parallels, they stand off from an ellipsoid by 6e-4


def are_surfaces(bodies: Bodies) -> BoolArray:
    """For each body, whether it has faces and no inside."""
    return np.isin(bodies.shapes["kind"], FACETED) & (bodies.shapes["inside"] == NOTHING)


def nested_pairs(
    table: Table, pairs: Int64Array, workers: int | None
) -> tuple[Int64Array, Float64Array]:
    """Per pair of rows, the one that lies in the other or else -1, and a point of that one."""
    bodies, kinds = table.bodies, table.bodies.shapes["kind"]
    both = np.vstack([pairs, pairs[:, ::-1]])
    outer, inner = both.T
    possible = ~are_surfaces(bodies)[outer] & (kinds[inner] != HALF_SPACE)
    possible &= (kinds[both] != POINTS).all(axis=1)  # `ground.intrusion` judges those
    shares, points = np.zeros(len(both)), np.full((len(both), 3), np.nan)
    in_mesh = kinds[outer] == MESH
    for chosen, mark in ((in_mesh, _mark_in_meshes), (~in_mesh, _mark_in_convex)):
        if (possible & chosen).any():
            mark(bodies, both, np.flatnonzero(possible & chosen), shares, points)
    # A body that is round a cavity of the other is not all inside it.
    held = (shares == 1) & ((np.roll(shares, len(pairs)) == 0) | (kinds[inner] != MESH) | ~in_mesh)
    meet = np.zeros(len(both), np.bool_)
    if len(rows := np.flatnonzero(held & in_mesh)):
        hollow = table._replace(bodies=bodies._replace(shapes=bodies.shapes.copy()))
        hollow.bodies.shapes["inside"] = NOTHING
        body_pairs = np.column_stack([rows, both[rows]])
        mark_colliding(Criterion(Tree(), None), hollow, hollow, body_pairs, meet, workers)
    first, second = np.split(held & ~meet, 2)
    inner = np.where(first, pairs[:, 1], np.where(second, pairs[:, 0], -1))
    return inner, np.where(first[:, None], *np.split(points, 2))


@kernel
def _mark_in_meshes(
    bodies: Bodies, pairs: Int64Array, rows: Int64Array, shares: Float64Array, points: Float64Array
) -> None:
    """The share of the second body's components in the first, if the surfaces do not meet."""
    for row in rows:
        outer, inner, held = body_at(bodies, pairs[row, 0]), body_at(bodies, pairs[row, 1]), 0
        for vertex in inner.components:
            point = posed(inner.pose, point_at(inner.vertices, vertex))
            held += is_inside(outer, outer.pose, point)
            put(points[row], point)
        shares[row] = held / len(inner.components)


@kernel
def _mark_in_convex(
    bodies: Bodies, pairs: Int64Array, rows: Int64Array, shares: Float64Array, points: Float64Array
) -> None:
    """A share of 1 if all of the second body is in the first and clear of its surface."""
    for row in rows:
        outer, inner = probed(body_at(bodies, pairs[row, 0])), body_at(bodies, pairs[row, 1])
        for k in range(_core_points(inner)):
            if depth_in(outer, posed(inner.pose, _core_point(inner, k))).depth <= inner.radius:
                break
        else:
            shares[row] = 1.0
            put(points[row], posed(inner.pose, point_at(inner.vertices, inner.components[0])))


@inline
def _core_points(body: Body) -> int:
    if not is_primitive(body.kind):
        return 3 * len(body.faces)
    if body.kind == ELLIPSOID:
        return _MERIDIANS * _MERIDIANS // 2
    return 8 if body.kind == BOX else 2 if body.kind == CAPSULE else 2 * _RIM_POINTS


@inline
def _core_point(body: Body, k: int) -> Point:
    """One of the points whose hull, grown by the body's radius, holds the body."""
    if not is_primitive(body.kind):
        return point_at(body.vertices, body.faces[k // 3, k % 3])
    x, y, z = body.size
    if body.kind == ELLIPSOID:
        step = 2.0 * math.pi / _MERIDIANS
        turn, tilt, length = (
            step * (k % _MERIDIANS),
            step * (k // _MERIDIANS + 0.5),
            math.cos(step / 2) ** -2,
        )
        across = length * math.sin(tilt)
        return x * across * math.cos(turn), y * across * math.sin(turn), z * length * math.cos(tilt)
    x, z = 0.0 if body.kind == CONE and not k & 1 else x, -z if k & 1 else z
    if body.kind == BOX or body.kind == CAPSULE:
        return -x if k & 2 else x, -y if k & 4 else y, z
    angle, radius = 2.0 * math.pi * (k >> 1) / _RIM_POINTS, x / math.cos(math.pi / _RIM_POINTS)
    return radius * math.cos(angle), radius * math.sin(angle), z
