"""Signed distances that pass through the buried faces of a solid, on either back end."""

from carom.backends.interface import Backend
from carom.runtime.arrays import Float64Array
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
        poses = shape.bodies.poses if shape.batch is None else shape.bodies.poses[rows]
        batch = None if shape.batch is None else len(rows)
        if backend.device is None:
            table, scale = lone_table(skin.record, skin, poses, batch, True), skin.tree.scale
        else:
            table, scale = at_poses(skin.table(), poses, batch), skin.scale
        depths, nearest = backend.signed_distance(table, points[rows], workers), distances[rows]
        extents = (abs(poses[:, :, :3]).sum(axis=2) / scale + abs(poses[:, :, 3])).max(axis=1)
        buried = depths > abs(nearest) + _ROUNDING * extents
        distances[rows] = backend.xp.where(buried, -depths, nearest)
    return distances
