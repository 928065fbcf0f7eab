import pickle
import re

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.shapes.device.face_index import face_index
from tests import samples
from tests.gpu import inputs
from tests.gpu.inputs import FULL_SIZE

PROPERTIES = "vertices faces edges bounds closed solid degenerate_faces duplicate_faces"


def assert_same_distance(gpu, found, expected, size=1.0, has_walls=False):
    """Faces may tie, also with the walls of a height field, so points are checked by their gap."""
    distance, points = gpu.host(found.distance), gpu.host(found.point_b - found.point_a)
    np.testing.assert_array_equal(distance == 0, expected.distance == 0)
    np.testing.assert_allclose(distance, expected.distance, rtol=0, atol=1e-9 * size)
    finite = np.isfinite(distance)
    gaps = np.linalg.norm(points[finite] / size, axis=1)
    np.testing.assert_allclose(gaps, distance[finite] / size, rtol=0, atol=1e-9)
    assert np.isnan(points[~finite]).all()
    decided = (expected.body_b < 0) | (expected.distance > 0)  # else any pair of bodies may show
    decided &= not has_walls
    np.testing.assert_array_equal(gpu.host(found.face_a)[decided] < 0, expected.face_a[decided] < 0)
    np.testing.assert_array_equal(gpu.host(found.body_b) < 0, expected.body_b < 0)


def assert_same_answers(gpu, a, b, poses, size=1.0, base=None):
    on_cpu = a if base is None else a.at(base), b.at(poses)
    on_gpu = gpu(a) if base is None else gpu(a).at(gpu(base)), gpu(b).at(gpu(poses))
    gpu.assert_same(carom.collides(*on_gpu), carom.collides(*on_cpu))
    found, expected = carom.intersections(*on_gpu), carom.intersections(*on_cpu)
    gpu.assert_same(found, expected)
    gpu.assert_same(found.segments, expected.segments)
    assert_same_distance(gpu, carom.distance(*on_gpu), carom.distance(*on_cpu), size)
    return expected


def shapes():
    vertices, faces = samples.box_arrays((0, 0, 0), (3, 3, 3))
    flipped = np.vstack([faces[:1, ::-1], faces[1:]])
    shells = [(vertices, faces), (vertices * [-1, 1, 1] + [4, 0, 0], faces)]  # one is mirrored
    shells += [(vertices / 4 + 0.125, faces[:, ::-1]), (vertices / 3 + [0, 3, 0], flipped)]
    return {
        "box": carom.Mesh(vertices, faces),
        "soup": carom.Mesh(*samples.soup(vertices[faces])),
        "unoriented": carom.Mesh(vertices, flipped),
        "shells": carom.Mesh(*samples.joined(*shells)),
        "open": carom.Mesh(vertices, faces[1:]),
        "open solid": carom.Mesh(vertices, np.vstack([faces[1:], faces[1:]])[1:], solid=True),
        "room": carom.Mesh(vertices, faces, solid=False),
        "lattice": inputs.lattice_mesh(0),
        "one face": carom.Mesh(vertices, faces[:1]),
        "empty": inputs.empty_mesh(),
    }


@pytest.mark.parametrize("name", shapes())
def test_a_mesh_has_the_same_properties_and_inside(gpu, name):
    mesh = shapes()[name]
    solid = mesh._solid
    built = carom.Mesh(gpu(mesh.vertices), gpu(mesh.faces), solid=solid)
    for each in (built, mesh.to("cuda"), pickle.loads(pickle.dumps(built))):
        assert each.device == gpu.device.name
        for field in PROPERTIES.split():
            gpu.assert_same(getattr(each, field), getattr(mesh, field))
    np.testing.assert_array_equal(built.to("cpu").vertices, mesh.vertices)
    points = np.random.default_rng(0).integers(-2, 9, (500, 3)) / 2
    for query in (carom.closest_points, carom.signed_distance, carom.contains):
        gpu.assert_same(query(built, gpu(points)), query(mesh, points))
    components = [samples.box_arrays((k, 0, 0), (k + 0.25, 0.25, 0.25)) for k in (-9, 0)]
    crumbs, poses = carom.Mesh(*samples.joined(*components)), inputs.random_poses(0, 200, 3)
    assert_same_answers(gpu, mesh, crumbs, poses)
    assert_same_answers(gpu, crumbs, mesh, poses)


