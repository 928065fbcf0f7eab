"""The report of `carom check`, for people."""

from collections import Counter
from typing import Any

from carom.cli.terminal import counted, print_table
from carom.io.report import DEFECTS, Inspection, Report
from carom.view.places import coordinates, decimals_for

_DEFECT_HEADINGS = "self-intersecting pairs", "zero-area faces", "duplicate faces"


def print_report(inspection: Inspection) -> None:
    report = inspection.report
    bodies, clashes = report["bodies"], report["clashes"]
    if clashes:
        headings = ["kind", "body", "other body", "thickness", "distance", "face pairs", "at"]
        places = decimals_for(inspection.clashes)
        print_table(headings, 3, [_row(clash, places) for clash in clashes])
        print()
    if DEFECTS[0] in bodies[0]:
        rows = [[body["name"], *(f"{body[key]:,}" for key in DEFECTS)] for body in bodies]
        print_table(["body", *_DEFECT_HEADINGS], 1, rows)
        print()
    print(summary(report))


def summary(report: Report) -> str:
    bodies, clashes = report["bodies"], report["clashes"]
    outcome = counted(len(clashes), "clash", "clashes") if clashes else "no clashes"
    if kinds := Counter(clash["kind"] for clash in clashes):
        outcome += f" ({', '.join(f'{count:,} {kind}' for kind, count in kinds.items())})"
    if DEFECTS[0] in bodies[0]:
        crossing = sum(body["self_intersections"] > 0 for body in bodies)
        outcome += f", {counted(crossing, 'body intersects itself', 'bodies intersect themselves')}"
    if report["require_closed"]:
        unclosed = sum(not body["closed"] for body in bodies)
        outcome += f", {counted(unclosed, 'body is', 'bodies are')} not closed"
    faces = counted(sum(body["faces"] for body in bodies), "face", "faces")
    units = f"in {report['units']}" if report["units"] else "no units stated"
    return f"{counted(len(bodies), 'body', 'bodies')}, {faces}, {units}: {outcome}"


def _row(clash: dict[str, Any], places: int) -> list[str]:
    shared = clash["kind"] in ("inside", "overlap")
    return [
        clash["kind"],
        *clash["names"],
        _amount(clash["thickness"], clash["depth"]) if shared else "",
        "" if shared else f"{clash['distance']:.3g}",
        "" if clash["face_pairs"] is None else f"{clash['face_pairs']:,}",
        " ".join(coordinates(clash["point"], places)),
    ]


def _amount(thickness: float | None, depth: float | None) -> str:
    """The thickness of an overlap of solids, the depth of a sheet, or both."""
    solid = [] if thickness is None else [f"{thickness:.3g}"]
    return "; ".join(solid if depth is None else [*solid, f"open, {depth:.3g} deep"])
