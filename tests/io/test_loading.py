import numpy as np
import pytest

import carom
from tests.io import samples


def instances(*nodes):
    return samples.glb(
        nodes=[{"mesh": 0} | node for node in nodes], scenes=[{"nodes": list(range(len(nodes)))}]
    )


def test_load_keeps_the_numbers_of_the_file(saved):
    mesh = carom.load(saved("part.obj", samples.obj()))
    assert np.array_equal(mesh.vertices[mesh.faces], samples.TRIANGLES)
    assert mesh.solid
    assert not carom.load(saved("part.obj", samples.obj()), solid=False).solid


def test_instances_are_named_bodies_that_share_one_tree(saved):
    nodes = {"name": "bolt"}, {"name": "bolt", "translation": [50, 0, 0]}, {"name": "bolt (2)"}
    scene = carom.load_scene(
        saved("bolts.glb", instances(*nodes)), saved("lid.stl", samples.binary_stl())
    )
    assert scene.names == ["bolt", "bolt (2)", "bolt (2) (2)", "lid"]
    assert len(set(scene._store.shapes)) == 2
    assert scene.collisions().tolist() == [[0, 2], [0, 3], [2, 3]]


def test_units_convert_the_files_that_state_theirs(saved):
    metres, millimetres = saved("a.glb", instances({})), saved("b.3mf", samples.package())
    assert np.array_equal(carom.load(metres, units="mm").bounds, 1000 * carom.load(metres).bounds)
    plain = saved("c.stl", samples.binary_stl())
    assert np.array_equal(carom.load(plain, units="mm").bounds, carom.load(plain).bounds)
    with pytest.raises(carom.InputError, match=r"a\.glb is in m but .*b\.3mf is in mm"):
        carom.load_scene(metres, millimetres)
    store = carom.load_scene(metres, millimetres, plain, units="cm")._store
    assert store.poses[:, 0, 0].tolist() == [1, 1, 1]
    for mesh, path, scale in zip(
        store.shapes, (metres, millimetres, plain), (100, 0.1, 1), strict=True
    ):
        assert np.array_equal(mesh.vertices, scale * carom.load(path).vertices)
    with pytest.raises(carom.InputError, match="unknown unit 'furlong'"):
        carom.load(plain, units="furlong")


def test_faults_name_the_file_and_the_body(saved):
    with pytest.raises(carom.InputError, match=r"far\.glb: moon: pose"):
        carom.load_scene(saved("far.glb", instances({"name": "moon", "translation": [1e40, 0, 0]})))
    with pytest.raises(carom.InputError, match=r"vast\.obj: vertices: vertex 1"):
        carom.load(saved("vast.obj", "v 0 0 0\nv 1e40 0 0\nv 0 1 0\nf 1 2 3\n"))


def test_units_scale_the_shared_mesh_so_that_a_move_keeps_a_part_its_size(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    source, cube = trimesh.Scene(), trimesh.creation.box([0.5] * 3)
    source.add_geometry(cube, geom_name="cube", node_name="a")
    source.graph.update(
        "b", matrix=trimesh.transformations.translation_matrix([2, 0, 0]), geometry="cube"
    )
    source.export(tmp_path / "cubes.glb")
    scene = carom.load_scene(tmp_path / "cubes.glb", units="mm")
    assert len(set(scene._store.shapes)) == 1
    assert carom.raycast(scene, [9000, 0, 0], [-1, 0, 0]).distance == 6750
    scene.move([np.eye(4), np.eye(4)])
    assert carom.raycast(scene, [9000, 0, 0], [-1, 0, 0]).distance == 8750
