"""Every method in the catalog gives what `brute` gives, for each job that it says it serves."""

import copy
import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.spatial.transform import Rotation

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from carom.methods import Brute, Hybrid, KDop
from carom.methods.catalog import methods_serving
from carom.methods.method import ELEMENTS_BETWEEN, ELEMENTS_WITHIN, FACES_BETWEEN, FACES_WITHIN
from tests.element_reference import crumpled_sheet
from tests.samples import box, joined, lattice, pose, soup, surface

# Each method runs with its defaults, and with any other parameters that are listed here.
VARIANTS = [
    KDop(6, "longest", "median"),
    KDop(14, "least-sum", "mean"),
    KDop(26, "least-max", "median"),
    Hybrid("bottom-up", "center"),
    Hybrid("top-down", "mean"),
]
# A scale and an offset.
FRAMES = [(1, 0), (2.0**-600, 0), (2.0**90, 0), (1, 2.0**40), (2.0**-30, 2.0**20), (0.1, 1e9)]
LINEAR_MAPS = [
    np.diag([-1.0, 1, 1]),
    np.diag([3, 0.25, -1]),
    [[1, 2, 0], [0, 1, 0], [-1, 0, 1]],
    [[1, 1, 0], [1, 1 + 1e-6, 0], [0, 0, 1]],
]


def each_method(job):
    methods = [*methods_serving(job), *(method for method in VARIANTS if job in method._serves)]
    return pytest.mark.parametrize("method", [x for x in methods if x != Brute()], ids=repr)


def agree(query, *operands, method, **options):
    """The result, once it has been found the same as that of `brute`."""
    found, expected = (query(*operands, method=x, **options) for x in (method, "brute"))
    if dataclasses.is_dataclass(expected):
        for name, value in vars(expected).items():
            if isinstance(value, np.ndarray):
                assert np.array_equal(getattr(found, name), value), name
    else:
        assert np.array_equal(found, expected)
    return found


def agree_between(a, b, method, **options):
    agree(carom.collides, a, b, method=method, **options)
    return agree(carom.intersections, a, b, method=method, **options)


def lattice_soup(seed, count=60, size=8):
    """Small faces on a lattice, many of which only touch, and so have volumes that only touch."""
    rng = np.random.default_rng(seed)
    return soup(rng.integers(0, size, (count, 1, 3)) + rng.integers(0, 3, (count, 3, 3)))


def scattered(count, seed=0, reach=1.2):
    rng = np.random.default_rng(seed)
    return workloads.matrices(
        (workloads.rotations(rng, count), rng.uniform(-reach, reach, (count, 3)))
    )


def path(count):
    """Small steps through a ring and out again."""
    times = np.linspace(-1, 1, count)[:, None]
    turns = Rotation.from_rotvec(times * [0.3, 0.9, 0.2]).as_matrix()
    return workloads.matrices((turns, times * [3, 0.4, 0.5]))