@pytest.mark.large
def test_a_hundred_thousand_poses(gpu):
    ring, poses = inputs.ring(8), inputs.random_poses(1, FULL_SIZE, 2.5)
    expected = carom.collides(ring, ring.at(poses))
    assert 0.05 < expected.mean() < 0.95
    gpu.assert_same(carom.collides(gpu(ring), gpu(ring).at(gpu(poses))), expected)


@pytest.mark.large
def test_meshes_of_a_hundred_thousand_faces(gpu):
    ring = inputs.ring(224)
    assert len(assert_same_answers(gpu, ring, ring, inputs.random_poses(2, 12, 1.5))) > 1000
    points = np.random.default_rng(0).normal(0, 0.02, (FULL_SIZE, 3))
    points += ring.vertices[ring.faces[:FULL_SIZE, 0]]
    for query in (carom.closest_points, carom.signed_distance):
        gpu.assert_same(query(gpu(ring), gpu(points)), query(ring, points))


@pytest.mark.parametrize("scale", [1.0, 2.0**-600, 2.0**90])
def test_lattices_at_any_scale(gpu, scale):
    a, b = (inputs.lattice_mesh(seed, 30) for seed in (1, 2))
    a, b = (carom.Mesh(mesh.vertices * scale, mesh.faces) for mesh in (a, b))
    poses = inputs.lattice_poses(0, 60)
    poses[:, :3, 3] *= scale
    assert len(assert_same_answers(gpu, a, b, poses, scale))


def test_sheared_scaled_and_far_poses(gpu):
    ring, poses = inputs.ring(), inputs.random_poses(3, 100, 2, strain=0.4)
    base = inputs.random_poses(4, 100, 0.1, strain=0.4)
    assert len(assert_same_answers(gpu, ring, ring, poses, base=base))
    poses[:, :3, 3] += 2.0**30
    base[:, :3, 3] += 2.0**30
    assert len(assert_same_answers(gpu, ring, ring, poses, size=2.0**12, base=base))


def test_margins_and_limits(gpu):
    cube, gaps = samples.box(), np.arange(12) / 4
    positions = np.outer(1 + gaps, [1, 0, 0])
    on_cpu, on_gpu = (
        (cube, cube.at(position=positions)),
        (gpu(cube), gpu(cube).at(position=gpu(positions))),
    )
    for limit in (0.0, 0.5, gaps, np.maximum(gaps - 1e-6, 0), gaps[::-1]):
        gpu.assert_same(
            carom.collides(*on_gpu, margin=gpu(limit)), carom.collides(*on_cpu, margin=limit)
        )
        found = carom.distance(*on_gpu, max_distance=gpu(limit))
        assert_same_distance(gpu, found, carom.distance(*on_cpu, max_distance=limit))


def test_one_pose_gives_plain_numbers_and_the_nearest_faces(gpu):
    ring, pose = inputs.ring(), inputs.random_poses(5, 1, 9)[0]
    a, b = gpu(ring), gpu(ring).at(pose)
    assert carom.collides(a, b) is False
    assert carom.collides(a, a.at(position=[0.1, 0, 0])) is True
    gap = carom.distance(a, b)
    assert gap.distance == pytest.approx(carom.distance(ring, ring.at(pose)).distance, abs=1e-12)
    faces = (carom.Mesh(ring.vertices, ring.faces[[face]]) for face in (gap.face_a, gap.face_b))
    assert carom.distance(next(faces), next(faces).at(pose)).distance == pytest.approx(gap.distance)
    none = gpu(ring).at(gpu(np.empty((0, 4, 4))))
    assert len(carom.collides(a, none)) == len(carom.intersections(a, none)) == 0
    assert len(carom.distance(a, none).distance) == 0


def test_points_against_a_batch_of_poses(gpu):
    ring, poses = inputs.ring(), inputs.random_poses(6, 300, 1, strain=0.2)
    for points in (np.random.default_rng(0).normal(size=(300, 3)), np.array([0.1, 0.2, 0.3])):
        for query in (carom.closest_points, carom.signed_distance):
            found = query(gpu(ring).at(gpu(poses)), gpu(points))
            gpu.assert_same(found, query(ring.at(poses), points))


