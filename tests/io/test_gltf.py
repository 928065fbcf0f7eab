import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from tests.io.samples import (
    BUFFER,
    FACES,
    TRIANGLES,
    VERTICES,
    document,
    glb,
    gltf,
    names,
    triangles,
)

POSITIONS = {"attributes": {"POSITION": 0}}


def test_nodes_share_a_mesh_and_inherit_poses(opened):
    nodes = [
        {"name": "arm", "mesh": 0, "children": [2], "rotation": [0, 0, 0.7071, 0.7071]},
        {"mesh": 0, "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 4, 5, 6, 1]},
        {"mesh": 0, "translation": [1, 0, 0], "scale": [2, 3, 4]},
        {"name": "elsewhere", "mesh": 0},
    ]
    model = opened("a.glb", glb(nodes=nodes, scene=1, scenes=[{"nodes": [3]}, {"nodes": [0, 1]}]))
    assert names(model) == ["arm", "pyramid", "pyramid"]
    arm, hand, base = model.instances
    assert arm.geometry is hand.geometry is base.geometry
    assert_allclose(hand.pose[:3], [[0, -3, 0, 0], [2, 0, 0, 1], [0, 0, 4, 0]], atol=1e-15)
    assert_array_equal(triangles(model)[12:], np.add(TRIANGLES, [4, 5, 6]))


def test_a_mirrored_instance_is_rewound_when_merged(opened):
    model = opened("a.glb", glb(nodes=[{"mesh": 0, "scale": [-1, 1, 1]}]))
    assert_array_equal(model.instances[0].geometry.faces, FACES)
    assert_allclose(np.linalg.det(triangles(model)).sum(), np.linalg.det(TRIANGLES).sum())


def test_primitives_make_one_instance(opened):
    primitives = [{**POSITIONS, "mode": mode} for mode in (0, 5, 1, 6)]
    meshes = [{"primitives": primitives}, {"primitives": [{**POSITIONS, "mode": 3}]}]
    (instance,) = opened("a.glb", glb(meshes=meshes, nodes=[])).instances
    strip, fan = [[0, 1, 2], [1, 3, 2], [2, 3, 4]], [[1, 2, 0], [2, 3, 0], [3, 4, 0]]
    assert instance.geometry.faces.tolist() == strip + fan


def test_interleaved_quantised_and_sparse_positions(opened):
    base = document()
    rows = np.full((5, 6), 99, "<i2")
    rows[:, 1:4] = VERTICES * 4
    base["bufferViews"][0]["byteStride"] = 12
    base["bufferViews"].append({"buffer": 0, "byteOffset": 96, "byteLength": 8})
    sparse = {
        "count": 1,
        "indices": {"bufferView": 2, "componentType": 5123},
        "values": {"bufferView": 2, "byteOffset": 2},
    }
    base["accessors"][0].update(componentType=5122, byteOffset=2, normalized=True, sparse=sparse)
    buffer = rows.tobytes() + BUFFER[60:] + np.array([4, 1, 2, 3], "<i2").tobytes()
    model = opened(
        "a.glb", glb(buffer, accessors=base["accessors"], bufferViews=base["bufferViews"])
    )
    assert_allclose(model.merged().vertices * 32767, [*VERTICES[:4] * 4, [1, 2, 3]])


def test_an_index_written_with_a_point(opened):
    assert_array_equal(triangles(opened("a.glb", glb(nodes=[{"mesh": 0.0}]))), TRIANGLES)


def test_gpu_instancing(opened):
    extensions = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}
    model = opened("a.glb", glb(nodes=[{"mesh": 0, "extensions": extensions}]))
    assert_array_equal([each.pose[:3, 3] for each in model.instances], VERTICES)


def test_a_buffer_beside_the_file_and_a_missing_texture(opened, saved, refusal):
    text = gltf("pi%C3%A8ce%201.bin", images=[{"uri": "gone.png"}])
    assert refusal("a.gltf", text) == "its buffer 'pièce 1.bin': no such file"
    saved("pièce 1.bin", BUFFER[:-1])
    assert "cut off" in refusal("a.gltf", text)
    saved("pièce 1.bin", BUFFER)
    assert_array_equal(triangles(opened("a.gltf", text)), TRIANGLES)


def test_buffers_elsewhere_are_not_opened(saved, refusal):
    path = saved("a.bin", BUFFER)
    for uri in (path.as_uri(), str(path), f"x/../../{path.parent.name}/a.bin"):
        assert "not a file in the model's folder" in refusal("a.gltf", gltf(uri))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes": [{"mesh": 0, "children": [1]}, {"children": [0]}]}, "cyclic"),
        ({"nodes": [{"children": [i + 1] * 2} for i in range(40)] + [{"mesh": 0}]}, "placements"),
        ({"nodes": [{"mesh": -1}]}, "out of range for 1 meshes"),
        ({"nodes": [{"mesh": 0, "rotation": [0, 0, 0, 0]}]}, "not finite"),
        ({"nodes": [{"mesh": 0, "matrix": [1] * 16}]}, "last row"),
        ({"nodes": [{"mesh": 0, "scale": [1, 2]}]}, "wrong type or size"),
        ({"meshes": [{}]}, "'primitives' is missing"),
        ({"meshes": [{"primitives": [POSITIONS]}]}, "5 corners do not make whole triangles"),
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "compressed"),
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "compressed"),
        ({"asset": {"version": "1.0"}}, "expected glTF version 2"),
        ({"buffer": BUFFER[:-2] + b"\5\0"}, "vertex index 5 is out of range"),
        ({"buffer": b"\1\0\x80\x7f" + BUFFER[4:]}, "mesh 0, vertex 0: a coordinate is nan"),
    ],
)
def test_refusals(refusal, changes, cause):
    assert cause in refusal("a.glb", glb(**changes))


