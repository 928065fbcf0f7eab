"""The record of a shape that has no faces: its numbers, and a tree of one box round its core."""

import numpy as np
from numpy.typing import ArrayLike

from carom.bvh.build import Hierarchy
from carom.geometry.convex.kinds import HALF_SPACE
from carom.runtime.arrays import Array
from carom.shapes.snapshot import first_fit
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.welding import Topology

# One needle of a face, from corner to corner, has the core's box and no slab. Vertex 0 is the
# centre, which is the point by which a solid mesh is found to hold the shape.
_CHILDREN = np.zeros((2, 8), np.int32)
_CHILDREN[:, 0] = 1, ~0
_HIERARCHY = Hierarchy(_CHILDREN, np.zeros(2, np.int32), ((1, 2),))
_CONNECTIVITY = Connectivity(
    np.array([[1, 1, 2]], np.uint32),
    np.arange(3, dtype=np.uint32),
    Topology(False, False, np.zeros(1, np.uint32)),
)


def primitive_record(kind: int, size: ArrayLike, radius: float) -> tuple[Array, object]:
    """The record, and the owner of its memory. `SHAPE_RECORD` says what the numbers mean."""
    vertices = np.outer([0.0, -1.0, 1.0], np.asarray(size))
    reach = np.abs(vertices).max() or radius
    snapshot = first_fit(vertices, reach, False, _CONNECTIVITY, _HIERARCHY, 1)
    record = snapshot.record.copy()
    record["kind"], record["size"], record["radius"] = kind, size, radius
    if kind == HALF_SPACE:
        record["component_count"], record["ball_radius"] = 0, np.inf
    return record, snapshot
