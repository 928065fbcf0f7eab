"""`joint.step` was written by Open CASCADE, in inches.

A housing holds a pin of its own bore, whose facets will not line up with it, in a sub-assembly. A
second pin is pushed 1 mm into the end of the first.
"""

import importlib.util
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import trimesh

import carom
from tests.cli.test_commands import run

pytest.importorskip("OCP")

PATH = Path(__file__).parent / "files/joint.step"
TWO_SOLIDS, BURIED = PATH.with_name("twosolids.step"), PATH.with_name("buried.step")
TEXT = PATH.read_text(encoding="utf-8")


def test_parts_have_their_names_places_and_units_and_are_closed():
    report = json.loads(run("check", "--json", PATH).stdout)
    assert [(body["name"], body["closed"]) for body in report["bodies"]] == [
        ("Gehäuse", True),
        ("pin", True),
        ("pin (2)", True),
    ]
    (clash,) = report["clashes"]
    assert (report["units"], clash["names"]) == ("in", ["pin", "pin (2)"])
    assert (clash["thickness"], report["tolerance"]) == (pytest.approx(1 / 25.4, 1e-4), None)
    assert "faceted, so the tolerance is at least 0.000787 in" in report["warnings"][0]


def test_a_tolerance_below_the_faceting_sees_the_facets():
    report = json.loads(run("check", "--json", "--units", "mm", "--tolerance", 1e-4, PATH).stdout)
    assert [clash["thickness"] < 0.01 for clash in report["clashes"]] == [False, True]


@pytest.mark.parametrize(("units", "millimetre"), [(None, 1 / 25.4), ("m", 1e-3)])
def test_a_body_carries_its_faceting_through_a_pickle_and_into_another_scene(units, millimetre):
    scene, other = carom.load_scene(PATH, units=units), carom.Scene()
    for shape, pose in zip(scene._store.shapes, scene.__getstate__()["poses"], strict=True):
        np.testing.assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-6)
        other.add(pickle.loads(pickle.dumps(shape)).at(np.diag([50, 50, 50, 1]) @ pose))
    for each, scale in ((scene, 1), (pickle.loads(pickle.dumps(scene)), 1), (other, 50)):
        (clash,) = each.clashes()
        assert (clash.ids, clash.thickness) == ((1, 2), pytest.approx(scale * millimetre, 1e-3))


def test_as_people_save_it(saved):
    path = saved("pièce.STP", ("\n" + TEXT).replace("\n", "  \r\n").encode("utf-8-sig"))
    bounds = [[87.3, -12.7, -5], [112.7, 12.7, 44.8]]
    assert np.allclose(carom.load(path, units="mm").bounds, bounds, rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:-40], "cut off"),
        (TEXT[:5000], "cut off"),
        ("solid a", "expected a STEP file"),
        (TEXT.replace("0.5)", "0,5)"), "decimal comma"),
        (TEXT.replace("(0.5,", "(0,5,"), "decimal comma"),
        (re.sub(r"#\d+ = ADVANCED_FACE[^;]*;", "", TEXT, count=1), "Unresolved Reference"),
        (TEXT.replace("DATA;", "DATA;#9999 = DOCUMENT_FILE('pin.stp','',$);"), "other files"),
        (TEXT[: TEXT.index("DATA;")] + "DATA;ENDSEC;END-ISO-10303-21;", "damaged|not facet"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_and_nothing_is_printed(refusal, capfd, text, cause):
    assert re.search(cause, refusal("a.step", text))
    assert capfd.readouterr() == ("", "")


def test_the_extra_is_named(refusal, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert ".[step]" in refusal("a.step", TEXT)


def report_of(*arguments):
    return json.loads(run("check", "--json", *arguments).stdout)


def written(shape, path):
    """A STEP file of one of Open CASCADE's shapes."""
    from OCP.STEPControl import STEPControl_AsIs, STEPControl_Writer

    writer = STEPControl_Writer()
    writer.Transfer(shape, STEPControl_AsIs)
    writer.Write(str(path))
    return path


def test_a_torus_is_closed_and_within_the_deviation_all_over(tmp_path):
    from OCP.BRepPrimAPI import BRepPrimAPI_MakeTorus

    mesh = carom.load(written(BRepPrimAPI_MakeTorus(20, 3).Shape(), tmp_path / "ring.step"))
    shares = np.random.default_rng(0).dirichlet([1] * 3, 20)
    x, y, z = (shares @ mesh.vertices[mesh.faces]).T
    assert mesh.closed
    assert np.abs(np.hypot(np.hypot(x, y) - 20, z) - 3).max() <= 0.01


def test_a_flaw_in_the_header_is_harmless(saved):
    text = re.sub(r"FILE_NAME\([^;]*;", "FILE_NAME('joint');", TEXT)
    assert text != TEXT
    assert carom.load_scene(saved("a.step", text)).names == ["Gehäuse", "pin", "pin (2)"]


def test_a_lone_part_of_several_solids_is_split_unless_that_is_declined():
    report = report_of(TWO_SOLIDS)
    assert (len(report["bodies"]), [x["kind"] for x in report["clashes"]]) == (2, ["overlap"])
    assert "is one part of 2 solids, so each was made a body" in report["warnings"][0]
    assert len(report_of(TWO_SOLIDS, "--no-split")["bodies"]) == 1
    assert [len(report_of(TWO_SOLIDS, BURIED, *x)["bodies"]) for x in ([], ["--split"])] == [2, 3]
    assert [len(carom.load_scene(TWO_SOLIDS, split=x)) for x in (False, True)] == [1, 2]


def exact_volume(path):
    from OCP.BRepGProp import BRepGProp
    from OCP.GProp import GProp_GProps
    from OCP.STEPControl import STEPControl_Reader

    reader, properties = STEPControl_Reader(), GProp_GProps()
    reader.ReadFile(str(path))
    reader.TransferRoots()
    BRepGProp.VolumeProperties_s(reader.OneShape(), properties)
    return properties.Mass()


@pytest.mark.large
@pytest.mark.parametrize("name", ["conical-surface.step", "extruder-idler.stp", "cube.step"])
def test_solids_whose_faces_the_mesher_leaves_out_are_whole(data, name):
    mesh = carom.load(data / "cad" / name, units="mm")
    faceted = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    assert mesh.closed
    assert abs(faceted.volume - exact_volume(data / "cad" / name)) <= 0.01 * faceted.area


@pytest.mark.large
def test_a_part_that_is_buried_in_a_real_assembly_is_found(data):
    report = report_of(data / "cad/KlickSwipe.step", BURIED)
    assert all(body["closed"] for body in report["bodies"])
    assert not any(re.match("SOLID|COMPOUND", body["name"]) for body in report["bodies"])
    (buried,) = (x for x in report["clashes"] if len(report["bodies"]) - 1 in x["ids"])
    assert (buried["kind"], buried["names"][0]) == ("inside", "Servo Mount Body")
    assert any("no geometry, so not checked" in warning for warning in report["warnings"])


@pytest.mark.large
def test_a_kit_that_is_saved_as_one_part_does_not_pass(data):
    kinds = [clash["kind"] for clash in report_of(data / "cad/servokit.stp")["clashes"]]
    # Open CASCADE finds three more, which are 0.003 mm thick and so within the faceting.
    assert len(kinds) == 12