@each_method(FACES_BETWEEN)
class TestTwoMeshes:
    def test_degenerate_faces(self, method):
        @settings(max_examples=25)
        @given(lattice((2, 10, 3, 3)))
        def check(triangles):
            agree_between(surface(triangles[0]), surface(triangles[1]), method)

        check()

    @pytest.mark.parametrize(("scale", "offset"), FRAMES)
    def test_touching_at_any_scale_and_offset(self, method, scale, offset):
        (va, fa), (vb, fb) = lattice_soup(0), lattice_soup(1)
        a, b = carom.Mesh(va * scale + offset, fa), carom.Mesh(vb * scale + offset, fb)
        assert len(agree_between(a, b, method)) > 10
        # The same places, reached by poses in which the offset cancels or is added.
        turns = Rotation.create_group("O").as_matrix().round()
        shifts = offset + 4 * scale - turns @ np.full(3, 4 * scale)
        near, far = carom.Mesh(vb * scale, fb), workloads.matrices((turns, shifts))
        assert len(agree_between(a, near.at(far), method)) > 100
        assert len(agree_between(near, a.at(position=[-offset] * 3), method)) > 10

    @pytest.mark.parametrize("linear", LINEAR_MAPS)
    def test_scaled_mirrored_and_sheared_poses(self, method, linear):
        a, b = carom.Mesh(*lattice_soup(2)), carom.Mesh(*lattice_soup(3))
        bent, turned = pose(linear), scattered(1)[0] @ pose(linear)
        assert len(agree_between(a.at(bent), b.at(bent), method)) > 10
        assert len(agree_between(a.at(turned), b.at(turned), method)) > 0
        poses = pose(shift=(4, 4, 4)) @ scattered(40) @ bent @ pose(shift=(-4, -4, -4))
        assert len(agree_between(a, b.at(poses), method)) > 0
        assert len(agree_between(a.at(poses), b, method)) > 0

    def test_poses_whose_ratio_underflows(self, method):
        least = 2.0**-1074
        point = surface(np.zeros((3, 3))).at(pose(np.eye(3) * 1e7))
        blade = surface(np.array([[21, 0, 0], [10, 0, 0], [9, 0, 4]]) * least)
        assert len(agree_between(point, blade.at(position=[-15 * least, 0, 0]), method)) == 1
        (va, fa), (vb, fb) = lattice_soup(0), lattice_soup(1)
        a = carom.Mesh(va * 2.0**-1052, fa).at(pose(np.eye(3) * 3))
        b = carom.Mesh(vb * 3 * 2.0**16, fb).at(pose(np.eye(3) * 2.0**-1068))
        expected = carom.intersections(carom.Mesh(va, fa), carom.Mesh(vb, fb)).pairs
        assert np.array_equal(agree_between(a, b, method).pairs, expected)

    def test_meshes_of_very_different_sizes(self, method):
        ring, (vertices, faces) = carom.Mesh(*torus(8)), sphere(1)
        stray = carom.Mesh(*joined((vertices, faces), soup(np.eye(3) * 1e12 + 1e13)))
        speck = carom.Mesh(vertices * 1e-13, faces).at(position=ring.vertices[5])
        for other in (stray, speck):
            assert len(agree_between(ring, other, method)) == len(
                agree_between(other, ring, method)
            )
            assert carom.collides(ring, other, method=method)

    @pytest.mark.parametrize("workers", [1, 3])
    def test_batches(self, method, workers):
        a, b = carom.Mesh(*torus(12)), carom.Mesh(*torus(9))
        for poses in (scattered(40, reach=2), path(150), path(0)):
            agree_between(a, b.at(poses), method, workers=workers)
        found = agree_between(
            a.at(scattered(40, 1)), b.at(scattered(40, 2)), method, workers=workers
        )
        assert len(found) > 1000

    def test_one_pose_after_another(self, method):
        a, b, poses = carom.Mesh(*torus(12)), carom.Mesh(*torus(9)), path(90)
        expected = carom.intersections(a, b.at(poses), method="brute")
        for row in [*range(90), 45, 3, 44]:
            pairs, placed = expected.pairs[expected.batch == row], b.at(poses[row])
            assert carom.collides(a, placed, method=method) == (len(pairs) > 0)
            if row % 3:
                assert np.array_equal(carom.intersections(a, placed, method=method).pairs, pairs)

    def test_updates(self, method):
        (va, fa), (vb, fb) = torus(12), sphere(2)
        a, b = carom.Mesh(va, fa), carom.Mesh(vb, fb)
        placed, counts = b.at(position=[0.3, 0, 0]), set()
        shuffled = np.random.default_rng(0).permutation(vb)
        steps = [(vb,), (workloads.waving(vb, 1),), (vb + 9,), (vb * 0.9,), (shuffled,)]
        for step in [*steps, (vb, fb[::-2]), torus(7)]:
            b.update(*step)
            counts.add(len(agree_between(a, placed, method)))
            a.update(workloads.waving(a.vertices, 0))
            agree_between(a, placed, method)
        assert len(counts) > 5

    @pytest.mark.parametrize("workers", [1, 3])
    def test_scenes(self, method, workers):
        ring, ball, scene = carom.Mesh(*torus(8)), carom.Mesh(*sphere(1)), carom.Scene()
        speck, hull = box([-0.01] * 3, [0.01] * 3), carom.Convex(sphere(0)[0])
        for shape in [ring, ball, ring, speck, carom.Sphere(0.4), carom.Mesh([], []), hull] * 4:
            scene.add(shape)
        scene.ignore(0, 2)
        for frame in range(3):
            scene.move(scattered(28, frame // 2, 1.8))
            ball.update(ball.vertices * 0.9)
            assert len(agree(scene.collisions, method=method, workers=workers)) > 20
        agree(scene.collisions, margin=0.1, method=method)
        configurations = scene.at([scattered(28, seed, 14) for seed in range(12)])
        hits = agree(carom.collides, configurations, method=method, workers=workers)
        assert 0 < hits.sum() < 12
        hits = agree(carom.collides, scene, ring.at(scattered(20, 0, 5)), method=method)
        assert 0 < hits.sum() < 20
        assert len(carom.Scene().collisions(method=method)) == 0

    def test_empty_flat_and_identical_faces(self, method):
        empty, one, point = (
            carom.Mesh([], []),
            surface(np.eye(3)),
            surface(np.full((20, 3, 3), 0.5)),
        )
        copies, sheet = surface([np.eye(3)] * 70), carom.Mesh(*workloads.sheet(6))
        for a, b in ((empty, one), (one, empty), (empty, empty), (one, one), (point, point)):
            agree_between(a, b, method)
        assert len(agree_between(copies, copies, method)) == 4900
        assert len(agree_between(sheet, sheet.at(position=path(40)[:, 0, 3:] * [1, 0, 0]), method))
        with pytest.raises(carom.TooManyPairs):
            carom.intersections(copies, copies, method=method, max_pairs=4899)
        assert len(carom.intersections(copies, copies, method=method, max_pairs=4900)) == 4900

    def test_threads_share_a_mesh_that_has_just_deformed(self, method):
        a, b, poses = carom.Mesh(*torus(24)), carom.Mesh(*torus(20)), scattered(4)

        def pairs(matrix, method=method):
            return carom.intersections(a, b.at(matrix), method=method).pairs.tolist()

        with ThreadPoolExecutor(4) as pool:
            for time in range(3):
                b.update(workloads.waving(b.vertices, time))
                assert list(pool.map(pairs, poses)) == [pairs(x, "brute") for x in poses]

    def test_what_it_keeps_is_not_copied(self, method):
        a, b = carom.Mesh(*torus(8)), carom.Mesh(*sphere(1))
        size, count = len(pickle.dumps(a)), len(agree_between(a, b, method))
        assert len(pickle.dumps(a)) == size
        assert len(carom.intersections(copy.deepcopy(a), b, method=method)) == count


@pytest.mark.parametrize(("scale", "gain"), [(2.0**-1074, 2.0**90), (2.0**60, 2.0**-1040)])
def test_bodies_of_a_scene_whose_vertices_or_poses_are_subnormal(scale, gain):
    cube = box([0, 0, 0], [3 * scale] * 3)
    for side in (-3, 3):
        scene = carom.Scene()
        scene.add(cube.at(pose(np.eye(3) * gain)))
        scene.add(box([0, 0, 0], [3 * scale * gain] * 3).at(position=[side * scale * gain] * 3))
        assert scene.collisions().tolist() == [[0, 1]]


@each_method(FACES_WITHIN)
class TestSelfIntersections:
    def test_degenerate_faces(self, method):
        @settings(max_examples=25)
        @given(lattice((12, 3)), lattice((20, 3), 11))
        def check(vertices, faces):
            agree(carom.self_intersections, carom.Mesh(vertices, faces), method=method)

        check()

    @pytest.mark.parametrize(("scale", "offset"), FRAMES)
    def test_touching_at_any_scale_and_offset(self, method, scale, offset):
        vertices, faces = lattice_soup(4, 150)
        mesh = carom.Mesh(vertices * scale + offset, faces)
        assert len(agree(carom.self_intersections, mesh, method=method)) > 50

    @pytest.mark.parametrize("workers", [1, 3])
    def test_frames_poses_groups_and_first(self, method, workers):
        mesh = carom.Mesh(*workloads.sheet(12))
        frames = [mesh.vertices, *(crumpled_sheet(12, seed)[0] for seed in range(9))]
        options = {"method": method, "workers": workers}
        found = agree(carom.self_intersections, mesh, frames, **options)
        groups = np.arange(144) // 50 - 1
        assert len(agree(carom.self_intersections, mesh, frames, groups=groups, **options)) > 0
        first = carom.self_intersections(mesh, frames, first=True, **options)
        assert np.array_equal(first.batch, np.unique(found.batch))
        for row, pair in zip(first.batch, first.pairs.tolist(), strict=True):
            assert pair in found.pairs[found.batch == row].tolist()
        mesh.update(frames[1])
        placed = mesh.at([pose(linear) for linear in LINEAR_MAPS])
        assert len(agree(carom.self_intersections, placed, **options)) > 0
        assert agree(carom.collides, mesh, **options)

    def test_a_mesh_large_enough_for_threads(self, method):
        mesh = carom.Mesh(*joined(torus(52), sphere(3)))
        assert len(agree(carom.self_intersections, mesh, method=method, workers=3)) > 100

    def test_updates_and_seams(self, method):
        vertices, faces = torus(10)
        mesh, rng = surface(vertices[faces]), np.random.default_rng(0)
        assert len(agree(carom.self_intersections, mesh, method=method)) == 0
        torn = mesh.vertices + rng.normal(0, 0.02, (600, 3))
        for step in ((torn,), (torn[::-1],), crumpled_sheet(9, 0), (crumpled_sheet(9, 1)[0],)):
            mesh.update(*step)
            assert len(agree(carom.self_intersections, mesh, method=method)) > 0

    def test_empty_fanned_and_identical_faces(self, method):
        blade = [[0.2, 0.2, -1], [0.2, 0.2, 1], [0.3, 0.2, 1]]
        fan = carom.Mesh(*joined(workloads.cone(300, 0.5, base=True), soup(blade)))
        for mesh in (carom.Mesh([], []), surface(blade), surface(np.ones((20, 3, 3))), fan):
            agree(carom.self_intersections, mesh, method=method)
        copies = surface([np.eye(3)] * 40 + [blade] * 30)
        assert len(agree(carom.self_intersections, copies, method=method)) == 1200
        with pytest.raises(carom.TooManyPairs):
            carom.self_intersections(copies, method=method, max_pairs=1199)


def agree_in_motion(meshes, ends, method, gap=0.0, **options):
    motions = [mesh.moving_to(end) for mesh, end in zip(meshes, ends, strict=True)]
    agree(carom.contacts, *meshes, within=gap, method=method, **options)
    agree(carom.time_of_impact, *motions, min_distance=gap, method=method, **options)
    return agree(carom.impacts, *motions, min_distance=gap, method=method, **options)


class MotionChecks:
    """For `count` meshes."""

    def sheets(self, size=6):
        starts = [crumpled_sheet(size, k, 0.1) for k in range(self.count)]
        meshes = [carom.Mesh(v + [0, 0, 1.5 * k], f) for k, (v, f) in enumerate(starts)]
        return meshes, [crumpled_sheet(size, 9 + k, 1.0)[0] for k in range(self.count)]

    @pytest.mark.parametrize(
        ("scale", "offset"), [(1, 0), (2.0**-300, 0), (2.0**80, 0), (1, 2.0**30)]
    )
    @pytest.mark.parametrize("gap", [0, 1])
    def test_touching_at_any_scale_and_offset(self, method, scale, offset, gap):
        soups = [lattice_soup(seed, 24 // self.count, 5) for seed in range(self.count)]
        meshes = [carom.Mesh(v * scale + offset, f) for v, f in soups]
        steps = np.random.default_rng(0).integers(-1, 2, (self.count, len(soups[0][0]), 3))
        ends = [mesh.vertices + step * scale for mesh, step in zip(meshes, steps, strict=True)]
        assert len(agree_in_motion(meshes, ends, method, gap * scale)) > 5

    @pytest.mark.parametrize("workers", [1, 3])
    def test_groups_and_a_common_motion(self, method, workers):
        meshes, ends = self.sheets()
        groups, ends = np.arange(36 * self.count) // 14 % 3 - 1, [end + 1000 for end in ends]
        assert len(agree_in_motion(meshes, ends, method, 0.05, groups=groups, workers=workers))

    def test_updates_and_seams(self, method):
        meshes, ends = self.sheets(5)
        first, faces = meshes[0], meshes[0].faces
        assert len(agree_in_motion(meshes, ends, method)) > 0
        first.update(first.vertices[::-1])
        assert len(agree_in_motion(meshes, ends, method)) > 0
        first.update(*soup(first.vertices[faces]))
        ends[0] = ends[0][faces].reshape(-1, 3)
        assert len(agree_in_motion(meshes, ends, method)) > 0
        ends[0][::7] += 0.1
        assert len(agree_in_motion(meshes, ends, method)) > 0

    def test_empty_and_identical_faces(self, method):
        copies = surface([np.eye(3)] * 10 + [np.eye(3) + 1] * 10)
        for mesh in (carom.Mesh([], []), surface(np.eye(3)), copies):
            meshes = [mesh, copies][: self.count]
            agree_in_motion(meshes, [x.vertices[::-1] for x in meshes], method)


@each_method(ELEMENTS_WITHIN)
class TestMotionWithinAMesh(MotionChecks):
    count = 1


@each_method(ELEMENTS_BETWEEN)
class TestMotionOfTwoMeshes(MotionChecks):
    count = 2
