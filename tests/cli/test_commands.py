import json

import numpy as np
import pytest
from typer.testing import CliRunner

import carom
from carom.cli import app, terminal
from carom.cli.models import sphere, torus
from carom.cli.tumble import Tumble
from carom.runtime.compile.cache import cache_folder
from tests.io import samples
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
    assert (result.exit_code, result.stdout) == (
        0,
        "2 bodies, 24 faces, no units stated: no clashes\n",
    )


def test_check_lists_the_worst_first(write):
    inner, lid = box_arrays((1, 1, 1), (2, 2, 2)), box_arrays((0, 0, 4.25), (4, 4, 5))
    parts = {"lid": lid, "block": BLOCK, "pin": THROUGH, "lost": inner}
    files = [write(f"{name}.obj", *part) for name, part in parts.items()]
    count = len(carom.intersections(carom.Mesh(*BLOCK), carom.Mesh(*THROUGH)))
    table = run("check", "--clearance", 0.5, *files)
    assert table.exit_code == 1
    assert [line.split()[:5] for line in table.stdout.splitlines()[1:4]] == [
        ["inside", "block", "lost", "1", "0"],
        ["overlap", "block", "pin", "0.5", str(count)],
        ["near", "lid", "block", "0.25", "0"],
    ]
    assert table.stdout.endswith(": 3 clashes (1 inside, 1 overlap, 1 near)\n")
    result = run("check", "--json", "--units", "mm", *files)
    report = json.loads(result.stdout)
    assert (result.exit_code, report.pop("bodies")[2], report.pop("clashes")[0]) == (
        1,
        {"id": 2, "name": "pin", "path": "pin", "file": str(files[2]), "faces": 12, "closed": True},
        {
            "ids": [1, 3],
            "names": ["block", "lost"],
            "paths": ["block", "lost"],
            "kind": "inside",
            "distance": 0,
            "thickness": pytest.approx(1),
            "depth": None,
            "point": pytest.approx([1.5] * 3),
            "face_pairs": 0,
        },
    )
    assert report == {
        "version": 1,
        "clear": False,
        "units": "mm",
        "clearance": 0,
        "tolerance": None,
        "touching": False,
        "require_closed": False,
        "warnings": [],
    }


@pytest.mark.parametrize(
    ("gap", "options", "code"),
    [
        (0, "", 0),
        (0, "--touching", 1),
        (0, "--clearance 1", 1),
        (0, "--clearance 1 --no-touching", 0),
        (-0.1, "", 1),
        (-0.1, "--tolerance 0.2", 0),
        (-0.1, "--ignore b* a", 0),
        (-0.1, "--ignore a a --ignore ? b[1]", 0),
        (-0.1, "--ignore a a", 1),
        (-0.1, "--ignore=b* a", 0),
        (0, "--ignore a --json", 2),
        (0, "--clearance -1", 2),
        (0, "--tolerance nan", 2),
    ],
)
def test_what_counts_as_a_fault(write, gap, options, code):
    files = write("a.obj", *BLOCK), write("b[1].obj", BLOCK[0] + [4 + gap, 0, 0], BLOCK[1])
    assert run("check", *options.split(), *files).exit_code == code


def test_an_open_body_gets_a_warning_or_is_a_fault(write):
    tray, pin = write("tray.obj", BLOCK[0], BLOCK[1][:-4]), write("pin.obj", *THROUGH)
    result, strict = run("check", tray), run("check", "--require-closed", tray)
    assert (result.exit_code, strict.exit_code) == (0, 1)
    assert strict.stderr == "carom: warning: not closed, so nothing is found inside: tray\n"
    assert result.stderr.startswith(strict.stderr)
    assert strict.stdout.endswith(", 1 body is not closed\n")
    assert json.loads(run("check", "--json", tray, pin).stdout)["clashes"][0]["thickness"] is None
    assert run("check", tray, pin).stdout.splitlines()[1].split()[3] == "open,"
    assert json.loads(run("check", "--json", tray, pin).stdout)["clashes"][0]["depth"] > 0


def test_a_body_with_a_small_hole_holds_a_part_and_is_still_not_closed(write):
    holed = write("holed.obj", BLOCK[0], BLOCK[1][:-1])
    bead = write("bead.obj", *box_arrays((1, 1, 1), (2, 2, 2)))
    result = run("check", "--json", holed, bead)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["bodies"][0]["closed"]) == (1, False)
    assert [(x["kind"], x["thickness"]) for x in report["clashes"]] == [
        ("inside", pytest.approx(1))
    ]
    assert report["warnings"] == ["not closed, but taken as solid since the gaps are small: holed"]


def test_warnings_of_a_pattern_that_matches_nothing_and_of_a_file_without_units(write, tmp_path):
    (tmp_path / "b.glb").write_bytes(samples.glb())
    files = write("a.obj", *BLOCK), tmp_path / "b.glb"
    warnings = run("check", "--ignore", "a", "bolt*", *files).stderr
    assert "no body is named like 'bolt*'" in warnings
    assert f"taken to be in m, like the rest: {files[0]}" in warnings
    assert "taken to be" not in run("check", "--units", "mm", *files).stderr


def test_a_lone_body_is_not_passed_in_silence(write):
    path = write("print.obj", *joined(BLOCK, THROUGH))
    assert "just one body" in run("check", path).stderr
    assert run("check", "--self", path).stderr == ""


def test_parts_far_from_the_origin_get_a_warning_and_a_place_that_can_be_found(write):
    files = [write(f"{k}.obj", x[0] + 5e6, x[1]) for k, x in enumerate((BLOCK, THROUGH))]
    assert "may hide an overlap (give --tolerance): 0, 1" in run("check", *files).stderr
    result = run("check", "--tolerance", 0.001, *files)
    x, y, z = map(float, result.stdout.splitlines()[1].split()[-3:])
    assert (x - 5e6, y - 5e6, z - 5e6) == pytest.approx((3.5, 1.25, 2.25), abs=0.31)
    assert result.stderr == ""


def test_a_two_sided_export_is_not_taken_for_a_solid(write):
    both = write("both.obj", BLOCK[0], np.vstack([BLOCK[1], BLOCK[1][:, ::-1]]))
    report = json.loads(run("check", "--json", both, write("pin.obj", *THROUGH)).stdout)
    assert [body["closed"] for body in report["bodies"]] == [False, True]
    assert [clash["kind"] for clash in report["clashes"]] == ["overlap"]


def test_a_long_run_logs_its_progress(write, monkeypatch):
    monkeypatch.setattr(terminal, "_LOG_INTERVAL", 0)
    result = run("check", "--json", write("a.obj", *BLOCK), write("b.obj", *THROUGH))
    assert "carom: reading files: 1 of 2\n" in result.stderr
    assert "carom: measuring pairs: 1 of 1\n" in result.stderr
    assert json.loads(result.stdout)["clashes"]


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
    assert ", 1 body intersects itself" in run("check", "--self", *files).stdout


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
    # The cache lacks only a few small kernels, so that the test need not compile them all again.
    (tmp_path / "cache").mkdir()
    for file in cache_folder().glob("*.bin"):
        if not file.name.startswith("carom.runtime."):
            (tmp_path / "cache" / file.name).symlink_to(file.resolve())
    first, second = (run_python(*arguments, CAROM_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert [each.stderr.count("compiling") for each in (first, second)] == [1, 0]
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
