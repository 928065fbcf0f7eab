import json
from pathlib import Path

import pytest

from tests.cli.test_commands import run
from tests.review.conftest import PLATE, pin

PINS = [pin("arm/a", 0, 1), pin("arm/b", 10, 2), pin("arm/c", 20, -0.3)]
# What 0.1.0 wrote for the plate and these pins, with --clearance 0.5.
RELEASED = Path(__file__).parents[1] / "stored/report-0.1.0.json"


@pytest.fixture
def baseline(check, tmp_path):
    """Store the report of an assembly, and give the options that accept it."""

    def stored(parts, *options, encoding="utf-8"):
        path = tmp_path / "baseline.json"
        path.write_text(check(parts, "--json", *options).stdout, encoding)
        return "--baseline", path, *options

    return stored


def statuses(report):
    found = {max(x["names"], key="plate".__ne__): x["status"] for x in report["clashes"]}
    return found | {max(x["names"], key="plate".__ne__): "resolved" for x in report["resolved"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])  # PowerShell's > is the last
def test_what_is_known_passes_in_any_order(check, baseline, encoding):
    options = baseline([PLATE, *PINS], "--clearance", 0.5, encoding=encoding)
    result = check([*PINS[::-1], PLATE], *options)
    assert result.exit_code == 0
    assert result.stdout.endswith(": no new or worse clashes, 3 accepted, 0 resolved\n")


def test_new_worse_better_and_resolved(check, report, baseline):
    options = baseline([PLATE, *PINS, pin("arm/d", 30, 1)], "--clearance", 0.5)
    depths = {"a": 1.5, "b": 1, "c": -0.2, "d": -1, "e": 1}
    parts = [PLATE, *(pin(f"arm/{x}", 10 * k, y) for k, (x, y) in enumerate(depths.items()))]
    found = report(parts, *options)
    expected = {"a": "worse", "b": "accepted", "c": "worse", "d": "resolved", "e": "new"}
    assert (statuses(found), found["clear"]) == (expected, False)
    table = check(parts, *options)
    assert (table.exit_code, "worse, was overlap 1 " in table.stdout) == (1, True)
    assert table.stdout.endswith(
        "3 new or worse clashes (2 overlap, 1 near), 1 accepted, 1 resolved\n"
    )


def test_a_gap_that_becomes_an_overlap_is_worse_and_the_reverse_is_not(report, baseline):
    options = baseline([PLATE, *PINS[1:]], "--clearance", 0.5)
    found = report([PLATE, pin("arm/b", 10, -0.1), pin("arm/c", 20, 0.1)], *options)
    assert statuses(found) == {"b": "accepted", "c": "worse"}


def test_parts_of_one_name_are_told_apart_by_place(report, baseline):
    options = baseline([PLATE, pin("arm/bolt", 0, 1), pin("arm/bolt", 50, -1)])
    reordered = report([PLATE, pin("arm/bolt", 50, -1), pin("arm/bolt", 0, 1)], *options)
    assert statuses(reordered) == {"bolt (2)": "accepted"}
    other = report([PLATE, pin("arm/bolt", 50, 1), pin("arm/bolt", 0, -1)], *options)
    assert ([x["status"] for x in other["clashes"]], len(other["resolved"])) == (["new"], 1)


def test_parts_of_one_name_in_two_groups_are_told_apart_by_path(report, baseline):
    options = baseline([PLATE, pin("left/bolt", 0, 1), pin("right/bolt", 50, -1)])
    found = report([PLATE, pin("right/bolt", 0, 1), pin("left/bolt", 50, -1)], *options)
    assert [x["status"] for x in found["clashes"]] == ["new"]


def test_a_baseline_in_other_units_is_converted(report, baseline):
    options = baseline([PLATE, *PINS])
    deeper = [PLATE, PINS[0], pin("arm/b", 10, 3)]
    found = report([(x, y / 10, z / 10) for x, y, z in deeper], *options, unit="centimeter")
    assert statuses(found) == {"a": "accepted", "b": "worse"}


def test_what_was_not_checked_again_is_not_resolved(report, baseline):
    options = baseline([PLATE, *PINS], "--clearance", 0.5)[:2]
    assert statuses(report([PLATE, *PINS], *options, "--ignore", "a", "*")) == {"b": "accepted"}


def test_a_report_of_the_first_release(report):
    parts = [PINS[2], pin("arm/b", 10, 3), PINS[0], PLATE]
    found = report(parts, "--clearance", 0.5, "--baseline", RELEASED)
    assert statuses(found) == {"a": "accepted", "b": "worse", "c": "accepted"}


def test_a_body_that_was_open_or_crossed_itself_is_accepted(tmp_path):
    path, stored = tmp_path / "crossed.obj", tmp_path / "baseline.json"
    path.write_text("v 0 0 0\nv 4 0 0\nv 0 4 0\nv 1 1 -1\nv 1 1 1\nv 9 9 0\nf 1 2 3\nf 4 5 6\n")
    options = "check", path, "--self", "--require-closed"
    stored.write_text(run(*options, "--json").stdout)
    assert [run(*options, *x).exit_code for x in ([], ["--baseline", stored])] == [1, 0]
    path.write_text(path.read_text() + "v 2 1 -1\nv 2 1 1\nv 9 8 0\nf 7 8 9\n")
    assert run(*options, "--baseline", stored).exit_code == 1


def edited(**changes):
    return json.dumps(json.loads(RELEASED.read_bytes()) | changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind  body", "this is not JSON"),
        ("[1, 2]", "not a report of carom check"),
        (edited(version=2), "upgrade carom"),
        (edited(bodies=[]), "clash 0"),
        (edited(bodies=[3]), "body 0"),
        (edited(units=5), "unit"),
    ],
    ids=range(6),
)
def test_a_bad_baseline_is_refused(check, tmp_path, text, cause):
    (path := tmp_path / "bad.json").write_text(text)
    result = check([PLATE], "--baseline", path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert (f"--baseline {path}: " in result.stderr, cause in result.stderr) == (True, True)
