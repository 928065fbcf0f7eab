"""What a release has stored opens in every later one, with the same values.

`python -m tests.stored.test_pickles` writes the files of a new format version. An old file is never
written again: if it stops opening, the format needs a migration.

No expected value comes from today's carom, which may name other faces where they tie, and may have
more fields and methods. Each is a literal, or is read from the file without carom's classes.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import carom
from carom.compat.records import ContactData, DistanceData
from carom.compat.trimesh import CollisionManager
from carom.runtime.stored import FORMAT_VERSION
from tests.parts import scene_of
from tests.robot.samples import ARM
from tests.samples import box, box_arrays, pose
from tests.stored.public import missing_dask_error

FOLDER = Path(__file__).parent
CORNERS, FACES = box_arrays([-0.5] * 3, [0.5] * 3)
QUARTER_TURN = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]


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


def held_arm():
    arm = carom.load_robot(ARM)
    arm.attach(box().at(position=[0, 0, 0.5]), "hand", name="crate", touching=arm.links)
    arm.ignore("base", "hand")
    arm.pad("hand", 0.125)
    return arm


def more():
    """Counts, errors, and the options that `one_of_each` leaves at their defaults."""
    trimesh = pytest.importorskip("trimesh")
    cube, scene, manager = box(), carom.Scene(), CollisionManager()
    placed = cube.at(position=[0.75, 0.25, 0.125])
    for layers, mask in ((1, -1), (1, -1), (2, 1), (2**63, 2**63 + 2), (2**63, -1)):
        scene.add(cube, layers=layers, mask=mask)
    scene.ignore(0, 1)
    manager.add_object(("crate", 7), trimesh.creation.box(), pose(2 * np.eye(3), [5, 0, 0]))
    batch = cube.at(position=[[2, 0, 0], [4, 0, 0]])
    pair = scene_of(cube, carom.Sphere(0.5).at(position=[5, 0, 0]))
    staged = carom.intersections(cube, placed, method=carom.methods.Octree(levels=2))
    return {
        "stats": [carom.intersections(cube, placed).stats, staged.stats],
        "errors": [
            carom.CaromError("any"),
            carom.InputError("bad input"),
            carom.TooManyPairs("too many"),
        ],
        "missing dask": type(missing_dask_error())("no dask"),
        "surface": box(solid=False),
        "open": carom.Mesh(CORNERS, FACES[1:]),
        "round": [carom.Cone(1, 2), carom.Ellipsoid([1, 2, 3])],  # from version 2 on
        "moving scene": (swap := pair.at(pair.poses).moving_to(pair.poses[::-1])),  # these too
        "impact": carom.first_impact(swap),
        "ground": [
            carom.HeightField([[0, 0], [1, 1]], (4, 2)),
            carom.Voxels([[0, 0, 0], [2, 1, 0]], 0.5),
            carom.Points([[0, 0, 0], [3, 0, 0]], radius=[1, 2]),
        ],
        "curves": (wire := carom.Curves([[0, 0, 0], [2, 0, 0]], [[0, 1]], radius=0.5)),
        "falling": wire.moving_to(wire.vertices - [0, 0, 2]),
        "near a body": carom.contacts(wire, carom.Sphere(1).at(position=[1, 0, -2]), within=0.6),
        "neighbors": carom.neighbors([[0, 0], [3, 0]], 1.5, cell=4),
        "closest": carom.closest_points(cube, [[2, 0.25, 0]]),
        "manifolds": carom.manifolds(carom.HalfSpace([0, 0, 1]), carom.Sphere(1).at(pose())),
        "robot": (arm := held_arm()),
        "edge": arm.at(np.zeros(7)).moving_to(np.eye(7)[1]),
        "gap": carom.distance(arm.at(np.zeros(7)), carom.HalfSpace([0, 0, -1], -2)),
        "batch": batch,
        "turn": carom.Box([4, 2, 2]).at(pose()).moving_to(rotation=QUARTER_TURN),
        "scene": scene,
        "index": carom.BoxIndex([[0, 0, 0, 1, 1, 1], [2, 0, 0, 3, 1, 1]], method="sweep"),
        "manager": manager,
        "methods": [
            carom.methods.Hybrid("top-down", "center"),
            carom.methods.KDop(26, "longest", "median"),
            carom.methods.Octree(2),
            carom.methods.Visibility(32),
        ],
        "results": [staged, carom.distance(cube, batch)],
    }


FILES = {"version-{}.pickle": one_of_each, "version-{}-more.pickle": more}


class Inert:
    """Stands in for each of carom's classes, and keeps the state as the file has it."""

    def __setstate__(self, state):
        self.state = state


