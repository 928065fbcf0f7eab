"""Slender meshes, whose nodes have axes of their own, against methods that use no such volumes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from carom.bvh import build
from carom.cli.models import torus
from tests.parts import tube
from tests.samples import joined, pose, posed

SLANT = Rotation.from_rotvec([0.7, -0.5, 0.3]).as_matrix()


def slanted(arrays, turn=SLANT, shift=(0, 0, 0)):
    return posed(arrays[0], pose(turn, shift)), arrays[1]


def shaft(facets=96, turn=SLANT):
    return slanted(tube(0, 0.99, -5, 5, facets), turn)


def bush(facets=96, turn=SLANT):
    return slanted(tube(1, 1.2, -2.5, 2.5, facets), turn)


@pytest.fixture
def both(monkeypatch):
    """A mesh as it is built, and the same with every node along the mesh's axes."""

    def make(arrays):
        oriented = carom.Mesh(*arrays)
        with monkeypatch.context() as patch:
            patch.setattr(build, "is_slender", lambda *_: False)
            aligned = carom.Mesh(*arrays)
        assert oriented._snapshot.tree.volumes[:, 0, 7].any()
        assert not len(aligned._snapshot.tree.axes)
        return oriented, aligned

    return make


def near_poses(count, seed=0):
    """Poses that leave a shaft in its bore or against the wall, cross it, stretch or shear it."""
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-4, 0, (count, 1))
    linear = Rotation.from_rotvec(random.normal(size=(count, 3)) * sizes).as_matrix()
    linear[::3] += random.normal(size=linear[::3].shape) * sizes[::3, None] / 4
    shifts = random.normal(size=(count, 3)) * 10 ** random.uniform(-3, 0.7, (count, 1))
    return np.array([pose(*each) for each in zip(linear, shifts, strict=True)])


FRAMES = {
    "plain": pose(),
    "tiny": pose(1e-90 * np.eye(3)),
    "huge": pose(1e25 * np.eye(3)),
    "far": pose(None, [3e8, -1e8, 2e7]),
    "squashed": pose(np.diag([1, 1e-3, -30])),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_two_meshes_meet_and_are_as_far_apart_as_without_axes(both, frame):
    (a, plain_a), (b, plain_b) = both(bush()), both(shaft())
    poses = frame @ near_poses(60)
    operands = (a.at(frame), b.at(poses)), (plain_a.at(frame), plain_b.at(poses))
    found, expected = (carom.intersections(*pair) for pair in operands)
    assert np.array_equal(found.pairs, expected.pairs)
    assert np.array_equal(found.batch, expected.batch)
    assert 10 < len(np.unique(found.batch)) < 50
    found, expected = (carom.distance(*pair).distance for pair in operands)
    assert found == pytest.approx(expected, rel=1e-7, abs=0)


def test_a_slender_mesh_meets_a_stout_one_and_convex_shapes(both):
    oriented, aligned = both(shaft())
    poses, ring = near_poses(40, 1), carom.Mesh(*torus(12))
    poses[:, :3, :3] = Rotation.random(40, rng=1).as_matrix()
    poses[:, :3, 3] *= 3
    for other in (ring, carom.Sphere(0.2), carom.Cylinder(0.1, 3), carom.HalfSpace([0, 0, 1], -4)):
        found, expected = (carom.distance(x, other.at(poses)).distance for x in (oriented, aligned))
        assert found == pytest.approx(expected, abs=1e-9)
        assert found.any()


def test_slivers_that_touch_exactly_are_found():
    steps = np.arange(200.0)
    rails = [np.column_stack([steps + k, 2 * steps - k, 3 * k + 0 * steps]) for k in (0, 4096)]
    strip = np.arange(199)[:, None] + [0, 1, 201, 0, 201, 200]
    mesh = carom.Mesh(np.vstack(rails), strip.reshape(-1, 3))
    assert len(mesh._snapshot.tree.axes)
    for shift in ([0, 0, 0], [199, 398, 0], [4096, -4096, 3 * 4096]):
        found, expected = (
            carom.intersections(mesh, mesh.at(position=shift), method=method).pairs
            for method in ("tree", "brute")
        )
        assert len(found)
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_points_and_rays_find_the_same_faces(both, frame):
    arrays, random = bush(), np.random.default_rng(2)
    oriented, aligned = (mesh.at(frame) for mesh in both(arrays))
    points = posed(np.vstack([random.normal(size=(1500, 3)), arrays[0]]), frame)
    directions = np.roll(points, 1, axis=0) - points
    assert np.array_equal(*(carom.contains(mesh, points) for mesh in (oriented, aligned)))
    for query, arguments in ((carom.closest_points, ()), (carom.raycast, (directions,))):
        found, expected = (query(mesh, points, *arguments) for mesh in (oriented, aligned))
        assert np.array_equal(found.distance, expected.distance)
        assert np.array_equal(found.face, expected.face)


def test_a_mesh_of_several_slants_crosses_itself_as_by_brute_force():
    turns = Rotation.random(3, rng=3).as_matrix()
    mesh = carom.Mesh(*joined(*(shaft(64, turn) for turn in turns), torus(6)))
    found = carom.self_intersections(mesh).pairs
    assert len(found) > 500
    assert np.array_equal(found, carom.self_intersections(mesh, method="brute").pairs)


def fan(count):
    angles = 2 * np.pi * np.arange(count) / count
    rim = np.column_stack([np.cos(angles), np.sin(angles), 0.05 * np.sin(3 * angles)])
    blades = np.arange(count)
    return slanted(
        (np.vstack([rim, [0, 0, 0]]), np.c_[blades, np.roll(blades, -1), 0 * blades + count])
    )


@pytest.mark.parametrize("arrays", [shaft(64), fan(200)], ids=["shaft", "fan"])
def test_contacts_and_impacts_are_those_of_brute_force(arrays):
    mesh, other = carom.Mesh(*arrays), carom.Mesh(*bush(48))
    assert len(mesh._snapshot.tree.axes)
    moved = arrays[0] + np.random.default_rng(4).normal(size=arrays[0].shape) * 0.04
    for b in (None, other):
        for query in (
            lambda method, b=b: carom.contacts(mesh, b, within=0.12, method=method),
            lambda method, b=b: carom.impacts(
                mesh.moving_to(moved), b, min_distance=0.004, method=method
            ),
        ):
            found, expected = query("tree"), query("brute")
            assert len(found.pairs)
            assert np.array_equal(found.pairs, expected.pairs)
            assert np.array_equal(found.kind, expected.kind)


def work_between(a, b):
    stats = carom.intersections(a, b).stats
    return stats.volume_tests + stats.primitive_tests


@pytest.mark.parametrize("tilt", [0.0, 0.5], ids=["along", "across"])
def test_the_work_follows_the_faces_and_not_the_slant(tilt):
    def work(facets, turn):
        offset = pose(
            turn @ Rotation.from_rotvec([tilt, 0, 0]).as_matrix() @ turn.T, turn[:, 0] / 50
        )
        return work_between(
            carom.Mesh(*bush(facets, turn)), carom.Mesh(*shaft(facets, turn)).at(offset)
        )

    assert work(400, SLANT) < 1.5 * work(400, np.eye(3))
    assert work(4000, SLANT) < 13 * work(400, SLANT)


def test_the_axes_follow_an_update():
    updated, tool = carom.Mesh(*shaft(400, np.eye(3))), carom.Mesh(*bush(400))
    updated.update(shaft(400)[0])
    tool = tool.at(position=SLANT[:, 0] / 50)
    assert work_between(updated, tool) < 1.5 * work_between(carom.Mesh(*shaft(400)), tool)
