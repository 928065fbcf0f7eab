import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from tests.io.samples import (
    FACES,
    PLACED,
    POLYGONS,
    TRIANGLES,
    VERTEX_INPUT,
    VERTICES,
    collada,
    lines,
    names,
    triangles,
)

X, Y, Z = TRIANGLES.transpose(2, 0, 1)
NORMAL_FIRST = '<input semantic="NORMAL" offset="0"/>' + VERTEX_INPUT.replace('"0"', '"1"')


def primitive(tag, rows, inputs=VERTEX_INPUT):
    return f"<{tag}>{inputs}{''.join(f'<p>{lines([row])}</p>' for row in rows)}</{tag}>"


@pytest.mark.parametrize(
    ("primitives", "faces"),
    [
        (primitive("triangles", [FACES.ravel()]), FACES),
        (primitive("triangles", [[9, 0, 9, 1, 9, 4]], NORMAL_FIRST), [[0, 1, 4]]),
        (primitive("triangles", [[0, 1, 4]], VERTEX_INPUT + '<input offset="0"/>'), [[0, 1, 4]]),
        (primitive("polygons", POLYGONS), FACES),
        (primitive("tristrips", [[0, 1, 3, 2], [0, 3, 4]]), [[0, 1, 3], [1, 2, 3], [0, 3, 4]]),
        (primitive("trifans", [[4, 0, 3, 2]]), [[0, 3, 4], [3, 2, 4]]),
        (
            primitive("polygons", POLYGONS[:1])
            + '<triangles count="0"><p/></triangles>'
            + primitive("lines", [[0, 1]])
            + primitive("triangles", POLYGONS[1:]),
            FACES,
        ),
    ],
    ids=range(7),
)
def test_primitives(opened, primitives, faces):
    assert_array_equal(opened("a.dae", collada(primitives=primitives)).merged().faces, faces)


def test_coordinates_keep_every_digit_and_a_concave_polygon_its_outline(opened):
    dart = np.array([[0, 0, 0], [2, 1, 0], [4, 0, 0], [2, 3, 0]]) + 500_000.01
    model = opened("a.dae", collada(primitives=primitive("polygons", [range(4)]), points=dart))
    assert_array_equal(model.merged().vertices, dart)
    assert model.merged().faces.tolist() == [[1, 2, 3], [1, 3, 0]]


def test_an_accessor_passes_over_its_offset_and_unnamed_values(opened):
    text = collada().replace(lines(VERTICES), "7 " + lines(VERTICES, "9 "))
    text = text.replace('"15"', '"21"').replace('stride="3">', 'stride="4" offset="1"><param/>')
    assert_array_equal(triangles(opened("a.dae", text)), TRIANGLES)


@pytest.mark.parametrize(
    ("transforms", "expected"),
    [
        ("<translate>1 2 3</translate><rotate>0 0 2 90</rotate>", (1 - Y, 2 + X, 3 + Z)),
        ("<rotate>0 0 1 90</rotate><translate>1 2 3</translate>", (-2 - Y, 1 + X, 3 + Z)),
        ("<rotate>0 0 0 0</rotate><scale>2 3 4</scale>", (2 * X, 3 * Y, 4 * Z)),
        ("<matrix>0 -1 0 1 1 0 0 2 0 0 1 3 0 0 0 1</matrix>", (1 - Y, 2 + X, 3 + Z)),
        ("<lookat>5 0 0 0 0 0 0 0 1</lookat>", (5 + Z, X, Y)),
    ],
    ids=range(5),
)
def test_transforms(opened, transforms, expected):
    model = opened("a.dae", collada(f"<node>{transforms}{PLACED}</node>"))
    assert_allclose(triangles(model), np.stack(expected, axis=2), atol=1e-14)


def test_nested_and_instanced_nodes_share_a_mesh(saved, opened):
    part = f'<node id="pyramid"><translate>1 0 0</translate>{PLACED}</node>'
    text = collada(
        f'<node name="lid"><scale>2 2 2</scale>{PLACED}<instance_node url="#pyramid"/></node>',
        libraries=f"<library_nodes>{part}</library_nodes>",
    )
    model = opened("a.dae", text.replace("\n", " "))
    assert names(model) == ["lid", "pyramid"]
    assert model.instances[0].geometry is model.instances[1].geometry
    assert_array_equal(triangles(model), 2 * np.vstack([TRIANGLES, TRIANGLES + [1, 0, 0]]))
    assert len(carom.load_scene(saved("a.dae", text))) == 2


