"""The names and paths of bodies, and parts that are split into their solids."""

import pickle

import pytest

import carom
from tests.io.samples import document, glb, lines
from tests.samples import box, box_arrays, joined

NAMELESS = [{"primitives": document()["meshes"][0]["primitives"]}]


def obj_of(*parts):
    vertices, faces = joined(*parts)
    return "o kit\n" + lines(vertices, "v ") + lines(faces + 1, "f ")


def test_a_body_with_no_real_name_takes_its_parents_and_shifts_no_other(saved):
    nodes = [
        {"name": "car", "children": [1, 3, 4]},
        {"name": "wheel", "children": [2]},
        {"name": "SOLID", "mesh": 0},
        {"name": "wheel", "mesh": 0},
        {"mesh": 0},
    ]
    scene = carom.load_scene(saved("a.glb", glb(nodes=nodes, meshes=NAMELESS)))
    assert scene.names == ["wheel (2)", "wheel", "car"]
    assert scene.paths == ["car/wheel", "car/wheel (2)", "car"]


def test_paths_go_by_id_and_are_pickled(saved):
    nodes = [{"name": "car", "children": [1, 2]}, *({"name": x, "mesh": 0} for x in "ab")]
    scene = carom.load_scene(saved("a.glb", glb(nodes=nodes)))
    scene.add(box(), name="crate")
    scene.remove(0)
    assert scene.paths == pickle.loads(pickle.dumps(scene)).paths == [None, "car/b", "crate"]


def test_a_split_keeps_a_cavity_with_its_solid_and_parts_the_rest(saved):
    outer, (corners, faces) = box_arrays([0] * 3, [4] * 3), box_arrays([1] * 3, [3] * 3)
    through, far = box_arrays([3.5, 1, 1], [5, 2, 2]), box_arrays([9] * 3, [10] * 3)
    path = saved("a.obj", obj_of(outer, through, (corners, faces[:, ::-1]), (far[0], far[1][2:])))
    whole, scene = carom.load_scene(path), carom.load_scene(path, split=True)
    assert (whole.names, scene.names) == (["kit"], ["kit", "kit (2)", "kit (3)"])
    assert [len(mesh.faces) for mesh in scene.shapes] == [24, 12, 10]
    assert [(x.kind, x.ids) for x in scene.clashes()] == [("overlap", (0, 1))]


def test_split_is_true_or_false(saved):
    with pytest.raises(carom.InputError, match="split"):
        carom.load_scene(saved("a.glb", glb()), split="solids")
