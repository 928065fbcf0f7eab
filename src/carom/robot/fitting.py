"""Fit spheres to a part: some that cover it, and some that lie inside it."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from carom.geometry.convex.kinds import CAPSULE, CYLINDER, FACETED, MESH
from carom.queries.points import signed_distance
from carom.runtime.arrays import Float64Array
from carom.runtime.simd.lanes import WIDTH
from carom.search.robots.rig import COVER_BLOCKS
from carom.shapes.body_bounds import body_boxes
from carom.shapes.convex import Convex
from carom.shapes.hull import hull_snapshot
from carom.shapes.mesh import Mesh
from carom.shapes.shape import Shape

_ROOM = 1e-8  # of a part's size: more than rounding, and than the gap that counts as touching
_CENTERING_STEPS = 40
_SAMPLES = 2000  # of a part's box, among which the inner spheres are chosen
_PRISM_SIDES = 16
_LEAST_INNER_RADIUS = 2.0**-480  # with less, a squared distance that underflows could feign a hit


class Fit(NamedTuple):
    """Rows of a centre and a radius."""

    ball: Float64Array  # (4,)
    cover: Float64Array
    inner: Float64Array
    hull: Shape | None  # in its own frame, of a mesh


def fit_spheres(shape: Any, pose: Float64Array) -> Fit:
    """For a bounded shape that is not empty, at a (4, 4) pose."""
    is_open = isinstance(shape, Mesh) and shape.solid and not shape.closed
    hull = Convex(shape.vertices[np.unique(shape.faces)]) if isinstance(shape, Mesh) else None
    triangles, radius = _outer_triangles(hull if is_open else shape)
    triangles = triangles @ pose[:3, :3].T + pose[:3, 3]
    # A power of two as the unit keeps squares from underflowing, and adds no rounding.
    unit = math.ldexp(1.0, math.frexp(abs(triangles).max() + radius)[1])
    triangles, radius = triangles / unit, radius / unit
    points = triangles.reshape(-1, 3)
    room = _ROOM * (np.ptp(points, axis=0).max() + radius) + 2.0**-44 * abs(points).max()
    grown = np.array([0, 0, 0, radius + room])
    has_inside = not isinstance(shape, Mesh) or (shape.solid and shape.closed)
    inner = _inner(shape.at(pose), unit, points, radius) if has_inside else np.empty((0, 4))
    inner = unit * (inner - [0, 0, 0, room])
    ball, cover = unit * (_enclosing(points) + grown), unit * (_cover(triangles) + grown)
    return Fit(ball, cover, inner[inner[:, 3] > _LEAST_INNER_RADIUS], hull)


def _outer_triangles(shape: Any) -> tuple[Float64Array, float]:
    """(k, 3, 3): a surface that holds the shape once it is grown by a radius."""
    if shape._kind in FACETED:
        mesh = shape if shape._kind == MESH else shape._record()[1][0]
        return mesh.vertices[mesh.faces], 0.0
    radius, lower_and_upper = 0.0, body_boxes(shape._table().bodies, 0.0).reshape(2, 3)
    if shape._kind == CAPSULE:
        record = shape._record()[0][0]
        points, radius = np.outer([-1, 1], record["size"]), float(record["radius"])
    elif shape._kind == CYLINDER:
        angles, reach = (
            np.arange(_PRISM_SIDES) * 2 * np.pi / _PRISM_SIDES,
            shape.radius / np.cos(np.pi / _PRISM_SIDES),
        )
        rim = reach * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        points = np.vstack([rim + [0, 0, side * shape.height / 2] for side in (-1, 1)])
    else:
        points = np.stack(np.meshgrid(*lower_and_upper.T), axis=-1).reshape(-1, 3)
    hull = hull_snapshot(points)
    return hull.vertices[hull.faces], radius


def _enclosing(points: Float64Array) -> Float64Array:
    """Nearly the smallest sphere round the points, by the steps of Bădoiu and Clarkson (2003)."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    offsets = np.ascontiguousarray((points - middle).T)
    # With this a step is one product. Its cancellation can only misplace the centre a little.
    halves = np.einsum("ij,ij->j", offsets, offsets) / 2
    center, best, least = np.zeros(3), np.zeros(3), np.inf
    for step in range(_CENTERING_STEPS):
        spoke = offsets[:, (halves - center @ offsets).argmax()] - center
        if (square := spoke @ spoke) < least:
            best, least = center, square
        center = center + spoke / (step + 8)
    spokes = points - (middle + best)
    return np.append(middle + best, np.sqrt(np.einsum("ij,ij->i", spokes, spokes).max()))


def _cover(triangles: Float64Array) -> Float64Array:
    """Spheres round columns of a closed surface, which run along its thinnest direction.

    Any point inside lies between two points of the surface in its own column, so it is covered too.
    """
    points = triangles.reshape(-1, 3)
    middle = points.mean(axis=0)
    axes = np.linalg.eigh((points - middle).T @ (points - middle))[1].T
    axes = axes[np.argsort(np.ptp(points @ axes.T, axis=0))[1:]]
    columns = [(_enclosing(points), triangles)]
    while len(columns) < COVER_BLOCKS * WIDTH:
        columns.sort(key=lambda column: column[0][3])
        heights = columns[-1][1] @ axes.T
        lower, upper = heights.min(axis=(0, 1)), heights.max(axis=(0, 1))
        axis = int(np.argmax(upper - lower))
        above = heights[:, :, axis] - (lower[axis] + upper[axis]) / 2
        if not above.min() < 0 < above.max():
            break
        whole = columns.pop()[1]
        halves = _above(whole, above), _above(whole, -above)
        columns += [(_enclosing(half.reshape(-1, 3)), half) for half in halves]
    return np.array([sphere for sphere, _ in columns])


def _above(triangles: Float64Array, heights: Float64Array) -> Float64Array:
    """The parts of triangles at heights of 0 or more, given those of their corners."""
    order = np.argsort(-heights, axis=1)
    (a, b, c), (x, y, z) = (
        np.take_along_axis(triangles, order[:, :, None], axis=1).transpose(1, 0, 2),
        np.take_along_axis(heights, order, axis=1).T[:, :, None],
    )
    with np.errstate(all="ignore"):
        ab, ac, bc = (
            a + (b - a) * (x / (x - y)),
            a + (c - a) * (x / (x - z)),
            b + (c - b) * (y / (y - z)),
        )
    one, two, three = (x >= 0) & (y < 0), (y >= 0) & (z < 0), z >= 0
    pieces = ((a, ab, ac), one), ((a, b, bc), two), ((a, bc, ac), two), ((a, b, c), three)
    return np.vstack([np.stack(corners, axis=1)[kept[:, 0]] for corners, kept in pieces])


def _inner(placed: Any, unit: float, points: Float64Array, radius: float) -> Float64Array:
    """Spheres at samples inside the part. Each in turn holds the most samples that none holds."""
    lower, upper = points.min(axis=0) - radius, points.max(axis=0) + radius
    samples = np.random.default_rng(0).uniform(lower, upper, (_SAMPLES, 3))
    depths = -signed_distance(placed, unit * samples, workers=1) / unit
    samples, depths = samples[depths > 0], depths[depths > 0]
    holds = scipy.spatial.distance.cdist(samples, samples) <= depths[:, None]
    chosen: list[int] = []
    while len(chosen) < WIDTH and holds.any():
        chosen.append(int(holds.sum(axis=1).argmax()))
        holds = holds[:, ~holds[chosen[-1]]]
    return np.column_stack([samples[chosen], depths[chosen]])
