"""What a release has stored opens in every later one.

`python -m tests.stored.test_pickles` writes the file of a new format version. An old file is never
written again: if it stops opening, the format needs a migration.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import carom
from carom.compat.trimesh import CollisionManager
from carom.runtime.stored import FORMAT_VERSION
from tests.samples import box, pose

FOLDER = Path(__file__).parent


def one_of_each():
    trimesh = pytest.importorskip("trimesh")
    cube, ball = box(), carom.Sphere(0.25)
    placed, scene = cube.at(position=[0.75, 0.25, 0.125]), carom.Scene()
    for name, shape in (("cube", cube), ("gone", ball), ("other", placed)):
        scene.add(shape, name=name)
    scene.remove(1)
    manager, part = CollisionManager(), trimesh.Trimesh(cube.vertices, cube.faces)
    manager.add_object("cube", part)
    squashed = cube.moving_to(cube.vertices * [1, 1, 0.5] + [3, 0, 0])
    return {
        "shapes": [
            *(cube, placed, ball, carom.Box([1, 2, 3]), carom.Capsule(1, 2), carom.Cylinder(1, 2)),
            *(carom.Convex(cube.vertices), carom.HalfSpace([0, 0, 2], 1)),
            *(scene, scene.at([[pose(), pose(shift=[3, 0, 0])]])),
        ],
        "motions": [squashed, placed.moving_to(position=[4, 0, 0])],
        "index": carom.BoxIndex([[0, 0, 1, 1], [1, 1, 2, 2], [3, 3, 4, 4]]),
        "field": carom.DistanceField(cube, resolution=4),
        "manager": manager,
        "methods": [getattr(carom.methods, x)() for x in carom.methods.__all__ if x != "Method"],
        "results": [
            carom.intersections(cube, placed),
            carom.contacts(cube, placed, within=0.2),
            carom.impacts(squashed, cube.at(position=[2, 0.25, 0.125])),
            carom.distance(cube, ball.at(position=[2, 0, 0])),
            carom.penetration(cube, placed),
            carom.closest_points(cube, [2, 0.25, 0]),
            carom.raycast(scene, [5, 0, 0], [-1, 0, 0]),
            *scene.clashes(),
            manager.in_collision_single(part, pose(shift=[0.75, 0, 0]), return_data=True)[1][0],
            manager.min_distance_single(part, pose(shift=[3, 0, 0]), return_data=True)[1],
        ],
    }


def public_values(result):
    names = [name for name in dir(result) if not name.startswith("_")]
    return {x: value for x in names if not callable(value := getattr(result, x))}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_version_opens_whole(version):
    old, new = pickle.loads((FOLDER / f"version-{version}.pickle").read_bytes()), one_of_each()
    wall = box([-9, -9, 4], [9, 9, 5])
    for stored, fresh in zip(old["shapes"], new["shapes"], strict=True):
        assert carom.distance(stored, wall).distance == carom.distance(fresh, wall).distance
    assert old["shapes"][-2].names == ["cube", None, "other"]
    post = box([2, -9, -9], [2.5, 9, 9])
    for stored, fresh in zip(old["motions"], new["motions"], strict=True):
        assert carom.time_of_impact(stored, post) == carom.time_of_impact(fresh, post) < 1
    assert old["index"].pairs().tolist() == [[0, 1]]
    assert old["field"]([0.5, 0.25, 0]) == pytest.approx(new["field"]([0.5, 0.25, 0]))
    assert set(old["methods"]) <= set(new["methods"])
    part = pytest.importorskip("trimesh").creation.box()
    assert old["manager"].in_collision_single(part, return_names=True) == (True, {"cube"})
    for stored, fresh in zip(old["results"], new["results"], strict=True):
        assert type(stored) is type(fresh)
        # Where faces tie, a later release may name others.
        shapes = (
            {name: np.shape(x) for name, x in public_values(y).items()} for y in (stored, fresh)
        )
        assert next(shapes) == next(shapes)


def test_every_result_keeps_its_values_and_carries_the_version():
    for result in one_of_each()["results"]:
        assert result.__getstate__()["version"] == FORMAT_VERSION
        np.testing.assert_equal(
            public_values(pickle.loads(pickle.dumps(result))), public_values(result)
        )


if __name__ == "__main__":
    with open(FOLDER / f"version-{FORMAT_VERSION}.pickle", "xb") as file:
        pickle.dump(one_of_each(), file, protocol=4)