class WithoutCarom(pickle.Unpickler):
    def find_class(self, module, name):
        return Inert if module.split(".")[0] == "carom" else super().find_class(module, name)


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((FOLDER / "version-1.pickle").read_bytes())


@pytest.fixture(scope="module")
def stored_more():
    return pickle.loads((FOLDER / "version-1-more.pickle").read_bytes())


@pytest.fixture(scope="module")
def raw():
    with open(FOLDER / "version-1.pickle", "rb") as file:
        return WithoutCarom(file).load()


def assert_has(value, cls, **expected):
    """The type, and exactly these values of these attributes. It may have others too."""
    assert type(value) is cls
    for name, wanted in expected.items():
        np.testing.assert_array_equal(getattr(value, name), wanted, name, strict=True)


def assert_spans(shape, lower, upper):
    """The shape's box, as its distances to six walls show it."""
    found = []
    for axis in np.vstack([-np.eye(3), np.eye(3)]):
        wall = box(20 * axis - 30 * (1 - abs(axis)) - 1, 20 * axis + 30 * (1 - abs(axis)) + 1)
        found.append(19 - np.squeeze(carom.distance(shape, wall).distance))
    np.testing.assert_allclose(found, [*np.negative(lower), *upper], atol=1e-6)


def public_values(result):
    names = [name for name in dir(result) if not name.startswith("_")]
    return {x: value for x in names if not callable(value := getattr(result, x))}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", FILES)
def test_every_format_version_has_files_that_open(name, version):
    assert pickle.loads((FOLDER / name.format(version)).read_bytes())["results"]


def test_stored_meshes(stored, stored_more):
    meshes = stored["shapes"][0], stored_more["surface"], stored_more["open"]
    expected = (FACES, True, True), (FACES, True, False), (FACES[1:], False, False)
    for mesh, (faces, closed, solid) in zip(meshes, expected, strict=True):
        assert_has(mesh, carom.Mesh, vertices=CORNERS, closed=closed, solid=solid, device="cpu")
        assert mesh.faces.tolist() == faces.tolist()
        assert mesh.bounds.tolist() == [[-0.5] * 3, [0.5] * 3]


def test_stored_cones_and_ellipsoids():
    cone, ellipsoid = pickle.loads((FOLDER / "version-2-more.pickle").read_bytes())["round"]
    assert_has(cone, carom.Cone, radius=1.0, height=2.0)
    assert_has(ellipsoid, carom.Ellipsoid, radii=[1.0, 2.0, 3.0])
    assert_spans(ellipsoid, [-1, -2, -3], [1, 2, 3])


def test_a_stored_moving_scene_and_its_impact():
    stored = pickle.loads((FOLDER / "version-2-more.pickle").read_bytes())
    hit = stored["impact"]
    assert [carom.time_of_impact(stored["moving scene"]), hit.time] == pytest.approx(
        [0.4] * 2, 1e-5
    )
    assert_has(hit, carom.Impact, body_a=0, body_b=1)
    np.testing.assert_allclose([hit.point, hit.normal], [[2.5, 0, 0], [1, 0, 0]], atol=1e-5)


