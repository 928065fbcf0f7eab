"""Every kind of shape in the queries that run on the CPU's own traversals."""

import pickle
import re

import numpy as np
import pytest

import carom
from carom.backends.cuda.bodies import broad_phase
from carom.shapes.device import snapshot
from tests import samples
from tests.gpu import inputs
from tests.gpu.test_meshes import assert_same_distance

pytestmark = pytest.mark.large  # the CPU's own tests check the bounds of these traversals

SHAPES = {
    "sphere": lambda: carom.Sphere(0.7),
    "box": lambda: carom.Box([1, 1.5, 0.5]),
    "capsule": lambda: carom.Capsule(0.3, 1),
    "cylinder": lambda: carom.Cylinder(0.5, 1.2),
    "cone": lambda: carom.Cone(0.6, 1.4),
    "ellipsoid": lambda: carom.Ellipsoid([0.9, 0.5, 0.3]),
    "hull": lambda: carom.Convex(inputs.ball(0.8).vertices * [1, 0.8, 0.6]),
    "ring": lambda: inputs.ring(8),
    "slivers": inputs.slanted_rod,
    "points": lambda: carom.Points(inputs.ring(8).vertices, radius=np.linspace(0, 0.2, 64)),
    "curves": lambda: carom.Curves(inputs.ring(8).vertices, inputs.ring(8).edges[::3], radius=0.1),
    "voxels": lambda: carom.Voxels(np.argwhere(np.tri(4)[:, :, None] * np.ones(3)) - 2, 0.3),
    "terrain": lambda: carom.HeightField(np.sin(np.arange(20)).reshape(4, 5) / 3, 0.3),
    "ground": lambda: carom.HalfSpace([0, 0.2, 1], -1.5),
}
CONVEX = [*list(SHAPES)[:7], "ground"]


def assert_close(gpu, found, expected, tolerance=1e-9):
    np.testing.assert_allclose(gpu.host(found), expected, rtol=0, atol=tolerance, strict=True)


def assert_same_impacts(gpu, on_gpu, on_cpu, **options):
    """A time is any within the tolerance, so the two may differ by that."""
    found, expected = (carom.first_impact(*x, tolerance=1e-9, **options) for x in (on_gpu, on_cpu))
    assert_close(gpu, found.time, expected.time, 1e-6)
    later = (expected.time > 0) & (expected.time < np.inf)
    for name in ("body_a", "body_b"):
        np.testing.assert_array_equal(
            gpu.host(getattr(found, name))[later], getattr(expected, name)[later]
        )
    np.testing.assert_allclose(gpu.host(found.normal)[later], expected.normal[later], atol=1e-3)
    assert np.isnan(gpu.host(found.point)[expected.time == np.inf]).all()
    margin = options.get("min_distance", 0.0)
    gpu.assert_same(carom.collides(*on_gpu, margin=margin), expected.time <= 1)
    return expected


def both_scenes(names, poses):
    shapes = [SHAPES[name]() for name in names]
    scenes = carom.Scene(), carom.Scene(device="cuda")
    for scene in scenes:
        for k, pose in enumerate(poses):
            scene.add(shapes[k % len(shapes)].at(pose), layers=1 << k % 3, mask=~(1 << k % 7))
        scene.remove(scene.add(shapes[0]))
        scene.add(SHAPES["ground"]().at(position=[0, 0, poses[:, 2, 3].min(initial=0) + 1]))
    return scenes


