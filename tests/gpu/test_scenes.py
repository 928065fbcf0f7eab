import pickle
import re

import numpy as np
import pytest

import carom
from carom import cli
from carom.cli.info import info
from carom.cli.tumble import Tumble
from tests import samples
from tests.gpu import inputs
from tests.gpu.inputs import FULL_SIZE
from tests.gpu.test_meshes import assert_same_distance


def scenes(meshes, poses, filtered=False):
    """The same on the CPU and on the GPU."""
    both = carom.Scene(), carom.Scene(device="cuda")
    for scene in both:
        for k in range(len(poses)):
            filters = {"layers": 1 << k % 3, "mask": ~(1 << k % 5)} if filtered else {}
            scene.add(meshes[k % len(meshes)], **filters)
        scene.move(poses)
    return both


def mixed():
    return [inputs.ring(8), inputs.ball(1.3, 1), inputs.ball(0.1, 0), inputs.empty_mesh()]


@pytest.mark.large
def test_a_hundred_thousand_bodies(gpu):
    on_cpu, on_gpu = scenes([samples.box()], inputs.random_poses(0, FULL_SIZE, 45))
    expected = on_cpu.collisions()
    assert len(expected) > 10_000
    gpu.assert_same(on_gpu.collisions(), expected)


@pytest.mark.parametrize("count", [0, 1, 60, 400])
def test_a_scene_follows_every_change(gpu, count):
    meshes, reach = mixed(), count ** (1 / 3)
    both = on_cpu, on_gpu = scenes(meshes, inputs.random_poses(1, count, reach), filtered=True)

    def check():
        for margin in (0.0, 0.3):
            gpu.assert_same(on_gpu.collisions(margin=margin), on_cpu.collisions(margin=margin))

    check()
    poses = inputs.random_poses(2, count, reach)
    on_cpu.move(poses)
    on_gpu.move(gpu(poses))
    check()
    if count < 2:
        return
    first, second = on_cpu.collisions()[0].tolist()
    for scene in both:
        scene.ignore(first, second)
        scene.remove(count - 1)
    on_cpu.add(meshes[1].at(poses[0]))
    on_gpu.add(gpu(meshes[1]).at(gpu(poses[0])))
    check()
    on_cpu.move(poses[:9], np.arange(9) + 20)
    on_gpu.move(gpu(poses[:9]), gpu(np.arange(9) + 20))
    meshes[0].update(meshes[0].vertices * 1.5)
    check()
    gpu.assert_same(pickle.loads(pickle.dumps(on_gpu)).collisions(), on_cpu.collisions())


@pytest.mark.parametrize("count", [5, 260])
def test_scenes_as_operands_in_batches(gpu, count):
    rows, reach = 12, 0.9 * count ** (2 / 3) + 1
    room, gpu_room = scenes(mixed(), inputs.random_poses(3, count, reach), filtered=True)
    arm, gpu_arm = scenes(mixed(), inputs.random_poses(4, count, reach), filtered=True)
    poses = inputs.random_poses(5, rows * count, reach).reshape(rows, count, 4, 4)
    tool, places = inputs.ball(reach / 5, 1), inputs.random_poses(6, rows, reach)
    moved, gpu_moved = arm.at(poses), gpu_arm.at(gpu(poses))
    gpu.assert_same(carom.collides(gpu_moved), carom.collides(moved))
    assert carom.collides(gpu_room, gpu_arm) == carom.collides(room, arm)
    for on_cpu, on_gpu in [
        ((room, moved), (gpu_room, gpu_moved)),
        ((moved, room), (gpu_moved, gpu_room)),
        ((tool.at(places), room), (gpu(tool).at(gpu(places)), gpu_room)),
    ]:
        for margin in (0.0, 0.5):
            found = carom.collides(*on_gpu, margin=margin)
            gpu.assert_same(found, carom.collides(*on_cpu, margin=margin))
        found, expected = (carom.distance(*each, max_distance=2) for each in (on_gpu, on_cpu))
        assert_same_distance(gpu, found, expected)
        apart = expected.distance > 0
        np.testing.assert_array_equal(gpu.host(found.body_b)[apart], expected.body_b[apart])


def test_the_demos_bodies_move_alike(gpu):
    both = Tumble(20, 1.0), Tumble(20, 1.0, gpu.device)
    for tumble in both * 60:
        tumble.step()
    gpu.assert_same(both[1].poses, both[0].poses)


def test_the_demo_finds_the_same_pairs(gpu):
    runner = pytest.importorskip("typer.testing").CliRunner()
    arguments = ["demo", "--objects", "30", "--frames", "5", "--device"]
    on_cpu, on_gpu = (runner.invoke(cli.app, [*arguments, name]) for name in ("cpu", "cuda"))
    assert on_gpu.exit_code == 0, on_gpu.output
    assert on_gpu.stdout.splitlines()[:2] == on_cpu.stdout.splitlines()[:2]


def test_info_names_the_gpu(gpu, capsys):
    info()
    rows = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert list(rows) == ["carom", "vectors", "threads", "cache", "GPU"]
    assert re.match(r"cuda:0 .+, sm_\d+, \d+ GiB", rows["GPU"])
    assert re.match(r"8 lanes in \S+ registers", rows["vectors"])


@pytest.mark.parametrize("count", [0, 1, 5, 300])
def test_the_distance_within_a_scene(gpu, count):
    scenes, cube = (carom.Scene(), carom.Scene(device="cuda")), samples.box()
    for place in np.random.default_rng(0).uniform(0, 400, (count, 3)):
        for scene in scenes:
            scene.add(cube.at(position=place))
    expected, found = map(carom.distance, scenes)
    assert (found.body_a, found.body_b) == (expected.body_a, expected.body_b)
    assert found.distance == pytest.approx(expected.distance)
