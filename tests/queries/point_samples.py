"""Shapes and poses that the tests of points, rays and fields share."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from tests.queries.point_reference import box_distance
from tests.samples import box_arrays, pose

TURN = Rotation.from_rotvec([0.3, -0.8, 0.5]).as_matrix()
RIGID = pose(TURN, (1, -2, 0.5))

every_pose = pytest.mark.parametrize(
    "matrix",
    [
        pytest.param(pose(), id="unposed"),
        pytest.param(RIGID, id="rigid"),
        pytest.param(pose(TURN * [0.1, 1, 7], (3, 0, 0)), id="stretched"),
        pytest.param(pose(TURN * [-2, 2, 2]), id="mirrored"),
        pytest.param(pose([[1, 3, 0], [0, 1, -2], [0.5, 0, 1]]), id="sheared"),
    ],
)


def _capsule(points):
    return np.linalg.norm(points - np.clip(points, [0, 0, -1], [0, 0, 1]), axis=1) - 0.5


def _cylinder(points):
    return box_distance([0.75, 1], np.c_[np.hypot(*points.T[:2]), points[:, 2]])


def _box(points):
    return box_distance([0.5, 1, 1.5], points)


# Each with its signed distance.
every_convex_shape = pytest.mark.parametrize(
    ("shape", "formula"),
    [
        (carom.Sphere(1.25), lambda points: np.linalg.norm(points, axis=1) - 1.25),
        (carom.Capsule(0.5, 2), _capsule),
        (carom.Cylinder(0.75, 2), _cylinder),
        (carom.Box([1, 2, 3]), _box),
        (carom.Convex(box_arrays([-0.5, -1, -1.5], [0.5, 1, 1.5])[0]), _box),
        (carom.HalfSpace([0, 3, 4], 1), lambda points: (points @ [0, 3, 4] - 1) / 5),
    ],
    ids=["sphere", "capsule", "cylinder", "box", "hull", "half-space"],
)


def rewound(faces, winding):
    flipped = {"outward": 0, "inward": 1, "mixed": np.arange(len(faces))[:, None] % 3 == 0}
    return np.where(flipped[winding], faces[:, ::-1], faces)


every_winding = pytest.mark.parametrize("winding", ["outward", "inward", "mixed"])
every_scale = pytest.mark.parametrize("scale", [2.0**-900, 2.0**-200, 2.0**90])