def nudged(poses, seed, reach):
    """Each turned by a little, and moved."""
    steps = inputs.random_poses(seed, poses.size // 16, reach).reshape(poses.shape)
    steps[..., :3, :3] = inputs.small_turns(seed, poses.size // 16).reshape(*poses.shape[:-2], 3, 3)
    return poses @ steps


@pytest.mark.parametrize(("rows", "others"), [(40, ("box", "hull", "ring"))])
@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_against_the_others(gpu, name, rows, others):
    shape, poses = SHAPES[name](), inputs.random_poses(0, rows, 1.6)
    for other in (SHAPES[each]() for each in others):
        on_cpu, on_gpu = (shape, other.at(poses)), (gpu(shape), gpu(other).at(gpu(poses)))
        for margin in (0.0, np.linspace(0, 0.5, rows)):
            expected = carom.collides(*on_cpu, margin=margin)
            gpu.assert_same(carom.collides(*on_gpu, margin=margin), expected)
        gaps = carom.distance(*on_gpu), carom.distance(*on_cpu)
        assert_same_distance(gpu, *gaps, has_walls=name == "terrain")
        ends = nudged(poses, 1, 2)
        moving = on_gpu[1].moving_to(gpu(ends)), on_cpu[1].moving_to(ends)
        assert_same_impacts(gpu, (on_gpu[0], moving[0]), (shape, moving[1]))


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("rows", [200])
def test_points_and_rays(gpu, name, rows):
    shape, random = SHAPES[name](), np.random.default_rng(0)
    points, ways = random.normal(size=(2, rows, 3))
    for poses in (inputs.random_poses(1, 1, 0.3)[0], inputs.random_poses(2, rows, 0.5)):
        on_cpu, on_gpu = shape.at(poses), gpu(shape).at(gpu(poses))
        for query in (carom.closest_points, carom.signed_distance, carom.contains):
            gpu.assert_same(query(on_gpu, gpu(points)), query(on_cpu, points))
        for limit in (np.inf, random.uniform(0, 2, rows)):
            found = carom.closest_points(on_gpu, gpu(points), max_distance=limit)
            gpu.assert_same(found, carom.closest_points(on_cpu, points, max_distance=limit))
            found = carom.raycast(on_gpu, gpu(points), gpu(ways - points), max_distance=limit)
            gpu.assert_same(found, carom.raycast(on_cpu, points, ways - points, max_distance=limit))


@pytest.mark.parametrize("name", CONVEX)
@pytest.mark.parametrize("rows", [60])
def test_convex_penetration(gpu, monkeypatch, name, rows):
    monkeypatch.setattr("carom.backends.cuda.bodies.distance.ask_host", None)
    shape, poses = SHAPES[name](), inputs.random_poses(3, rows, 1.3)
    for other in (SHAPES["cylinder"](), samples.box()):
        expected = carom.penetration(shape, other.at(poses))
        found = carom.penetration(shape, gpu(other).at(gpu(poses)))
        assert_close(gpu, found.depth, expected.depth)
        for field in ("normal", "point_a", "point_b"):
            assert_close(gpu, getattr(found, field), getattr(expected, field), 1e-4)


@pytest.mark.parametrize(("count", "rows"), [(0, 5), (12, 5), (700, 5)])
def test_a_scene_of_every_shape(gpu, count, rows):
    reach = 1.4 * count ** (1 / 3)
    on_cpu, on_gpu = both_scenes(list(SHAPES)[:-1], inputs.random_poses(4, count, reach))
    for margin in (0.0, 0.2):
        gpu.assert_same(on_gpu.collisions(margin=margin), on_cpu.collisions(margin=margin))
    tool, places = SHAPES["capsule"](), inputs.random_poses(5, 4 * rows, reach + 1)
    gpu.assert_same(
        carom.collides(tool.at(places), on_gpu), carom.collides(tool.at(places), on_cpu)
    )
    for other in (None, tool.at(places[:rows])):
        found, expected = (carom.distance(x, other, each=True) for x in (on_gpu, on_cpu))
        assert_close(gpu, found.distance, expected.distance)
    origins, ways = np.random.default_rng(0).normal(0, reach + 1, (2, 20 * rows, 3))
    expected = carom.raycast(on_cpu, origins, ways)
    gpu.assert_same(carom.raycast(on_gpu, gpu(origins), gpu(ways)), expected)
    ends = nudged(places, 6, 3)
    paths = tool.at(gpu(places)).moving_to(gpu(ends)), tool.at(places).moving_to(ends)
    assert_same_impacts(gpu, (paths[0], on_gpu), (paths[1], on_cpu), min_distance=0.05)


@pytest.mark.parametrize("count", [6, 520])
def test_batches_of_scenes(gpu, count):
    rows = 4
    on_cpu, on_gpu = both_scenes(CONVEX[:-1], inputs.random_poses(7, count, 1))
    reach = 1.2 * count ** (2 / 3) + 1
    poses = inputs.random_poses(8, rows * (count + 1), reach).reshape(rows, count + 1, 4, 4)
    poses[:, -1] = samples.pose(np.eye(3), [0, 0, -1.3 * reach])
    placed, gpu_placed = on_cpu.at(poses), on_gpu.at(gpu(poses))
    gpu.assert_same(carom.collides(gpu_placed), carom.collides(placed))
    for each in (False, True):
        found, expected = (carom.distance(x, signed=True, each=each) for x in (gpu_placed, placed))
        assert_close(gpu, found.distance, expected.distance)
        gpu.assert_same(found.body_b, expected.body_b)
    origins, ways = np.random.default_rng(0).normal(0, reach, (2, rows, 3))
    expected = carom.raycast(placed, origins, ways)
    gpu.assert_same(carom.raycast(gpu_placed, gpu(origins), gpu(ways)), expected)
    ends = nudged(poses, 9, 3)
    ends[:, -1] = poses[:, -1]
    assert_same_impacts(gpu, (gpu_placed.moving_to(gpu(ends)),), (placed.moving_to(ends),))


def test_what_only_the_cpu_can_answer_comes_back_to_the_device(gpu):
    ring, poses = inputs.ring(8), inputs.random_poses(0, 6, 1.2)
    on_cpu, on_gpu = (ring, ring.at(poses)), (gpu(ring), gpu(ring).at(gpu(poses)))
    gpu.assert_same(carom.penetration(*on_gpu), carom.penetration(*on_cpu))
    gpu.assert_same(carom.collides(*on_gpu, margin=-0.1), carom.collides(*on_cpu, margin=-0.1))
    found, expected = (carom.distance(*each, signed=True) for each in (on_gpu, on_cpu))
    assert (expected.distance < 0).any()
    assert_close(gpu, found.distance, expected.distance)
    scenes = both_scenes(["box", "ring"], poses)
    gpu.assert_same(scenes[1].collisions(margin=-0.1), scenes[0].collisions(margin=-0.1))
    gpu.assert_same(*(carom.manifolds(scene, within=0.1) for scene in scenes[::-1]))
    slide = SHAPES["box"]().at(position=[[0, 0, 9]]).moving_to(position=[0, 0, -9])
    times = (carom.time_of_impact(slide, scene, min_distance=-0.1) for scene in scenes[::-1])
    gpu.assert_same(*times)


@pytest.mark.parametrize("rows", [50])
def test_a_mesh_that_deforms_is_refitted_on_the_device(gpu, monkeypatch, rows):
    ring, builds, build = inputs.ring(12), [], snapshot.face_hierarchy
    monkeypatch.setattr(snapshot, "face_hierarchy", lambda *x: builds.append(1) or build(*x))
    mesh, rest, random = (
        carom.Mesh(gpu(ring.vertices), ring.faces),
        ring.vertices,
        np.random.default_rng(0),
    )
    points = random.normal(size=(rows, 3))
    for vertices, count in [
        (rest, 1),
        (rest * 1.1 + 0.5, 1),
        (rest[:, ::-1] * 2.0**-40, 1),
        (random.permutation(rest), 2),
    ]:
        ring.update(vertices), mesh.update(gpu(vertices))
        near = points * abs(vertices).max()
        gpu.assert_same(carom.closest_points(mesh, gpu(near)), carom.closest_points(ring, near))
        assert len(builds) == count


def test_more_body_pairs_than_a_listing_holds(gpu, monkeypatch):
    monkeypatch.setattr(broad_phase, "_LEAST_ROOM", 4)
    monkeypatch.setattr(broad_phase, "_MOST_ROOM", 16)
    on_cpu, on_gpu = both_scenes(["box", "ring"], inputs.random_poses(0, 40, 1.5))
    expected = on_cpu.collisions()
    assert len(expected) > 100
    gpu.assert_same(on_gpu.collisions(), expected)
    with pytest.raises(carom.TooManyPairs):
        on_gpu.collisions(max_pairs=len(expected) - 1)
    tool = carom.Sphere(0.1).at(inputs.random_poses(1, 50, 4))
    assert_same_distance(gpu, carom.distance(tool, on_gpu), carom.distance(tool, on_cpu))
    ring, poses = inputs.ring(), inputs.random_poses(2, 50, 1)
    found = carom.intersections(gpu(ring), gpu(ring).at(poses))
    gpu.assert_same(found, carom.intersections(ring, ring.at(poses)))


def test_two_large_scenes_far_apart_pair_few_bodies(gpu, monkeypatch):
    (a, gpu_a), (b, gpu_b) = (
        scenes := [(carom.Scene(), carom.Scene(device="cuda")) for _ in range(2)]
    )
    for k, both in enumerate(scenes):
        for place in np.random.default_rng(k).uniform(0, 100, (600, 3)) + 300 * k:
            for scene in both:
                scene.add(carom.Sphere(1).at(position=place))
    assert carom.distance(gpu_a, gpu_b).distance == pytest.approx(carom.distance(a, b).distance)
    work = broad_phase.workspace(gpu.device, broad_phase.PAIRS)
    assert work.count(broad_phase.PAIRS) < 600


def test_placed_shapes_and_motions_pickle_on_their_device(gpu):
    poses, ball = inputs.random_poses(0, 9, 2), carom.Sphere(1)
    placed = pickle.loads(pickle.dumps(carom.Box([1, 1, 1]).at(gpu(poses))))
    expected = carom.Box([1, 1, 1]).at(poses)
    gpu.assert_same(carom.collides(placed, ball), carom.collides(expected, ball))
    motion = pickle.loads(pickle.dumps(placed.moving_to(position=[0, 0, 5])))
    assert_same_impacts(gpu, (motion, ball), (expected.moving_to(position=[0, 0, 5]), ball))


def test_bad_poses_and_motions_are_named_as_on_the_cpu(gpu):
    poses, ball = np.tile(np.eye(4), (3, 1, 1)), carom.Sphere(1)
    stretched, turned = poses.copy(), poses.copy()
    stretched[1, 0, 0], turned[2, :2, :2] = 2, -np.eye(2)

    def calls(move, device):
        scene = carom.Scene(device=device)
        scene.add(samples.box()), scene.add(ball), scene.add(ball)
        return [
            lambda: ball.at(move(stretched)),
            lambda: ball.at(move(poses)).moving_to(move(turned)),
            lambda: move(samples.box()).at(move(poses)).moving_to(move(stretched)),
            lambda: scene.move(move(stretched)),
            lambda: scene.at(move(poses)).moving_to(move(turned)),
            lambda: carom.raycast(scene, move(np.ones((2, 3))), move(np.eye(2, 3, 2))),
        ]

    for reference, call in zip(calls(lambda x: x, "cpu"), calls(gpu, "cuda"), strict=True):
        with pytest.raises(carom.InputError) as on_cpu:
            reference()
        with pytest.raises(carom.InputError, match=re.escape(str(on_cpu.value))):
            call()