def test_stored_ground_and_manifolds():
    stored = pickle.loads((FOLDER / "version-2-more.pickle").read_bytes())
    field, voxels, points = stored["ground"]
    assert_has(field, carom.HeightField, heights=[[0.0, 0], [1, 1]], spacing=(4.0, 2.0))
    assert_spans(voxels, [0, 0, 0], [1.5, 1, 0.5])
    assert_spans(points, [-1, -2, -2], [5, 2, 2])
    assert_has(stored["manifolds"], carom.Manifolds, distance=[-1.0], normal=[[0.0, 0, 1]])


def test_stored_curves_neighbours_and_closest_points():
    stored = pickle.loads((FOLDER / "version-2-more.pickle").read_bytes())
    assert_spans(stored["curves"], [-0.5] * 3, [2.5, 0.5, 0.5])
    floor = carom.HalfSpace([0, 0, 1], -1)
    assert carom.time_of_impact(stored["falling"], floor) == pytest.approx(0.25, abs=1e-4)
    assert_has(stored["near a body"], carom.Contacts, kind=[7], body=[-1])
    np.testing.assert_allclose(stored["near a body"].point, [[1, 0, -1]], atol=1e-9)
    assert_has(stored["neighbors"], carom.Neighbors, shifts=[[-1, 0]], vectors=[[-1.0, 0]])
    assert_has(stored["closest"], carom.Closest, distance=[1.5], gradient=[[1.0, 0, 0]])
    assert stored["closest"].barycentric.sum() == pytest.approx(1)


def test_a_stored_robot_its_edge_and_its_distance():
    stored = pickle.loads((FOLDER / "version-2-more.pickle").read_bytes())
    arm, ceiling = stored["robot"], carom.HalfSpace([0, 0, -1], -2)
    assert (len(arm.joints), len(arm.links), ("base", "hand") in arm.ignored) == (7, 9, True)
    # The hand is at 1.1, the crate reaches 1 above it, and the padding adds 0.125.
    for gap in (stored["gap"], carom.distance(arm.at(np.zeros(7)), ceiling)):
        assert (gap.distance, gap.body_a, gap.gradient.shape) == (0, 6, (7,))
    assert carom.distance(arm.at(np.zeros(7)), ceiling, signed=True).distance == pytest.approx(
        -0.225
    )
    walls = [carom.HalfSpace([-1, 0, 0], -x) for x in (1.9, 2.2)]
    assert [carom.collides(stored["edge"], wall) for wall in walls] == [True, False]


def test_stored_convex_shapes(stored):
    ball, block, capsule, cylinder, hull, ground = stored["shapes"][2:8]
    assert_has(ball, carom.Sphere, radius=0.25)
    assert_has(block, carom.Box, extents=[1.0, 2.0, 3.0])
    assert_has(capsule, carom.Capsule, radius=1.0, height=2.0)
    assert_has(cylinder, carom.Cylinder, radius=1.0, height=2.0)
    assert_has(hull, carom.Convex, points=CORNERS)
    assert_has(ground, carom.HalfSpace, normal=[0.0, 0.0, 2.0], offset=1.0)
    halves = [0.25] * 3, [0.5, 1, 1.5], [1, 1, 2], [1, 1, 1], [0.5] * 3
    for shape, half in zip((ball, block, capsule, cylinder, hull), halves, strict=True):
        assert_spans(shape, np.negative(half), half)
    assert carom.distance(ground, box([0, 0, 4], [1, 1, 5])).distance == pytest.approx(3.5)


def test_stored_placed_shapes(stored, stored_more):
    assert_spans(stored["shapes"][1], [0.25, -0.25, -0.375], [1.25, 0.75, 0.625])
    assert carom.distance(box(), stored_more["batch"]).distance == pytest.approx([1, 3])


