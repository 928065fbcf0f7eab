"""The page of a check: one HTML file that holds its data, its styles and its own viewer."""

import base64
import hashlib
import html
import json
import string
import zlib
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from carom.io.messages import counted, one_line, some
from carom.io.model import Geometry, concatenate
from carom.review.bodies import CheckedBodies
from carom.review.report import Inspection
from carom.review.schema import Entry, Report
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.progress import Progress, no_progress
from carom.shapes.mesh import Mesh
from carom.shapes.topology.welding import weld_vertices
from carom.view.close_up import close_up
from carom.view.creases import creases_of
from carom.view.findings import Finding, findings_of
from carom.view.places import coordinates, decimals_for
from carom.view.verdict import checked_nothing, contents, outcome, warnings_for

# They share one scope, so each may use the names of those before it.
_SCRIPTS = "vectors.js", "camera.js", "renderer.js", "overlay.js", "table.js", "stage.js", "main.js"
_Y_UP = ".gltf", ".glb"


def page_of(inspection: Inspection, progress: Progress = no_progress) -> bytes:
    report, findings = inspection.report, findings_of(inspection)
    drawing, rows = _Drawing(inspection.bodies), list[dict[str, Any]]()
    decimals = decimals_for([finding.entry for finding in findings])
    for finding in findings:
        progress("drawing clashes", len(rows), len(findings))
        rows.append(_described(finding, report["units"], decimals) | drawing.finding(finding))
    files = list(dict.fromkeys(inspection.bodies.loaded.files))
    data: dict[str, Any] = _heading(report, files) | drawing.assembly() | {"rows": rows}
    data["up"] = [0, 1, 0] if all(x.lower().endswith(_Y_UP) for x in files) else [0, 0, 1]
    script = "\n".join(map(_asset, _SCRIPTS))
    page = string.Template(_asset("page.html")).substitute(
        title=html.escape(data["title"]),
        style=_asset("page.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        # With no "<" in it, no name can end the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        arrays=_base64(zlib.compress(drawing.arrays)),
    )
    return page.encode()


def _asset(name: str) -> str:
    return resources.files("carom.view").joinpath("page", name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _heading(report: Report, files: list[str]) -> dict[str, Any]:
    """Only the files' names are given, since the page is passed on to others."""
    verdict = "unchecked" if checked_nothing(report) else "clear" if report["clear"] else "faults"
    limits = [f"clearance {_length(report['clearance'], report['units'])}"]
    if report["tolerance"] is not None:
        limits.append(f"tolerance {_length(report['tolerance'], report['units'])}")
    warnings = warnings_for(report)
    for file in sorted(files, key=len, reverse=True):
        warnings = [warning.replace(file, Path(file).name) for warning in warnings]
    return {
        "title": one_line(some([Path(file).name for file in files])),
        "verdict": verdict,
        "outcome": one_line(outcome(report)),
        "facts": " · ".join([*limits, contents(report)]),
        "warnings": list(map(one_line, warnings)),
    }


def _described(finding: Finding, units: str | None, decimals: int) -> dict[str, Any]:
    entry = finding.entry
    row = {"kind": finding.kind, "status": finding.status, "measure": _measure(entry, units)}
    if finding.status == "worse":
        row["was"] = f"{entry['was']['kind']} {_measure(entry['was'], units)}".strip()
    labels = {key: list(map(one_line, entry[key])) for key in ("names", "paths")}
    return row | labels | {"where": ", ".join(coordinates(entry["point"], decimals))}


def _measure(entry: Entry, units: str | None) -> str:
    if "travel" in entry:
        return f"after {_length(entry['travel'], units)}"
    if "kind" not in entry:
        return counted(entry["face_pairs"], "pair", "pairs") if "face_pairs" in entry else ""
    if not entry["thickness"] and entry["depth"]:
        return f"{_length(entry['depth'], units)} deep"
    amount = entry["thickness"] or entry["distance"]
    return _length(amount, units) if amount else ""


def _length(amount: float, units: str | None) -> str:
    return f"{float(f'{amount:.3g}'):g} {units or ''}".strip()


class _Drawing:
    """Geometry for the viewer, in which the assembly is round the origin and its diagonal is 1.

    Each mesh is stored once, about its own centre and at its own size 1, which suits float32.
    """

    def __init__(self, bodies: CheckedBodies) -> None:
        self.arrays, self._bodies = bytearray(), bodies
        boxes = bodies.tolerances.boxes
        lower, upper = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        self._center, self._size = (lower + upper) / 2, float(np.linalg.norm(upper - lower)) or 1.0

    def assembly(self) -> dict[str, Any]:
        numbers: dict[Mesh, int] = {}
        meshes, frames, bodies = list[dict[str, Any]](), [], []
        for body, (mesh, pose) in enumerate(
            zip(self._bodies.meshes, self._bodies.poses, strict=True)
        ):
            if mesh not in numbers:
                numbers[mesh] = len(meshes)
                frames.append((mesh.bounds.mean(axis=0), np.ptp(mesh.bounds, axis=0).max() or 1.0))
                meshes.append(self._mesh(self._bodies.portions(body), *frames[-1]))
            center, size = frames[numbers[mesh]]
            axes = pose[:3, :3].T * (size / self._size)
            origin = self._local(pose[:3, :3] @ center + pose[:3, 3])
            bodies.append({"mesh": numbers[mesh], "axes": axes.tolist(), "origin": origin.tolist()})
        return {"meshes": meshes, "bodies": bodies}

    def finding(self, finding: Finding) -> dict[str, Any]:
        point = np.array(finding.entry["point"])
        drawn = {"point": self._local(point).tolist(), "bodies": finding.entry.get("ids", [])}
        if not drawn["bodies"]:
            return drawn
        view = close_up(finding, self._bodies)
        shift = np.zeros(3) if finding.shift is None else finding.shift / self._size
        return drawn | {
            "radius": view.radius / self._size,
            "facing": view.facing.tolist(),
            "cut": view.is_cut,
            "line": self._local(view.line).tolist(),
            "curve": self._add(((view.curve - point) / self._size).astype("<f4")),
            "shift": shift.tolist(),
        }

    def _mesh(self, portions: list[Mesh], center: Float64Array, size: float) -> dict[str, Any]:
        whole = concatenate([Geometry(each.vertices, each.faces) for each in portions])
        welded = weld_vertices(whole.vertices)[whole.faces].astype(np.int64)
        whole = Geometry((whole.vertices - center) / size, welded).subset(np.arange(len(welded)))
        first = portions[0]
        return {
            "vertices": self._add(whole.vertices.astype("<f4")),
            "faces": self._add(whole.faces.astype("<u4")),
            "creases": self._add(creases_of(whole).astype("<u4")),
            "half": np.abs(whole.vertices).max(axis=0).tolist(),
            "solidCorners": first.faces.size if first.solid else 0,
            "oriented": bool(first._snapshot.connectivity.topology.oriented),
        }

    def _local(self, points: Float64Array) -> Float64Array:
        return (points - self._center) / self._size

    def _add(self, array: Array) -> list[int]:
        """Store numbers of four bytes, and return their offset in bytes and their count."""
        self.arrays += array.tobytes()
        return [len(self.arrays) - array.nbytes, array.size]
