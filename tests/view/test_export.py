import csv
import json

import numpy as np
import pytest
import trimesh

import carom
from carom.view.picture import picture_of
from tests.cli.test_commands import run
from tests.review.conftest import PLATE, assembly, pin
from tests.samples import run_python
from tests.view.conftest import EXAMPLE, MARKUP


def test_the_example_has_one_fault_of_each_kind(tmp_path):
    path = tmp_path / "gearbox.3mf"
    assert run_python(EXAMPLE, "--output", path).returncode == 0
    result = run("check", path, "--clearance", 0.5, "--self", "--require-closed", "--json")
    report = json.loads(result.stdout)
    assert [(clash["kind"], *clash["names"]) for clash in report["clashes"]] == [
        ("inside", "base", "dowel"),
        ("overlap", "lay pinion", "output wheel"),
        ("touch", "input pinion", "spacer"),
        ("near", "housing", "output wheel"),
    ]
    assert (result.exit_code, report["units"], report["warnings"]) == (1, "mm", [])
    assert not any(body["self_intersections"] for body in report["bodies"])


def test_each_kind_has_red_faces_where_it_is(inspection):
    parts, (inside, overlap, _, near), _ = picture_of(inspection)
    assert [part.name for part in parts if part.red.all()] == [MARKUP]
    clean = ["base", "input shaft", "layshaft", "lay wheel", "output shaft"]
    assert [part.name for part in parts if not part.red.any()] == clean
    assert len(inside.curve) == 0
    for body in overlap.clash.ids:
        mesh = carom.Mesh(parts[body].vertices, parts[body].faces[parts[body].red])
        assert carom.closest_points(mesh, overlap.curve.reshape(-1, 3)).distance.max() < 1e-9
    assert np.linalg.norm(np.diff(near.curve[0], axis=0)) == pytest.approx(near.clash.distance)


def test_another_reader_sees_the_bodies_colours_and_curves(gearbox, inspection, tmp_path):
    path, picture = tmp_path / "out.GLB", picture_of(inspection)
    assert run("check", gearbox, "--clearance", 0.5, "--export", path).exit_code == 1
    shapes = trimesh.load(path, process=False).geometry.values()
    meshes = [shape for shape in shapes if isinstance(shape, trimesh.Trimesh)]
    red = [mesh for mesh in meshes if mesh.visual.material.baseColorFactor[1] < 10]
    assert sum(len(mesh.faces) for mesh in red) == sum(part.red.sum() for part in picture.parts)
    assert len(shapes) - len(meshes) == 3
    again = carom.load_scene(path, units="mm").clashes(clearance=0.5)
    assert [(x.kind, x.names) for x in again] == [(x.kind, x.names) for x in inspection.clashes]


def test_an_export_that_would_do_harm_or_fail_is_refused(gearbox, tmp_path):
    path = tmp_path / "out.glb"
    run("check", gearbox, "--export", path)
    before = path.read_bytes()
    (tmp_path / "folder.glb").mkdir()
    for target, cause in (
        (path, "would overwrite"),
        (tmp_path / "out.stl", "must end in .glb"),
        (tmp_path / "no/out.glb", "no folder"),
        (tmp_path / "folder.glb", "cannot be written"),
    ):
        result = run("check", path, "--export", target)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    assert path.read_bytes() == before
    assert sorted(x.name for x in tmp_path.iterdir()) == ["folder.glb", "out.glb"]


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_table_has_every_clash_in_full(gearbox, inspection, tmp_path):
    assert run("check", gearbox, "--clearance", 0.5, "--export", tmp_path / "a.csv").exit_code == 1
    for row, clash in zip(rows_of(tmp_path / "a.csv"), inspection.report["clashes"], strict=True):
        assert [row["kind"], row["body"], row["other_body"]] == [clash["kind"], *clash["names"]]
        assert [float(row[x]) for x in ("distance", *"xyz")] == [clash["distance"], *clash["point"]]
        thickness = float(row["thickness"]) if row["thickness"] else None
        assert (row["units"], thickness) == ("mm", clash["thickness"])


def test_no_name_in_the_table_is_a_formula(tmp_path):
    names = {"=1+1": "'=1+1", "@a": "'@a", " -x": "' -x", "a;+b": "a;'+b", "Öl, 5-6": "Öl, 5-6"}
    source = tmp_path / "kit.3mf"
    source.write_bytes(assembly(PLATE, *(pin(x, 10 * k, 1) for k, x in enumerate(names))))
    run("check", source, "--export", tmp_path / "a.csv")
    rows = rows_of(tmp_path / "a.csv")
    cells = {row[key] for row in rows for key in ("body", "other_body", "path", "other_path")}
    assert cells == {"plate", "frame/plate", *names.values()}
