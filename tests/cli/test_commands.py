import json

import numpy as np
import pytest
from typer.testing import CliRunner

import carom
from carom.cli import app
from carom.cli.models import sphere, torus
from carom.cli.tumble import Tumble
from tests.samples import box_arrays, joined, run_python


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def write(tmp_path):
    def save(name, vertices, faces, heading=""):
        rows = [f"v {x} {y} {z}" for x, y, z in vertices] + [
            f"f {a} {b} {c}" for a, b, c in faces + 1
        ]
        (tmp_path / name).write_text("\n".join([heading, *rows, ""]), encoding="utf-8")
        return tmp_path / name

    return save


BLOCK, THROUGH = box_arrays((0, 0, 0), (4, 4, 4)), box_arrays((3, 1, 2), (5, 1.5, 2.5))


def test_check_exits_0_when_clear(write):
    result = run("check", write("a.obj", *BLOCK), write("b.obj", BLOCK[0] + 5, BLOCK[1]))
    assert (result.exit_code, result.stdout) == (0, "2 bodies, 24 faces: no collisions\n")


def test_check_names_the_bodies_and_counts_their_face_pairs(write):
    inner = box_arrays((1, 1, 1), (2, 2, 2))
    files = write("block.obj", *BLOCK), write("pin.obj", *THROUGH), write("lost.obj", *inner)
    count = len(carom.intersections(carom.Mesh(*BLOCK), carom.Mesh(*THROUGH)))
    table = run("check", *files)
    assert table.exit_code == 1
    assert [line.split() for line in table.stdout.splitlines()[1:3]] == [
        ["block", "pin", str(count)],
        ["block", "lost", "0", "(inside)"],
    ]
    result = run("check", "--json", *files)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["version"], report["clear"], report["units"]) == (
        1,
        1,
        False,
        None,
    )
    assert report["bodies"][1] == {"id": 1, "name": "pin", "faces": 12, "closed": True}
    assert report["collisions"][0] == {
        "ids": [0, 1],
        "names": ["block", "pin"],
        "face_pairs": count,
    }


def test_a_name_stays_plain_text(write):
    result = run("check", write("a.obj", *BLOCK, "o [bold]é\x1b[2J"), write("b.obj", *BLOCK))
    assert "[bold]é\\x1b[2J" in result.stdout


def test_check_self_reports_three_counts_and_fails_only_on_crossings(write):
    crossed = joined(BLOCK, THROUGH)
    untidy = BLOCK[0] + 9, np.vstack([BLOCK[1], BLOCK[1][:2], [[0, 0, 1]]])
    files = write("crossed.obj", *crossed), write("untidy.obj", *untidy)
    assert run("check", *files).exit_code == run("check", "--self", files[1]).exit_code == 0
    result = run("check", "--self", "--json", *files)
    keys = "self_intersections", "degenerate_faces", "duplicate_faces"
    count = len(carom.self_intersections(carom.Mesh(*crossed)))
    assert [[body[key] for key in keys] for body in json.loads(result.stdout)["bodies"]] == [
        [count, 0, 0],
        [0, 1, 2],
    ]
    assert result.exit_code == 1
    assert "1 body intersects itself" in run("check", "--self", *files).stdout


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.obj", None, "no such file"),
        ("empty.stl", b"", "empty"),
        ("cut.stl", bytes(80) + b"\x05\0\0\0" + bytes(70), "cut off"),
        ("nan.obj", b"v 0 0 0\nv nan 0 0\nv 0 1 0\nf 1 2 3\n", "line 2"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = run("check", "--json", tmp_path / name)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert name in result.stderr
    assert cause in result.stderr.lower()


def test_the_first_run_says_that_it_compiles_and_the_next_does_not(write, tmp_path):
    arguments = "-m", "carom", "check", "--json", write("a.obj", *BLOCK), write("b.obj", *THROUGH)
    first, second = (run_python(*arguments, CAROM_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert (first.stderr.count("compiling"), second.stderr) == (1, "")
    assert (first.returncode, first.stdout) == (1, second.stdout)


@pytest.mark.parametrize(
    ("numbers", "squared", "verdict"),
    [
        ("0 0 2 3 4 3", "25", "touch"),
        ("-1 -1 -1 2 1 2 5 5.5", "49", "overlap"),
        ("0 0 0.1 -0.3 0 0.2", "0.09", "touch"),
        ("-1e2 0 1 0 -.5 1", "10000.25", "apart"),
    ],
)
def test_spheres(numbers, squared, verdict):
    lines = run("spheres", *numbers.split()).stdout.splitlines()
    assert (lines[0], lines[-1]) == (f"squared distance: {squared}", verdict)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ("0 0 1 0 0", "6 numbers"),
        ("0 0 1 0 0 -1", "R2 is -1"),
        ("0 nan 1 0 0 1", "finite"),
        ("0 0 1 0 0 1,5", "not a number"),
    ],
)
def test_spheres_refuses_bad_numbers(numbers, cause):
    result = run("spheres", *numbers.split())
    assert result.exit_code == 2
    assert cause in result.stderr


def test_the_demo_reports_the_pairs_that_collide(write):
    for model, size in (
        ("torus", "2,304 vertices and 4,608 faces"),
        ("sphere", "162 vertices and 320"),
        (write("a.obj", *BLOCK), "8 vertices"),
    ):
        result = run("demo", "--model", model, "--objects", 200, "--frames", 3)
        heading, pairs, speed = result.stdout.splitlines()
        assert heading.startswith(f"200 bodies of {size}")
        assert float(pairs.split()[0]) > 10
        assert speed.endswith("frames a second")
    assert [run("demo", "--objects", count).exit_code for count in (0, 10**20)] == [2, 2]


def test_the_demo_models_are_sound_solids():
    for arrays in (torus(), sphere()):
        mesh = carom.Mesh(*arrays)
        assert mesh.closed
        assert not carom.self_intersections(mesh)


def test_the_demo_bodies_fall_and_bounce():
    tumble, heights = Tumble(5, 1.0), []
    for _ in range(600):
        tumble.step()
        heights.append(tumble.poses[:, 2, 3].copy())
    assert np.min(heights) == 1
    assert (np.diff(heights[-300:], axis=0).max(axis=0) > 0).all()
    assert np.allclose(np.linalg.det(tumble.poses), 1)
