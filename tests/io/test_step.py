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

import carom
from tests.cli.test_commands import run

pytest.importorskip("cascadio")

PATH = Path(__file__).parent / "files/joint.step"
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
