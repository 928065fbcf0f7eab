"""The methods whose passes also run on a GPU, against `brute` on the CPU."""

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.methods.octree import Octree
from carom.methods.passes import chunks
from carom.methods.stream import Stream
from carom.methods.visibility import Visibility
from tests.gpu import inputs
from tests.gpu.test_scenes import mixed, scenes

DEFAULTS = Octree(), Stream(), Visibility()
each_method = pytest.mark.parametrize("method", DEFAULTS, ids=repr)


def assert_same_pairs(gpu, method, on_gpu, on_cpu):
    """For two operands on each device. What each stage leaves is the same on both, too."""
    found, expected = (
        carom.intersections(*on_gpu, method=method),
        carom.intersections(*on_cpu, method="brute"),
    )
    gpu.assert_same(found, expected)
    gpu.assert_same(carom.collides(*on_gpu, method=method), carom.collides(*on_cpu, method="brute"))
    if len(expected):
        assert found.stats.survivors == carom.intersections(*on_cpu, method=method).stats.survivors
    return len(expected)


def assert_same_posed(gpu, method, a, b, poses):
    return assert_same_pairs(gpu, method, (gpu(a), gpu(b).at(gpu(poses))), (a, b.at(poses)))


def tour(gpu):
    """Launch every per-thread function of these methods."""
    a, b, poses = inputs.ring(7), inputs.ball(1.1, 1), inputs.random_poses(0, 2, 0.5, strain=0.1)
    for method in (Octree(), Stream(), Visibility(8)):
        assert assert_same_posed(gpu, method, a, b, poses) > 10


@pytest.mark.parametrize("method", [*DEFAULTS, Octree(1), Octree(5), Visibility(3)], ids=repr)
@pytest.mark.parametrize("scale", [1.0, 2.0**-600])
def test_faces_on_a_lattice(gpu, method, scale):
    a, b = (inputs.lattice_mesh(seed, 70) for seed in (1, 2))
    a, b = (carom.Mesh(mesh.vertices * scale, mesh.faces, solid=False) for mesh in (a, b))
    poses = inputs.lattice_poses(0, 6, int(scale) * 3)
    assert assert_same_posed(gpu, method, a, b, poses) > 100


@each_method
def test_strained_poses_and_empty_input(gpu, method):
    ring, poses = inputs.ring(14), inputs.random_poses(1, 20, 1.8, strain=0.3)
    assert assert_same_posed(gpu, method, ring, inputs.ball(), poses) > 100
    assert assert_same_posed(gpu, method, ring, ring, poses[:0]) == 0
    assert assert_same_posed(gpu, method, ring, inputs.empty_mesh(), poses) == 0


@each_method
def test_meshes_of_full_size(gpu, method):
    ring, poses = inputs.ring(int((inputs.FULL_SIZE / 2) ** 0.5)), inputs.random_poses(2, 2, 0.5)
    expected, there = carom.intersections(ring, ring.at(poses)), gpu(ring)
    assert len(expected) > 1000
    gpu.assert_same(carom.intersections(there, there.at(gpu(poses)), method=method), expected)
    with pytest.raises(carom.TooManyPairs):
        carom.intersections(there, there.at(gpu(poses)), method=method, max_pairs=1000)


@each_method
def test_updates(gpu, method):
    ring, ball, counts = inputs.ring(12), inputs.ball(), set()
    there, (vertices, faces) = (gpu(ring), gpu(ball)), (ball.vertices.copy(), ball.faces.copy())
    for step in (
        (vertices,),
        (workloads.waving(vertices, 1),),
        (vertices + 9,),
        (vertices, faces[::2]),
    ):
        ball.update(*step)
        there[1].update(*gpu(step))
        found = carom.intersections(*there, method=method)
        gpu.assert_same(found, carom.intersections(ring, ball, method="brute"))
        counts.add(len(found))
    assert len(counts) > 2


def test_a_stream_is_kept_on_the_device(gpu):
    ring = gpu(inputs.ring(12))
    first, second = (carom.intersections(ring, ring, method=Stream()).stats for _ in range(2))
    assert first.volume_updates > second.volume_updates


@each_method
@pytest.mark.parametrize("weight", [40, chunks.MOST_WEIGHT])
def test_scenes(gpu, method, weight, monkeypatch):
    monkeypatch.setattr(chunks, "MOST_WEIGHT", weight)
    monkeypatch.setattr(chunks, "_SMALLEST_WAVE", 2)
    on_cpu, on_gpu = scenes(mixed(), inputs.random_poses(3, 24, 2.2), filtered=True)
    expected = on_cpu.collisions(method="brute")
    assert len(expected) > 5
    gpu.assert_same(on_gpu.collisions(method=method), expected)
    poses = np.stack([inputs.random_poses(seed, 24, 9) for seed in range(8)])
    expected = carom.collides(on_cpu.at(poses), method="brute")
    assert 0 < expected.sum() < 8
    gpu.assert_same(carom.collides(on_gpu.at(gpu(poses)), method=method), expected)
