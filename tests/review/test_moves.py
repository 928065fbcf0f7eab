import json

import pytest

from tests.cli.test_commands import run
from tests.io.samples import lines
from tests.parts import saved, some_pose, tube

# A drawer that lies on a floor and between two walls, with a bar above its way and one across it.
CHEST = [
    ("drawer/box", (0, 0, 0), (10, 10, 10)),
    ("drawer/knob", (10, 4, 4), (12, 6, 6)),
    ("chest/floor", (-1, -1, -1), (40, 11, 0)),
    ("chest/left", (0, -1, 0), (40, 0, 10)),
    ("chest/right", (0, 10, 0), (40, 11, 10)),
    ("chest/top", (15, 0, 10), (16, 10, 11)),
    ("chest/wire", (30, 0, 8), (30.01, 10, 8.01)),
]


def stops(report):
    return [(*x["names"], round(x["travel"], 2)) for move in report["moves"] for x in move["stops"]]


def test_a_part_slides_along_what_it_touches(check):
    result = check(CHEST, "--move", "drawer/*", 19.9, 0, 0, "--move", "drawer/*", -50, 0, 0)
    assert result.exit_code == 0
    assert result.stdout.endswith("no clashes, drawer/* moves freely, drawer/* moves freely\n")


def test_what_stops_a_part_is_named_however_thin(check, report):
    assert stops(report(CHEST, "--move", "drawer/*", 100, 0, 0)) == [("box", "wire", 20)]
    result = check(CHEST, "--move", "drawer/*", 100, 0, 0)
    assert (result.exit_code, result.stdout.endswith("wire stops box after 20\n")) == (1, True)
    assert check(CHEST, "--move", "drawer/*", 100, 0, 0, "--ignore", "wire", "*").exit_code == 0


def test_every_stop_is_listed_in_the_order_met(report):
    assert stops(report(CHEST, "--move", "box", 100, 0, 0)) == [
        ("box", "knob", 0),
        ("box", "wire", 20),
    ]


def test_a_slanted_shaft_leaves_its_own_bore_only_along_it(tmp_path):
    matrix, files = some_pose(3), [tmp_path / "shaft.obj", tmp_path / "bush.obj"]
    for path, part in zip(files, (tube(1, 2, 0, 10), tube(2, 3, 2, 8)), strict=True):
        mesh = saved(part, matrix)
        path.write_text(lines(mesh.vertices, "v ") + lines(mesh.faces + 1, "f "))
    ways = matrix[:3, :3] @ [0, 0, 20], matrix[:3, :3] @ [1, 0, 20]
    along, askew = (run("check", *files, "--json", "--move", "shaft", *by) for by in ways)
    assert (along.exit_code, stops(json.loads(askew.stdout))) == (0, [("shaft", "bush", 0)])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["lid", 1, 0, 0], "no body is named like 'lid'"),
        (["*", 1, 0, 0], "every body would move"),
        (["box", 0, 0, 0], "not all 0"),
        (["box", "1,5", 0, 0], "decimal comma"),
        (["box", "nan", 0, 0], "finite"),
        (["box", 1, 0], "three lengths"),
    ],
)
def test_a_bad_move_is_refused(check, words, cause):
    result = check(CHEST, "--move", *words)
    assert (result.exit_code, cause in result.stderr) == (2, True)
