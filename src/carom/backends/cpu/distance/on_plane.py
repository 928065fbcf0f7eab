"""How deep points or voxels are in a half-space."""

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.distance.nearest import measure
from carom.backends.cpu.overlap.collide import collides
from carom.geometry.convex.kinds import HALF_SPACE
from carom.methods.tree import Tree
from carom.results.distance import Penetration
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_bounds import body_boxes


def depth_on_plane(a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
    """The deepest point is the one that is nearest to the half-space, once that has sunk clear."""
    is_first = a.bodies.shapes["kind"][0] == HALF_SPACE
    plane, other = (a, b) if is_first else (b, a)
    record, poses = plane.bodies.shapes, np.broadcast_to(plane.bodies.poses, (rows, 3, 4)).copy()
    up = poses[:, :, :3] @ record["size"][0]
    levels = record["radius"][0] + (up * poses[:, :, 3]).sum(axis=1)
    lower, upper = np.split(body_boxes(other.bodies, 0.0), 2, axis=1)
    clear = np.minimum(up * lower, up * upper).sum(axis=1) - (upper - lower).max(axis=1)
    poses[:, :, 3] += up * (clear - levels)[:, None]
    sunk = plane._replace(bodies=Bodies(record, poses), batch=rows)
    deepest = measure(sunk, other, rows, np.array([np.inf]), workers).point_b

    meet = collides(a, b, rows, Criterion(Tree(), None), workers)
    deepest[~meet], up[~meet] = np.nan, 0
    depths = np.where(meet, np.maximum(levels - (up * deepest).sum(axis=1), 0), 0)
    above = deepest + up * depths[:, None]
    return Penetration(depths, *((up, above, deepest) if is_first else (0.0 - up, deepest, above)))
