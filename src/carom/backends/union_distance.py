"""Signed distances that pass through the buried faces of a solid, on either back end."""

from typing import Any

from carom.backends.interface import Backend
from carom.runtime.arrays import Float64Array, Int64Array
from carom.shapes.bodies import Table, lone_table
from carom.shapes.device.tables import at_poses
from carom.shapes.union.skin_mesh import kept_skin

_ROUNDING = 2.0**-49  # of the coordinates: how far a fragment's plane may be from its face's


def distances_to_outside(
    backend: Backend, shape: Table, points: Float64Array, workers: int | None, crack: float = 0.0
) -> Float64Array:
    """The signed distance of each point, which inside a solid is measured to its skin.

    A point that is outside by up to `crack`, between two shells, is taken to be inside.
    """
    distances = backend.signed_distance(shape, points, workers)
    skin = kept_skin(shape.owners[0])
    if skin is None:
        return distances
    rows = backend.xp.flatnonzero(distances <= crack)
    if len(rows):
        table, rounding = skin_at(backend, skin, at_rows(shape, rows))
        depths, nearest = backend.signed_distance(table, points[rows], workers), distances[rows]
        distances[rows] = backend.xp.where(depths > abs(nearest) + rounding, -depths, nearest)
    return distances


def at_rows(shape: Table, rows: Int64Array) -> Table:
    """The shape at the poses that are paired with some of the points."""
    return shape if shape.batch is None else at_poses(shape, shape.bodies.poses[rows], len(rows))


def skin_at(backend: Backend, skin: Any, shape: Table) -> tuple[Table, Float64Array]:
    """A shape's skin at the shape's poses, and per pose how far rounding may have moved it."""
    poses = shape.bodies.poses
    if backend.device is None:
        table, scale = lone_table(skin.record, skin, poses, shape.batch, True), skin.tree.scale
    else:
        table, scale = at_poses(skin.table(), poses, shape.batch), skin.scale
    extents = (abs(poses[:, :, :3]).sum(axis=2) / scale + abs(poses[:, :, 3])).max(axis=1)
    return table, _ROUNDING * extents