def test_stored_scenes(stored):
    scene, configured = stored["shapes"][8:]
    assert (type(scene), len(scene), scene.device) == (carom.Scene, 2, "cpu")
    assert scene.names == ["cube", None, "other"]
    assert scene.collisions().tolist() == [[0, 2]]
    assert_spans(scene, [-0.5] * 3, [1.25, 0.75, 0.625])
    assert_spans(configured, [-0.5] * 3, [3.5, 0.5, 0.5])
    assert carom.collides(configured, box()).tolist() == [True]
    with pytest.raises(carom.InputError, match="already has a body named 'other'"):
        scene.add(box(), name="other")


def test_a_stored_scene_keeps_its_filters(stored_more):
    # All five bodies coincide. The first two ignore each other, and masks part the other pairs.
    assert stored_more["scene"].collisions().tolist() == [[0, 2], [0, 4], [1, 2], [1, 4], [3, 4]]


def test_stored_motions(stored, stored_more):
    squashed, slide = stored["motions"]
    assert squashed.start.tolist() == CORNERS.tolist()
    assert squashed.end.tolist() == (CORNERS * [1, 1, 0.5] + [3, 0, 0]).tolist()
    post = box([2, -9, -9], [2.5, 9, 9])
    assert carom.time_of_impact(squashed, post) == pytest.approx(1.5 / 3, abs=1e-4)
    assert carom.time_of_impact(slide, post) == pytest.approx(0.75 / 3.25, abs=1e-4)
    # The corner at (2, 1) has y = 2 sin(angle) + cos(angle), which is 2 at tan(angle) = 3/4.
    time = carom.time_of_impact(stored_more["turn"], box([-9, 2, -9], [9, 3, 9]))
    assert time == pytest.approx(np.arctan(0.75) / (np.pi / 2), abs=1e-4)


def test_stored_indexes(stored, stored_more):
    flat, swept = stored["index"], stored_more["index"]
    assert (len(flat), flat.pairs().tolist()) == (3, [[0, 1]])
    probes = [[-1, -1, 0, 0], [2, 2, 3, 3], [4, 4, 5, 5], [2.1, 2.1, 2.9, 2.9]]
    assert flat.query(probes).tolist() == [[0, 0], [1, 1], [1, 2], [2, 2]]
    assert swept.query([[3, 1, 1, 4, 2, 2]]).tolist() == [[0, 1]]
    assert "method='sweep'" in repr(swept)


def test_a_stored_field(stored, raw):
    field = stored["field"]
    samples, lower, spacing = (raw["field"].state[x] for x in ("samples", "lower", "spacing"))
    assert field.error == pytest.approx(0.36086066986871174, rel=1e-12)
    np.testing.assert_allclose(field.bounds, [lower, np.add(lower, 3 * spacing)], rtol=1e-12)
    nodes = np.indices((4, 4, 4)).reshape(3, -1).T * spacing + lower
    np.testing.assert_allclose(field(nodes), samples.ravel() * spacing, atol=1e-6)
    # The centre is interpolated, so it is not the true -0.5. Beyond the grid the shape is measured.
    assert field([[0, 0, 0], [3, 0, 0]]) == pytest.approx([-0.6999451 * spacing, 2.5])


def test_stored_managers(stored, stored_more):
    part = pytest.importorskip("trimesh").creation.box()
    assert stored["manager"].in_collision_single(part, return_names=True) == (True, {"cube"})
    assert stored["manager"].min_distance_single(part, pose(shift=[3, 0, 0])) == pytest.approx(2)
    distance, name = stored_more["manager"].min_distance_single(part, return_name=True)
    assert (distance, name) == (pytest.approx(3.5), ("crate", 7))