@pytest.mark.parametrize(
    "node", [{"translation": [7.25, 0, 0]}, {"scale": [7.025, 1, 1]}, {"extras": {"mass": 7.25}}]
)
def test_a_decimal_comma_is_named(refusal, node):
    text = gltf(nodes=[{"mesh": 0, **node}]).replace("7.25", "7,25").replace("7.025", "7,025")
    assert "decimal comma" in refusal("a.gltf", text)


def with_arrays(*arrays, attributes=(), primitive=(), **changes):
    """The pyramid with more accessors, from number 2 on. Each is a (type, array)."""
    root, buffer = document(), BUFFER
    for kind, array in arrays:
        view = {"buffer": 0, "byteOffset": len(buffer), "byteLength": array.nbytes}
        component = {"float32": 5126, "uint16": 5123}[array.dtype.name]
        accessor = {"componentType": component, "count": len(array), "type": kind}
        root["accessors"].append(accessor | {"bufferView": len(root["bufferViews"])})
        root["bufferViews"].append(view)
        buffer += array.tobytes()
    first = root["meshes"][0]["primitives"][0]
    first["attributes"].update(attributes)
    first.update(primitive)
    kept = {key: root[key] for key in ("accessors", "bufferViews", "meshes")}
    return glb(buffer, **kept, **changes)


def skinned(joints, weights):
    """As Blender writes it: the armature is scaled by 0.01, which the bind matrices undo."""
    nodes = [
        {"scale": [0.01] * 3, "children": [1, 2]},
        {"mesh": 0, "skin": 0, "translation": [7, 7, 7]},  # which a skin overrules
        {"children": [3]},
        {"translation": [0, 0, -100]},
    ]
    return with_arrays(
        ("VEC4", np.array(joints, "<u2")),
        ("VEC4", np.array(weights, "<f4")),
        ("MAT4", np.array([np.diag([100, 100, 100, 1])] * 2, "<f4")),
        attributes={"JOINTS_0": 2, "WEIGHTS_0": 3},
        nodes=nodes,
        skins=[{"joints": [2, 3], "inverseBindMatrices": 4}],
    )


def test_a_skinned_mesh_is_posed_by_its_joints_alone(opened, refusal):
    weights = [[1, 0, 0, 0]] * 4 + [[0.75, 0.25, 0, 0]]
    model = opened("a.glb", skinned([[0, 1, 0, 0]] * 5, weights))
    assert_allclose(model.merged().vertices, [*VERTICES[:4], [1, 0.75, -2.5]], atol=1e-12)
    assert "joint 2 is out of range" in refusal("a.glb", skinned([[0, 2, 0, 0]] * 5, weights))


def test_a_mesh_is_morphed_by_its_default_weights(opened):
    content = with_arrays(
        ("VEC3", np.ones((5, 3), "<f4")),
        primitive={"targets": [{"POSITION": 2}]},
        nodes=[{"mesh": 0, "weights": [0.5]}, {"mesh": 0}],
    )
    assert_array_equal(triangles(opened("a.glb", content)), [*TRIANGLES + 0.5, *TRIANGLES])


def test_a_scale_of_zero_hides_a_node_or_flattens_it(saved):
    nodes = [
        {"name": "shown", "mesh": 0},
        {"name": "hidden", "mesh": 0, "scale": [0, 0, 0], "children": [2]},
        {"name": "hidden too", "mesh": 0},
        {"name": "flat", "mesh": 0, "scale": [1, 1, 0], "translation": [0, 0, 5]},
    ]
    scene = carom.load_scene(saved("a.glb", glb(nodes=nodes)))
    assert scene.names == ["shown", "flat"]
    assert scene.shapes[1].bounds.tolist() == [[0, 0, 5], [2, 1.5, 5]]


def test_a_sparse_accessor_needs_no_view(opened):
    base = document()
    base["bufferViews"] += [
        {"buffer": 0, "byteOffset": 96, "byteLength": 8},
        {"buffer": 0, "byteOffset": 12, "byteLength": 48},
    ]
    del base["accessors"][0]["bufferView"]
    base["accessors"][0]["sparse"] = {
        "count": 4,
        "indices": {"bufferView": 2, "componentType": 5123},
        "values": {"bufferView": 3},
    }
    buffer = BUFFER + np.arange(1, 5, dtype="<u2").tobytes()
    content = glb(buffer, accessors=base["accessors"], bufferViews=base["bufferViews"])
    assert_array_equal(triangles(opened("a.glb", content)), TRIANGLES)
