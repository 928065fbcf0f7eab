import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from tests.samples import box, pose

ROD = box((0, -0.1, -0.1), (4, 0.1, 0.1))
TARGET = box((0.9, 3, -1), (1.1, 3.5, 1))
QUARTER = Rotation.from_euler("z", 90, degrees=True)


def test_every_form_of_a_pose_means_the_same():
    transform = pytest.importorskip("scipy.spatial.transform")
    forms = [
        ROD.at(pose(QUARTER.as_matrix(), (1, 0, 0))),
        ROD.at(pose(QUARTER.as_matrix(), (1, 0, 0)).astype(np.float32).tolist()),
        ROD.at(transform.RigidTransform.from_components([1, 0, 0], QUARTER)),
        ROD.at(position=[1, 0, 0], rotation=QUARTER),
        ROD.at(position=[1, 0, 0], rotation=QUARTER.as_matrix()),
    ]
    assert [carom.collides(form, TARGET) for form in forms] == [True] * 5
    assert carom.collides(ROD.at(rotation=QUARTER), TARGET) is False
    assert carom.collides(ROD.at(position=[1, 0, 0]), TARGET) is False


def test_a_batch_of_either_part_gives_a_batch():
    turns = Rotation.from_euler("z", [[0], [90], [180]], degrees=True)
    found = carom.collides(ROD.at(position=[1, 0, 0], rotation=turns), TARGET)
    assert found.tolist() == [False, True, False]
    assert carom.collides(ROD.at(position=[[1, 0, 0]], rotation=QUARTER), TARGET).tolist() == [True]
    assert carom.collides(ROD.at(position=[]), TARGET).shape == (0,)
    assert carom.collides(ROD.at(np.empty((0, 4, 4))), TARGET).shape == (0,)


def test_the_pose_is_copied():
    matrix = np.eye(4)
    placed = box().at(matrix)
    matrix[0, 3] = 100
    assert carom.collides(placed, box())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pose": np.eye(3)}, "ambiguous"),
        ({"pose": [0, 0, 0, 1]}, "ambiguous"),
        ({"pose": QUARTER}, "ambiguous"),
        ({"pose": np.eye(4)[:3]}, r"shape \(4, 4\) or \(n, 4, 4\), not \(3, 4\)"),
        ({"pose": pose(np.diag([1, 0, 1]))}, "pose is singular"),
        (
            {"pose": [np.eye(4), pose([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]])]},
            "row 1 is singular",
        ),
        ({"pose": [np.eye(4), np.eye(4), pose(shift=(0, np.nan, 0))]}, "row 2 must be finite"),
        ({"pose": pose(shift=(1, 2, 3)).T}, "transposed"),
        ({"position": [0, np.inf, 0]}, "position: row 0 .*must be finite"),
        ({"position": [1, 2]}, "position must have shape"),
        ({"rotation": [0, 0, 0, 1]}, "quaternion"),
        (
            {"position": np.zeros((2, 3)), "rotation": Rotation.identity(3)},
            "2 rows and rotation has 3",
        ),
        ({"pose": np.eye(4), "position": [0, 0, 0]}, "not both"),
        ({}, "needs a pose"),
    ],
)
def test_bad_poses_are_named(arguments, message):
    with pytest.raises(carom.InputError, match=message):
        ROD.at(**arguments)


def test_threads_read_a_large_batch_and_name_its_first_fault():
    poses = np.tile(np.eye(4), (100_000, 1, 1))
    poses[:, 0, 3] = np.arange(len(poses))
    hits = carom.collides(box().at(poses, workers=3), box().at(position=[99_999, 0, 0]))
    assert np.flatnonzero(hits).tolist() == [99_998, 99_999]
    poses[90_000, 0, 0], poses[40_000, 1, 1] = np.nan, 0
    with pytest.raises(carom.InputError, match="row 40000 is singular"):
        box().at(poses, workers=3)
