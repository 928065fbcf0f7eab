"""The projects of Bambu Studio, OrcaSlicer and PrusaSlicer."""

import numpy as np
import pytest

import carom
from tests.io.samples import FACES, VERTICES, mesh_object, model_part, package

BAMBU, PRUSA = "Metadata/model_settings.config", "Metadata/Slic3r_PE_model.config"


def setting(key, value):
    return f'<metadata key="{key}" value="{value}"/>'


def config(number, name, volumes):
    return f'<config><object id="{number}">{setting("name", name)}{volumes}</object></config>'


def bambu(**subtypes):
    """An object with a part of each name. Part k is a pyramid at x = 10 k."""
    numbers = range(1, len(subtypes) + 1)
    components = "".join(
        f'<component objectid="{k}" transform="1 0 0 0 1 0 0 0 1 {10 * k} 0 0"/>' for k in numbers
    )
    objects = "".join(mesh_object(f'id="{k}"') for k in numbers)
    objects += f'<object id="9"><components>{components}</components></object>'
    parts = "".join(
        f'<part id="{k}" subtype="{subtype}">{setting("name", name)}</part>'
        for k, (name, subtype) in enumerate(subtypes.items(), 1)
    )
    root = model_part(objects, '<item objectid="9"/>')
    return package(root, {BAMBU: config(9, "bracket", parts)})


def prusa(*kinds, last=5):
    """One mesh with a volume of each kind. Volume k is a pyramid at x = 10 k."""
    points = np.vstack([VERTICES + [10 * k, 0, 0] for k in range(len(kinds))])
    faces = np.vstack([FACES + 5 * k for k in range(len(kinds))])
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in points)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"
    volumes = "".join(
        f'<volume firstid="{6 * k}" lastid="{6 * k + last}">'
        f"{setting('name', f'volume {k}')}{setting('volume_type', kind)}</volume>"
        for k, kind in enumerate(kinds)
    )
    root = model_part(f'<object id="1">{mesh}</object>')
    return package(root, {PRUSA: config(1, "bracket", volumes)})


def test_only_printed_parts_are_bodies(saved):
    content = bambu(infill="modifier_part", arm="normal_part", block="support_blocker")
    path = saved("a.3mf", content)
    assert carom.load_scene(path).names == ["bracket"]
    assert carom.load(path).bounds[:, 0].tolist() == [20, 22]


def test_the_parts_of_an_object_have_their_own_names(saved):
    scene = carom.load_scene(saved("a.3mf", bambu(arm="normal_part", foot="normal_part")))
    assert (scene.names, scene.paths) == (["arm", "foot"], ["bracket/arm", "bracket/foot"])


def test_a_negative_part_is_no_body_and_is_said_not_to_be_cut_out(saved):
    with pytest.warns(UserWarning, match="negative parts are not cut out of 'bracket'"):
        scene = carom.load_scene(saved("a.3mf", bambu(arm="normal_part", hole="negative_part")))
    assert len(scene) == 1


def test_only_the_triangles_of_printed_volumes_count(saved):
    path = saved("a.3mf", prusa("ParameterModifier", "ModelPart", "SupportBlocker", "ModelPart"))
    whole, split = carom.load_scene(path), carom.load_scene(path, split=True)
    assert (whole.names, whole.shapes[0].bounds[:, 0].tolist()) == (["bracket"], [10, 32])
    assert split.paths == ["bracket/volume 1", "bracket/volume 3"]


@pytest.mark.parametrize(
    "content", [prusa("ModelPart", last=6), package(others={BAMBU: "<config><obj"})], ids=range(2)
)
def test_a_damaged_config_costs_only_what_it_says(saved, content):
    with pytest.warns(UserWarning, match="slicer"):
        assert len(carom.load(saved("a.3mf", content)).faces) == 6


def test_real_projects(data):
    follower = carom.load_scene(data / "cad/Print_Follower_Bambu_P1P.3mf")
    assert follower.names[3].endswith(" - Moving_Jaw_08d-1.STL")
    cube = carom.load_scene(data / "cad/cube_cilindrical_modifier.3mf")
    assert [len(mesh.faces) for mesh in cube.shapes] == [12]
