import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import carom
from carom.cli.compare import compare
from carom.cli.compare_scenarios import flight, scenario_for, wave
from carom.cli.models import sphere, torus
from carom.cli.terminal import command
from carom.methods import Hybrid
from carom.methods.catalog import methods_serving
from carom.methods.method import FACES_BETWEEN, FACES_WITHIN
from tests.io import samples
from tests.samples import joined

app = typer.Typer()
app.command()(command(compare))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def files(tmp_path):
    meshes = {"ring": torus(8), "ball": sphere(1), "knot": joined(torus(8), sphere(1))}
    for name, (vertices, faces) in meshes.items():
        rows = [f"v {x} {y} {z}" for x, y, z in vertices]
        rows += [f"f {a} {b} {c}" for a, b, c in faces + 1]
        (tmp_path / f"{name}.obj").write_text("\n".join([*rows, ""]))
    return [tmp_path / f"{name}.obj" for name in meshes]


def test_a_flight_runs_every_method_for_two_meshes(files):
    result = run(*files[:2], "--steps", 7, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["agree"], report["motion"]) == (0, True, "flight")
    rows = {row["name"]: row for row in report["methods"]}
    assert set(rows) == {method.name for method in methods_serving(FACES_BETWEEN)}
    a, b = map(carom.load, files[:2])
    found = carom.intersections(a, b.at(flight(a, b, 7)))
    assert report["pairs"] == np.bincount(found.batch, minlength=7).tolist() != [0] * 7
    assert rows["tree"]["primitive_tests"] == found.stats.primitive_tests / 7
    assert rows["brute"]["volume_tests"] == 128 * 80
    assert rows["brute"]["memory_bytes"] == 0 < rows["kdop"]["memory_bytes"]
    assert rows["tree"]["volume_updates"] == 0 < rows["kdop"]["volume_updates"]


@pytest.mark.parametrize("alone", [False, True])
def test_a_deformation_counts_the_refits(files, alone):
    operands = [files[2]] if alone else [*files[:2], "--deform"]
    report = json.loads(run(*operands, "--steps", 3, "--json").stdout)
    rows = {row["name"]: row for row in report["methods"]}
    assert set(rows) == {x.name for x in methods_serving(FACES_WITHIN if alone else FACES_BETWEEN)}
    assert (report["agree"], report["motion"]) == (True, "wave")
    assert min(report["pairs"]) > 0
    assert all(rows[name]["volume_updates"] > 0 for name in ("tree", "kdop", "hybrid"))


def test_the_table_and_the_plot(files, tmp_path):
    pytest.importorskip("matplotlib")
    result = run(*files[:2], "--steps", 1, "--plot", tmp_path / "a.png")
    lines = result.stdout.splitlines()
    assert lines[0].startswith("ball (80 faces) flies past ring (128 faces): 1 step, ")
    assert lines[3].split()[::4] == ["brute", "10,240"]
    assert lines[-1] == f"All {len(methods_serving(FACES_BETWEEN))} methods agree."
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_method_that_misses_pairs_is_named(files, monkeypatch):
    monkeypatch.setattr(Hybrid, "_search_between", lambda *_: None)
    monkeypatch.setitem(compare.__globals__, "_MOST_BRUTE_TESTS", 0)
    result = run(*files[:2], "--steps", 5)
    assert result.exit_code == 1
    assert "brute would take too long" in result.stdout
    assert result.stdout.endswith("disagree with tree, which is a fault in carom: hybrid.\n")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--steps", 0], "--steps must be at least 1"),
        (["--plot", "a.txt"], "must end in one of .png"),
        (["--plot", "nowhere/a.png"], "there is no folder nowhere"),
        (["missing.obj"], "missing.obj"),
    ],
)
def test_bad_input_is_named(files, arguments, complaint):
    result = run(files[0], *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e3, 1e9)])
def test_a_flight_comes_in_touches_and_leaves(scale, offset):
    a, b = (carom.Mesh(v * scale + offset, f) for v, f in (torus(12), sphere(1)))
    hits = carom.collides(a, b.at(flight(a, b, 96)))
    assert 0.3 < hits.mean() < 0.5
    assert not hits[0]
    assert not hits[-1]


@pytest.mark.parametrize("scales", [(1, 0.01), (0.01, 1), (1e-6, 1)])
def test_a_small_mesh_crosses_the_surface_of_a_large_solid(scales):
    vertices, faces = sphere(1)
    a, b = (carom.Mesh(vertices * scale, faces) for scale in scales)
    assert len(set(carom.intersections(a, b.at(flight(a, b, 40))).batch)) >= 12
    assert len(carom.intersections(a, b.at(scenario_for([a, b], 40, True).poses))) > 0


def test_a_stray_vertex_takes_no_part_in_the_wave():
    mesh = carom.Mesh([*np.eye(3) * 1e-300, [1e30] * 3], [[0, 1, 2]])
    assert 0 < np.abs(wave(mesh, 0) - mesh.vertices).max() < 1e-301


@pytest.mark.parametrize(("reach", "code"), [(1e29, 0), (2e29, 2)])
def test_a_mesh_with_no_room_to_move_is_named(tmp_path, reach, code):
    path = tmp_path / "vast.obj"
    path.write_text(f"v {reach} {reach} {reach}\nv {-reach} {-reach} {-reach}\nv 0 0 1\nf 1 2 3\n")
    result = run(path, path, "--steps", 9)
    assert result.exit_code == code
    assert ("vast.obj: coordinates beyond 1e+29" in result.stderr) == bool(code)


def test_files_in_different_units_are_refused(tmp_path):
    (tmp_path / "a.glb").write_bytes(samples.glb())
    (tmp_path / "b.3mf").write_bytes(samples.package())
    result = CliRunner().invoke(app, [str(tmp_path / "a.glb"), str(tmp_path / "b.3mf")])
    assert (result.exit_code, "choose the units" in result.stderr) == (2, True)