def test_a_skin_is_its_mesh_in_the_bind_shape(opened):
    bind = "<bind_shape_matrix>1 0 0 5 0 1 0 0 0 0 1 0 0 0 0 1</bind_shape_matrix>"
    skin = f'<controller id="skin"><skin source="#pyramid">{bind}</skin></controller>'
    text = collada('<node><instance_controller url="#skin"/></node>', libraries=skin)
    assert_array_equal(triangles(opened("a.dae", text)), TRIANGLES + [5, 0, 0])


def test_a_file_without_a_scene_is_its_geometries(opened):
    text = collada().partition("<library_visual_scenes>")[0] + "</COLLADA>"
    assert_array_equal(triangles(opened("a.dae", text)), TRIANGLES)


@pytest.mark.parametrize("up", ["X_UP", "Y_UP", "Z_UP"])
@pytest.mark.parametrize(
    ("meter", "units", "scale", "millimetres"),
    [("0.0254", "in", 1, 25.4), ("0.009999999776", "cm", 1, 10), ("0.5", "m", 0.5, 500)],
)
def test_units_count_and_the_up_axis_does_not(saved, opened, up, meter, units, scale, millimetres):
    asset = f'<unit meter="{meter}"/><up_axis>{up}</up_axis>'
    text = collada(f"<node><translate>1 1 1</translate>{PLACED}</node>", asset=asset)
    model = opened("a.dae", text)
    assert model.units == units
    assert_array_equal(triangles(model), (TRIANGLES + 1) * scale)
    mesh = carom.load(saved("a.dae", text), units="mm")
    assert_allclose(mesh.vertices, (VERTICES + 1) * millimetres)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.5", "1,5", "line 5: <float_array>: '1,5' has a decimal comma"),
        ("1.5", "nan", "line 5: <float_array>, vertex 1: a coordinate is nan"),
        ("0.75", "", "declares 15 numbers and holds 14"),
        ('count="5" stride', 'count="2000000000" stride', "declares 2,000,000,000 vertices"),
        ('stride="3"', 'stride="2"', "expected positions with 3 coordinates"),
        ('stride="3"', 'stride="-3"', "out of range"),
        ("<p>0", "<p>5", "vertex index 5 is out of range"),
        ("<p>0", "<p>0.5", "expected a whole number"),
        ("4 3 3 3 3", "4 3 3 3 4", "does not add up"),
        ('polylist count="5"', 'polylist count="6"', "declares 6 primitives and holds 5"),
        ("<vcount>", "<ph/><vcount>", "polygons with holes"),
        ('"#positions"', '"#gone"', "does not define the source 'gone'"),
        ('url="#pyramid"', 'url="#gone"', "does not define the geometry '#gone'"),
        ('url="#pyramid"', 'url="b.dae#pyramid"', "is in another file"),
        ("<node>", '<node id="a"><instance_node url="#a"/>', "contains itself"),
        ("<node>", "<node><translate>1 2</translate>", "expected 3 numbers, found 2"),
        ("<node>", "<node><rotate>0 0 0 90</rotate>", "its transform is not finite"),
        ("<node>", f"<node><matrix>{'1 ' * 16}</matrix>", "last row"),
        ("<node>", "<node><skew>45 0 1 0 1 0 0</skew>", "a skew is not read"),
        ("<node>", '<node><asset><unit meter="2"/></asset>', "a unit of its own"),
        ("<asset>", '<asset><unit meter="0"/>', "expected one length above 0"),
        ("<asset>", '<asset><unit meter="0,01"/>', "decimal comma"),
        ("<COLLADA", '<!DOCTYPE a [<!ENTITY b "c">]><COLLADA', "entity declarations"),
        ("COLLADA", "robot", "expected the element <COLLADA>, found 'robot'"),
    ],
)
def test_faults(refusal, old, new, cause):
    assert cause in refusal("a.dae", collada().replace(old, new))