@pytest.mark.large
def test_a_union_of_shells_at_a_batch_of_poses_and_after_an_update(gpu):
    mesh, poses = shapes()["shells"], inputs.random_poses(0, 300, 1)
    points, on_gpu = np.random.default_rng(0).uniform(-2, 2, (300, 3)), mesh.to("cuda")
    for vertices in (mesh.vertices, mesh.vertices + (np.arange(32)[:, None] // 8 == 2) * 2.5):
        mesh.update(vertices), on_gpu.update(gpu(vertices))
        found = carom.signed_distance(on_gpu.at(gpu(poses)), gpu(points))
        gpu.assert_same(found, carom.signed_distance(mesh.at(poses), points))


def test_self_intersections_of_a_hundred_thousand_faces(gpu):
    mesh = carom.Mesh(*inputs.tangled_ring(224))
    found, expected = carom.self_intersections(gpu(mesh)), carom.self_intersections(mesh)
    assert len(expected) > 1000
    gpu.assert_same(found, expected)
    gpu.assert_same(found.segments, expected.segments)


@pytest.mark.parametrize("shared", [True, False])
def test_self_intersections_of_frames_on_a_lattice(gpu, monkeypatch, shared):
    monkeypatch.setattr("carom.backends.cuda.self_intersections._ROWS_PER_RUN", 400)
    mesh, random = inputs.lattice_mesh(3, shared=shared), np.random.default_rng(0)
    frames = random.integers(0, 4, (11, *mesh.vertices.shape))
    frames[4] = 0
    for groups in (None, np.arange(len(mesh.vertices)) // 20 - 1):
        given = gpu(frames.astype(float))
        found = carom.self_intersections(gpu(mesh), given, groups=gpu(groups))
        given[...] = 0
        expected = carom.self_intersections(mesh, frames, groups=groups)
        gpu.assert_same(found, expected)
        gpu.assert_same(found.segments, expected.segments)
    one = carom.self_intersections(gpu(mesh), gpu(frames), first=True, groups=groups)
    assert gpu.host(one.batch).tolist() == sorted(set(expected.batch.tolist()))
    every = np.column_stack([expected.batch, expected.pairs]).tolist()
    assert all(
        row in every for row in np.column_stack([gpu.host(one.batch), gpu.host(one.pairs)]).tolist()
    )
    poses = inputs.random_poses(0, 5, 1)
    placed = gpu(mesh).at(gpu(poses))
    gpu.assert_same(carom.self_intersections(placed), carom.self_intersections(mesh.at(poses)))
    gpu.assert_same(carom.collides(placed), carom.collides(mesh.at(poses)))
    gpu.assert_same(pickle.loads(pickle.dumps(found)).segments, expected.segments)


def test_an_update_refits_and_then_rebuilds(gpu):
    points, cells = workloads.sheet(40)
    vertices, faces = samples.soup(points[cells])
    mesh, random = carom.Mesh(gpu(vertices), faces), np.random.default_rng(0)

    def curve_after(*frames):
        for frame in frames:
            mesh.update(gpu(frame))
            expected = carom.self_intersections(carom.Mesh(frame, faces))
            gpu.assert_same(carom.self_intersections(mesh), expected)
        return face_index(mesh._state, "self-intersections").known[0]

    first = curve_after(vertices)
    assert curve_after(vertices * 1.01) is first
    for moved in (points + random.normal(0, 0.02, points.shape), points[::-1] ** 3):
        curve_after(*[moved[cells].reshape(-1, 3)] * 2)
    first, shuffled = curve_after(vertices, vertices), random.permutation(points[cells])
    assert curve_after(*[shuffled.reshape(-1, 3)] * 2) is not first
    mesh.update(gpu(vertices[:3]), [[0, 1, 2]])
    assert repr(mesh) == f"Mesh(3 vertices, 1 faces, surface, on {gpu.device.name})"


def test_a_refitted_tree_culls_far_from_the_origin_and_with_outliers(gpu):
    points, cells = inputs.tangled_ring(64)
    vertices, faces = samples.soup(points[cells])
    mesh, rows = carom.Mesh(gpu(vertices), faces), np.arange(len(vertices))[:, None]
    usual = carom.self_intersections(mesh).stats
    faces_apart = vertices + (rows >= len(rows) // 2) * 1e9
    for moved in (vertices + 1e9, vertices * 1e-100, vertices + (rows == 9) * 1e20, faces_apart):
        mesh.update(gpu(moved))
        found = carom.self_intersections(mesh)
        gpu.assert_same(found, carom.self_intersections(carom.Mesh(moved, faces)))
        assert found.stats.volume_tests < 3 * usual.volume_tests
        assert found.stats.primitive_tests < 2 * usual.primitive_tests


def test_a_seam_that_opens_gives_new_components(gpu):
    vertices, faces = samples.joined(*[samples.box_arrays((0, 0, 0), (1, 1, 1))] * 2)
    mesh, holder = carom.Mesh(gpu(vertices), faces), gpu(samples.box((8, 8, 8), (12, 12, 12)))
    assert not carom.collides(holder, mesh)
    vertices[8:] += 9
    mesh.update(gpu(vertices))
    assert carom.collides(holder, mesh)


def test_what_a_mesh_shows_is_not_what_it_holds(gpu):
    mesh = gpu(samples.box())
    mesh.vertices[...] = 7
    gpu.assert_same(mesh.vertices, samples.box().vertices)


def bad_calls(mesh, move):
    nan, flat = np.full((8, 3), np.nan), np.stack([np.eye(4), np.diag([1, 0, 1, 1])])
    return [
        lambda: carom.Mesh(move(nan), move(samples.CUBE_FACES)),
        lambda: carom.Mesh(mesh.vertices, move(samples.CUBE_FACES - 1)),
        lambda: carom.Mesh(mesh.vertices, move(samples.CUBE_FACES + 0.5)),
        lambda: mesh.update(move(np.zeros((7, 3)))),
        lambda: mesh.update(move(nan)),
        lambda: mesh.moving_to(move(np.zeros((8, 2)))),
        lambda: mesh.at(move(flat)),
        lambda: mesh.at(move(np.eye(3))),
        lambda: mesh.at(position=move(nan)),
        lambda: mesh.at(position=move(np.ones((2, 3))), rotation=move(np.ones((3, 3, 3)))),
        lambda: carom.collides(mesh.at(move(flat[:1])), mesh.at(position=move(np.ones((2, 3))))),
        lambda: carom.collides(mesh, mesh, margin=move(np.ones(2))),
        lambda: carom.self_intersections(mesh, move(np.stack([np.zeros((8, 3)), nan]))),
        lambda: carom.self_intersections(mesh, move(nan)),
        lambda: carom.closest_points(mesh, move(nan)),
        lambda: carom.contacts(mesh, within=1, groups=move(np.zeros(3, int))),
        lambda: carom.time_of_impact(mesh),
    ]


def test_bad_input_is_named_as_on_the_cpu_and_changes_nothing(gpu):
    cube, on_gpu = samples.box(), gpu(samples.box())
    for reference, call in zip(bad_calls(cube, lambda x: x), bad_calls(on_gpu, gpu), strict=True):
        with pytest.raises(carom.InputError) as on_cpu:
            reference()
        with pytest.raises(carom.InputError, match=re.escape(str(on_cpu.value).split("; got")[0])):
            call()
    gpu.assert_same(on_gpu.vertices, cube.vertices)


def test_a_gap_that_equals_the_limit_is_within_it(gpu):
    a, b = (inputs.lattice_mesh(seed, 6, shared=False) for seed in (0, 99))
    poses = inputs.lattice_poses(0, 200, 6)
    expected = carom.distance(a, b.at(poses))
    found = carom.distance(gpu(a), gpu(b).at(poses), max_distance=expected.distance)
    assert_same_distance(gpu, found, expected)


def test_the_plane_of_a_hole_is_outside(gpu):
    vertices, faces = samples.box_arrays((0, 0, 0), (3, 3, 3))
    mesh, points = carom.Mesh(vertices, faces[1:], solid=True), np.array([[0, 0.5, 1], [0, 1, 2.5]])
    assert not carom.contains(mesh, points).any()
    assert not gpu.host(carom.contains(gpu(mesh), gpu(points))).any()


def test_a_motion_pickles(gpu):
    cube = gpu(samples.box())
    motion = pickle.loads(pickle.dumps(cube.moving_to(cube.vertices + 1)))
    gpu.assert_same(motion.end, samples.box().vertices + 1)
