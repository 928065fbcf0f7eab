import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.io.samples import TRIANGLES, mesh_object, model_part, names, package, triangles


def assembly(components):
    return f'<object id="1" name="kit"><components>{components}</components></object>'


def test_components_across_parts(opened):
    kit = assembly(
        '<component objectid="1" p:path="/3D/Objects/a%20b.model"'
        ' transform="0 1 0 -1 0 0 0 0 1 5 0 0"/><component objectid="2"/>'
    )
    build = '<item objectid="1"/><item objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 7"/>'
    root = model_part(mesh_object('id="2"') + kit, build, 'unit="inch" requiredextensions="p"')
    others = {"3D/Objects/a b.model": model_part(mesh_object('id="1" name="écrou"'))}
    model = opened("a.3mf", package(root, others, "3D/main.model"))
    assert model.units == "in"
    assert names(model) == ["écrou", "kit", "écrou", "kit"]
    assert model.instances[0].geometry is model.instances[2].geometry
    assert model.instances[2].pose[:3].tolist() == [[0, -1, 0, 5], [1, 0, 0, 0], [0, 0, 1, 7]]
    assert_array_equal(triangles(model)[18:], np.add(TRIANGLES, [0, 0, 7]))


def test_tags_of_extensions_are_skipped(opened):
    root = model_part().replace("<vertices>", '<vertices><p:vertex x="9" y="9"/>')
    assert_array_equal(triangles(opened("a.3mf", package(root.encode("utf-16")))), TRIANGLES)


def test_parts_must_agree_on_units(refusal):
    root = model_part(assembly('<component objectid="1" p:path="/b.model"/>'))
    others = {"b.model": model_part(attributes='unit="meter"')}
    assert "is in m, the build in mm" in refusal("a.3mf", package(root, others))


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (model_part(assembly('<component objectid="1"/>')), "cyclic"),
        (model_part(assembly('<component objectid="1" p:path="/b.model"/>')), "missing"),
        (model_part(build='<item objectid="9"/>'), "does not define"),
        (model_part(build='<item objectid="1" transform="1 0"/>'), "12 numbers"),
        (model_part(mesh_object() * 2), "defined twice"),
        (model_part(attributes='unit="cubit"'), "unknown unit"),
        (model_part(attributes='xmlns:b="beamlattice" requiredextensions="b"'), "beamlattice"),
        (model_part().replace("1.5", "1,5"), "vertex 1: '1,5' has a decimal comma"),
        (model_part().replace("1.5", "NaN"), "vertex 1: a coordinate is nan"),
        (model_part().replace('v3="4"', 'v3="5"'), "triangle 2: vertex index 5 is out of range"),
        (model_part().replace(' z="-2.25"', ""), "line 5: the attribute 'z' is missing"),
        (model_part()[:-30], "cut off"),
        ('<!DOCTYPE model [<!ENTITY e SYSTEM "b.txt">]>' + model_part(), "document type"),
    ],
    ids=range(13),
)
def test_refusals(refusal, root, cause):
    assert cause in refusal("a.3mf", package(root))
