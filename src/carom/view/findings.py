"""All that a check found as the rows of one table, for the page and for CSV."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from carom.review.crossings import crossings_of
from carom.review.report import Inspection
from carom.review.schema import DEFECTS, Entry, Report, unclosed_bodies
from carom.runtime.arrays import Float64Array
from carom.shapes.topology.welding import find_boundary

_STATUSES = "new", "worse", "", "accepted", "resolved"  # in the order of the rows


class Finding(NamedTuple):
    """One row. `entry` has the keys of a clash in the report, or those of them that apply."""

    kind: str  # that of a clash, or "stop", "self" or "open"
    status: str  # against a baseline, if there is one
    entry: Entry
    curve: Float64Array | None = None  # (k, 2, 3) in the world: a crossing's, or an open body's rim
    shift: Float64Array | None = None  # for a stop, how far its first body has moved


def findings_of(inspection: Inspection) -> list[Finding]:
    """Those that fail the check first, and otherwise in the order of the report."""
    report = inspection.report
    found = list(_stops(report))
    found += [Finding(clash["kind"], clash.get("status", ""), clash) for clash in report["clashes"]]
    found += [*_crossings(inspection), *_openings(inspection)]
    found += [Finding(clash["kind"], "resolved", clash) for clash in report.get("resolved", ())]
    return sorted(found, key=lambda finding: _STATUSES.index(finding.status))


def _stops(report: Report) -> Iterator[Finding]:
    for move in report.get("moves", ()):
        direction = np.divide(move["by"], np.linalg.norm(move["by"]))
        for stop in move["stops"]:
            yield Finding("stop", _status(report, False), stop, shift=stop["travel"] * direction)


def _crossings(inspection: Inspection) -> Iterator[Finding]:
    report, bodies = inspection.report, inspection.bodies
    places = {mesh: crossings_of(mesh, x) for mesh, x in inspection.self_intersections.items()}
    for body, mesh, pose in zip(report["bodies"], bodies.meshes, bodies.poses, strict=True):
        status = _status(report, DEFECTS[0] in body.get("accepted", ()))
        for point, curve in places.get(mesh, ()):
            entry = _of_body(body, _posed(point, pose)) | {"face_pairs": len(curve)}
            yield Finding("self", status, entry, _posed(curve, pose))


def _openings(inspection: Inspection) -> Iterator[Finding]:
    report, bodies = inspection.report, inspection.bodies
    for body in unclosed_bodies(report):
        snapshot, pose = bodies.meshes[body["id"]]._snapshot, bodies.poses[body["id"]]
        rim = _posed(
            snapshot.vertices[find_boundary(snapshot.faces, snapshot.connectivity.welded)], pose
        )
        # A two-sided sheet has no rim.
        point = (
            rim[0].mean(axis=0)
            if len(rim)
            else _posed(snapshot.vertices[snapshot.faces[0, 0]], pose)
        )
        yield Finding("open", _status(report, False), _of_body(body, point), rim)


def _status(report: Report, is_accepted: bool) -> str:
    return "" if "resolved" not in report else "accepted" if is_accepted else "new"


def _of_body(body: Entry, point: Float64Array) -> Entry:
    labels = {"ids": [body["id"]], "names": [body["name"]], "paths": [body["path"]]}
    return labels | {"point": point.tolist()}


def _posed(points: Float64Array, pose: Float64Array) -> Float64Array:
    return points @ pose[:3, :3].T + pose[:3, 3]
