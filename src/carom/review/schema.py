"""The report that docs/command.md describes: its version, its keys, and what in it is a fault."""

import json
from pathlib import Path
from typing import Any

from carom.io.files import contents
from carom.io.messages import blaming
from carom.io.units import canonical
from carom.results.clash import KINDS
from carom.runtime.errors import InputError

REPORT_VERSION = 1
DEFECTS = "self_intersections", "degenerate_faces", "duplicate_faces"
LENGTHS = "distance", "thickness", "depth"

Report = dict[str, Any]
Entry = dict[str, Any]  # a body, a clash, a move or a stop


def failing_clashes(report: Report) -> list[Entry]:
    return [clash for clash in report["clashes"] if clash.get("status") != "accepted"]


def crossing_bodies(report: Report) -> list[Entry]:
    """The bodies that intersect themselves, and were not accepted so."""
    return [x for x in report["bodies"] if x.get(DEFECTS[0]) and not _accepts(x, DEFECTS[0])]


def unclosed_bodies(report: Report) -> list[Entry]:
    """The bodies that should be closed and are not, and were not accepted so."""
    required = report["bodies"] if report["require_closed"] else []
    return [body for body in required if not (body["closed"] or _accepts(body, "closed"))]


def is_clear(report: Report) -> bool:
    stopped = any(move["stops"] for move in report.get("moves", ()))
    return not (
        failing_clashes(report) or crossing_bodies(report) or unclosed_bodies(report) or stopped
    )


def _accepts(body: Entry, key: str) -> bool:
    return key in body.get("accepted", ())


def read_report(path: str, argument: str) -> Report:
    """A stored report, of this release or any before it."""
    with blaming(f"{argument} {path}"):
        data = contents(Path(path))
        try:
            report = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise InputError(f"this is not JSON ({error})") from None
        match report:
            case {"version": int(version)} if version > REPORT_VERSION:
                raise InputError(f"it has format version {version}; upgrade carom")
            case {
                "version": int(),
                "bodies": list(bodies),
                "clashes": list(clashes),
                "units": units,
            }:
                canonical(units or "m")
            case _:
                raise InputError("this is not a report of carom check --json")
        faults = [f"body {k}" for k, body in enumerate(bodies) if not _is_body(body)]
        faults += [f"clash {k}" for k, x in enumerate(clashes) if not _is_clash(x, len(bodies))]
        if faults:
            raise InputError(f"{faults[0]}, counted from 0, is not as carom check wrote it")
    return report


def _is_body(body: Any) -> bool:
    match isinstance(body, dict) and {"path": "", "guid": "", DEFECTS[0]: 0} | body:
        case {"name": str(), "path": str(), "guid": str(), "file": str(), "closed": bool(), **rest}:
            return isinstance(rest[DEFECTS[0]], int)
    return False


def _is_clash(clash: Any, bodies: int) -> bool:
    match clash:
        case {"ids": [int(i), int(j)], "point": [x, y, z], "distance": gap, "kind": kind}:
            numbers = x, y, z, gap, *(clash.get(key) or 0 for key in LENGTHS)
            is_known = kind in KINDS and 0 <= i < j < bodies
            return is_known and all(isinstance(each, int | float) for each in numbers)
    return False