def test_stored_methods(stored, stored_more):
    expected = [
        *((name, {}) for name in ("Brute", "Chromatic", "Grid")),
        ("Hybrid", {"update": "hybrid", "split": "mean"}),
        ("KDop", {"k": 18, "axis": "variance", "split": "mean"}),
        ("Octree", {"levels": 3}),
        *((name, {}) for name in ("Stream", "Sweep", "Tree")),
        ("Visibility", {"resolution": 64}),
        ("Hybrid", {"update": "top-down", "split": "center"}),
        ("KDop", {"k": 26, "axis": "longest", "split": "median"}),
        ("Octree", {"levels": 2}),
        ("Visibility", {"resolution": 32}),
    ]
    methods = stored["methods"] + stored_more["methods"]
    for method, (name, parameters) in zip(methods, expected, strict=True):
        cls = getattr(carom.methods, name)
        assert_has(method, cls, name=name.lower(), **parameters)
        assert method in {cls(**parameters)}


def test_stored_results_have_every_value_that_the_file_holds(stored, raw):
    crossing, *records = stored["results"][:8]
    state, *states = (result.state for result in raw["results"][:8])
    arrays = {name: state[name] for name in ("pairs", "batch", "segments")}
    assert_has(crossing, carom.Intersections, **arrays)
    names = "Contacts", "Impacts", "Distance", "Penetration", "Closest", "RayHits", "Clash"
    for record, name, state in zip(records, names, states, strict=True):
        assert len(state["fields"]) >= 4
        assert_has(record, getattr(carom, name), **state["fields"])
    assert [len(result) for result in stored["results"][:3]] == [12, 16, 52]
    assert (records[-1].ids, records[-1].names) == ((0, 2), ("cube", "other"))


def test_a_stored_batch_of_distances(stored_more):
    found = stored_more["results"][1]
    assert_has(found, carom.Distance, distance=[1.0, 3.0], body_a=[-1, -1], body_b=[-1, -1])
    assert (found.point_b - found.point_a).tolist() == [[1, 0, 0], [3, 0, 0]]
    assert found.normal.tolist() == [[1, 0, 0]] * 2  # which version 1 did not store


def test_stored_trimesh_records(stored):
    contact, gap = stored["results"][8:]
    assert_has(contact, ContactData, depth=0.25, normal=[1.0, 0, 0], point=[0.375, -0.5, -0.5])
    assert_has(gap, DistanceData, distance=2.0)
    assert gap.point("cube").tolist() == [0.5, -0.5, -0.5]
    assert gap.point("__external").tolist() == [2.5, -0.5, -0.5]
    for record in (contact, gap):
        assert record.names == {"cube", "__external"}
        assert record.index("cube") == record.index("__external") == -1


def test_stored_stats(stored, stored_more):
    plain = {"volume_tests": 144, "primitive_tests": 24, "volume_updates": 0, "survivors": ()}
    staged = {"volume_tests": 375, "primitive_tests": 24, "volume_updates": 4}
    staged["survivors"] = ("level 1", 1), ("level 2", 9)
    found = stored["results"][0].stats, *stored_more["stats"], stored_more["results"][0].stats
    for stats, expected in zip(found, (plain, plain, staged, staged), strict=True):
        assert type(stats) is type(carom.intersections(box(), box()).stats)
        assert {name: getattr(stats, name) for name in expected} == expected


def test_stored_errors(stored_more):
    assert [(type(error), error.args) for error in stored_more["errors"]] == [
        (carom.CaromError, ("any",)),
        (carom.InputError, ("bad input",)),
        (carom.TooManyPairs, ("too many",)),
    ]
    error = stored_more["missing dask"]
    assert type(error) is type(missing_dask_error())
    assert (error.args, error.msg) == (("no dask",), "no dask")


def test_every_result_keeps_its_values_and_carries_the_version():
    for result in one_of_each()["results"]:
        assert result.__getstate__()["version"] == FORMAT_VERSION
        np.testing.assert_equal(
            public_values(pickle.loads(pickle.dumps(result))), public_values(result)
        )


if __name__ == "__main__":
    for name, make in FILES.items():
        if not (path := FOLDER / name.format(FORMAT_VERSION)).exists():
            content = pickle.dumps(make(), protocol=4)
            with open(path, "xb") as file:
                file.write(content)
