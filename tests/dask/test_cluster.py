import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import WorkerPlugin

import carom
import carom.dask
from benchmarks import workloads
from carom.cli.models import torus
from carom.dask.local import local_client


@pytest.fixture(scope="module")
def client():
    with local_client(2) as client:
        yield client


@pytest.mark.parametrize("stage", ["search_region", "answer_chunk"])
def test_a_worker_killed_in_the_middle_changes_nothing(client, tmp_path, stage):
    class KillOne(WorkerPlugin):
        """The first worker to finish a second task of this stage dies, with all that it holds."""

        name, finished = "kill-one", 0

        def transition(self, key, start, finish, **_):
            if finish == "memory" and start == "executing" and key[0].startswith(prefix):
                self.finished += 1
                if self.finished == 2:
                    try:
                        (tmp_path / "killed").touch(exist_ok=False)
                    except FileExistsError:
                        return
                    os.kill(os.getpid(), signal.SIGKILL)

    if stage == "answer_chunk":
        ring, poses = carom.Mesh(*torus(12)), workloads.scene_frames(1, 3000, 3)[0]
        given, query, prefix = (ring, ring.at(workloads.matrices(poses))), "collides", "collides-"
        lazy = carom.dask.collides(*given)
    else:
        boxes = np.hstack(workloads.boxes_clustered(40_000))
        given, query, prefix = (boxes,), "box_pairs", f"{stage}-"
        lazy = carom.dask.box_pairs(da.from_array(boxes, (5000, 6)))
    client.wait_for_workers(2)
    client.register_plugin(KillOne())
    found = client.compute(lazy).result()
    client.wait_for_workers(2)  # one that is still starting may not have the plugin yet
    client.unregister_worker_plugin("kill-one")
    assert (tmp_path / "killed").exists()
    np.testing.assert_array_equal(found, getattr(carom, query)(*given))


def test_spheres_are_made_and_paired_on_the_workers_alone(client):
    def made_away_from(block, pid):
        assert os.getpid() != pid
        return block

    centers = da.random.default_rng(0).uniform(0, 30, (20_000, 3), chunks=(2500, 3))
    remote = centers.map_blocks(made_away_from, os.getpid(), meta=np.empty((0, 3)))
    found = client.compute(carom.dask.sphere_pairs(remote, 0.5, period=30)).result()
    np.testing.assert_array_equal(found, carom.sphere_pairs(centers.compute(), 0.5, period=30))
    assert len(found) > 20_000


def test_each_mesh_is_built_once_on_a_worker(client):
    def count_builds(dask_worker):
        restore, dask_worker.builds = carom.Mesh.__setstate__, []

        def counted(mesh, state):
            dask_worker.builds.append(len(state["faces"]))
            restore(mesh, state)

        carom.Mesh.__setstate__ = counted

    a, b = carom.Mesh(*torus(10)), carom.Mesh(*torus(20))
    poses = workloads.matrices(workloads.scene_frames(1, 2000, 3)[0])
    batch = da.from_array(poses, (50, 4, 4))
    client.wait_for_workers(2)
    client.run(count_builds)
    with dask.config.set(scheduler=client):
        (found,) = dask.compute(carom.dask.distance(a, (b, batch)))
    np.testing.assert_array_equal(found.distance, carom.distance(a, b.at(poses)).distance)
    builds = client.run(lambda dask_worker: sorted(dask_worker.builds))
    assert [200, 800] in builds.values()
    assert all(len(set(own)) == len(own) for own in builds.values())


def test_an_error_comes_back_as_itself(client):
    boxes = np.zeros((1000, 4))
    boxes[777] = np.nan
    with pytest.raises(carom.InputError, match="boxes: row 777 is"):
        client.compute(carom.dask.box_pairs(da.from_array(boxes, (100, 4)))).result()
