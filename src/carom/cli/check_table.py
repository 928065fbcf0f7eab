"""The report of `carom check`, for people."""

from collections import Counter, defaultdict

from carom.cli.terminal import print_table
from carom.io.messages import counted, one_line
from carom.results.clash import KINDS
from carom.review.schema import DEFECTS, Entry, Report, failing_clashes
from carom.view.places import coordinates, decimals_for
from carom.view.verdict import contents, outcome

_DEFECT_HEADINGS = "self-intersecting pairs", "zero-area faces", "duplicate faces"
_LONG_TABLE = 20  # rows, which with the summary fill a terminal
_PARTS_SUMMED = 12


def print_report(report: Report) -> None:
    """Against a baseline, the clashes that it accepts are only counted."""
    bodies, clashes = report["bodies"], failing_clashes(report)
    listed = [clash | {"status": "resolved"} for clash in report.get("resolved", ())] + clashes
    if listed:
        _print_clashes(listed)
    if len(clashes) > _LONG_TABLE:
        _print_by_part(clashes)
    if DEFECTS[0] in bodies[0]:
        rows = [[body["name"], *(f"{body[key]:,}" for key in DEFECTS)] for body in bodies]
        print_table(["body", *_DEFECT_HEADINGS], 1, rows)
        print()
    if stops := [stop for move in report.get("moves", ()) for stop in move["stops"]]:
        places = decimals_for(stops)
        rows = [[*x["names"], f"{x['travel']:.4g}", _place(x, places)] for x in stops]
        print_table(["moving body", "stopped by", "after", "at"], 2, rows)
        print()
    print(one_line(f"{contents(report)}: {outcome(report)}"))


def _print_clashes(clashes: list[Entry]) -> None:
    headings = ["kind", "body", "other body", "thickness", "distance", "face pairs", "at"]
    places = decimals_for(clashes)
    rows = [_row(clash, places) for clash in clashes]
    if "status" in clashes[0]:
        rows = [[_status(clash), *row] for clash, row in zip(clashes, rows, strict=True)]
        print_table(["status", *headings], 4, rows)
    else:
        print_table(headings, 3, rows)
    print()


def _print_by_part(clashes: list[Entry]) -> None:
    """The parts with the most clashes of the worst kinds."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for clash in clashes:
        for name in clash["names"]:
            counts[name][clash["kind"]] += 1
    kinds = [kind for kind in KINDS if any(clash["kind"] == kind for clash in clashes)]

    def rank(name: str) -> tuple[int, int]:
        return -counts[name]["inside"] - counts[name]["overlap"], -counts[name].total()

    rows = [
        [name, *(f"{counts[name][x]:,}" for x in kinds), f"{counts[name].total():,}"]
        for name in sorted(counts, key=rank)[:_PARTS_SUMMED]
    ]
    print_table(["by part", *kinds, "in all"], 1, rows)
    if rest := len(counts) - len(rows):
        print(f"and {counted(rest, 'more part', 'more parts')}")
    print()


def _row(clash: Entry, places: int) -> list[str]:
    shared = clash["kind"] in ("inside", "overlap")
    return [
        clash["kind"],
        *clash["names"],
        _amount(clash) if shared else "",
        "" if shared else _amount(clash),
        "" if clash.get("face_pairs") is None else f"{clash['face_pairs']:,}",
        _place(clash, places),
    ]


def _status(clash: Entry) -> str:
    if clash["status"] != "worse":
        return clash["status"]
    return f"worse, was {clash['was']['kind']} {_amount(clash['was'])}"


def _amount(clash: Entry) -> str:
    """The gap, or else the thickness of an overlap of solids, the depth of a sheet, or both."""
    if clash["kind"] in ("touch", "near"):
        return f"{clash['distance']:.3g}"
    solid = [] if clash["thickness"] is None else [f"{clash['thickness']:.3g}"]
    return "; ".join(
        solid if clash["depth"] is None else [*solid, f"open, {clash['depth']:.3g} deep"]
    )


def _place(entry: Entry, places: int) -> str:
    return " ".join(coordinates(entry["point"], places))
