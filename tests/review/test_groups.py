"""Patterns, `--between`, and the summary of a long table."""

import pytest

from tests.review.conftest import PLATE, pin

PARTS = [PLATE, pin("arm/a", 0, 1), pin("arm/b", 4, 2), pin("lid/a", 20, 3)]


def pairs(report):
    return sorted(" ".join(sorted(clash["paths"])) for clash in report["clashes"])


def test_one_group_is_checked_against_another_either_way_round(report):
    expected = ["arm/a frame/plate", "arm/b frame/plate"]
    assert pairs(report(PARTS, "--between", "arm/*", "plate")) == expected
    assert pairs(report(PARTS, "--between", "frame/*", "arm/*")) == expected
    assert pairs(report(PARTS, "--between", "arm/*", "arm/*")) == ["arm/a arm/b"]


def test_groups_add_up_and_ignore_takes_from_them(report):
    options = "--between", "arm/*", "*", "--between", "lid/*", "*", "--ignore", "arm/a", "*"
    assert pairs(report(PARTS, *options)) == ["arm/b frame/plate", "frame/plate lid/a"]


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        (["arms/*", "*"], "no body is named like 'arms/*'"),
        (["plate", "frame/*"], "the same one body"),
        (["plate"], "two name patterns"),
    ],
)
def test_a_check_of_nothing_does_not_pass(check, patterns, cause):
    result = check(PARTS, "--between", *patterns)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_long_table_is_summed_up_by_part(check):
    parts = [PLATE, *(pin(f"pin {k}", 4 * k, 1) for k in range(15))]
    assert "by part" not in check(parts[:8]).stdout
    summary = check(parts).stdout.partition("by part")[2].splitlines()
    assert (summary[1].split(), summary[-3]) == (["plate", "15", "15"], "and 4 more parts")
