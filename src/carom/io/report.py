"""The report of `carom check`: files and options in, a dictionary that is ready for JSON out."""

import fnmatch
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from carom.backends.cpu.overlap.broad_phase import count_face_pairs
from carom.clash.find import find_clashes
from carom.clash.shells import is_two_sided
from carom.clash.tolerances import Limits, blurred_bodies, read_limits
from carom.io.loading import FilePath, Loaded, read_scene
from carom.io.units import canonical
from carom.queries.self_intersections import self_intersections
from carom.results.clash import Clash
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.progress import Progress, no_progress
from carom.search.pair_tree import search_trees
from carom.shapes.bodies import Table
from carom.shapes.mesh import Mesh

REPORT_VERSION = 1
DEFECTS = "self_intersections", "degenerate_faces", "duplicate_faces"

Report = dict[str, Any]

_NAMES_IN_WARNING = 5


@dataclass(frozen=True)
class CheckOptions:
    """Those of `carom check`. A bad one is refused here, before any file is read."""

    units: str | None = None
    clearance: float = 0.0
    tolerance: float | None = None
    touching: bool | None = None
    require_closed: bool = False
    ignore: tuple[tuple[str, str], ...] = ()  # pairs of name patterns
    each_body: bool = False  # --self

    def __post_init__(self) -> None:
        self.limits()
        if self.units is not None:
            canonical(self.units)

    def limits(self) -> Limits:
        return read_limits(self.clearance, self.tolerance, self.touching)


class Inspection(NamedTuple):
    loaded: Loaded
    clashes: list[Clash]
    report: Report


def check_files(
    paths: Sequence[FilePath], options: CheckOptions, *, workers: int | None = None
) -> Report:
    """The report that docs/command.md describes. A bad file raises `InputError`."""
    return inspect_files(paths, options, workers=workers).report


def inspect_files(
    paths: Sequence[FilePath],
    options: CheckOptions,
    *,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Inspection:
    """The report, with what it takes to draw it."""
    loaded, limits = read_scene(paths, options.units, progress), options.limits()
    limits = limits._replace(faceting=2 * loaded.deviation)
    table, names = loaded.scene._table(), [str(name) for name in loaded.scene.names]
    matches = {pattern: _matching(names, pattern) for pair in options.ignore for pattern in pair}

    def ignored(pairs: Int64Array) -> BoolArray:
        found = np.zeros(len(pairs), np.bool_)
        for first, second in options.ignore:
            found |= (matches[first][pairs] & matches[second][pairs[:, ::-1]]).any(axis=1)
        return found

    clashes = find_clashes(
        table, names, limits, workers=workers, progress=progress, ignored=ignored
    )
    counts = _face_pair_counts(table, clashes, workers)
    bodies = _describe_bodies(loaded, options.each_body, workers, progress)
    unclosed = [body["name"] for body in bodies if not body["closed"]]
    crossed = any(body.get("self_intersections") for body in bodies)
    unmatched = [pattern for pattern, found in matches.items() if not found.any()]
    report = {
        "version": REPORT_VERSION,
        "clear": not (clashes or crossed or (options.require_closed and unclosed)),
        "units": loaded.units,
        "clearance": limits.clearance,
        "tolerance": limits.tolerance,
        "touching": limits.touching,
        "require_closed": options.require_closed,
        "bodies": bodies,
        "clashes": [_describe_clash(clash, counts.get(clash.ids, 0)) for clash in clashes],
        "warnings": _warnings(loaded, options, limits, unmatched, unclosed),
    }
    return Inspection(loaded, clashes, report)


def _matching(names: list[str], pattern: str) -> BoolArray:
    """A name also matches itself, whatever brackets it holds."""
    return np.array([x == pattern or fnmatch.fnmatchcase(x, pattern) for x in names], np.bool_)


def _face_pair_counts(
    table: Table, clashes: list[Clash], workers: int | None
) -> dict[tuple[int, int], int]:
    """By the ids of each two bodies that overlap."""
    crossing = [clash.ids for clash in clashes if clash.kind == "overlap"]
    pairs = np.array(crossing, np.int64).reshape(-1, 2)
    counts = count_face_pairs(search_trees, table, pairs, workers)
    return dict(zip(crossing, counts.tolist(), strict=True))


def _warnings(
    loaded: Loaded, options: CheckOptions, limits: Limits, unmatched: list[str], unclosed: list[str]
) -> list[str]:
    warnings = [f"no body is named like {pattern!r}" for pattern in unmatched]
    if unclosed:
        warnings.append(f"not closed, so nothing is found inside: {_some(unclosed)}")
    if loaded.units and loaded.unitless and options.units is None:
        warnings.append(f"taken to be in {loaded.units}, like the rest: {_some(loaded.unitless)}")
    if limits.tolerance is None and limits.faceting:
        tolerance = f"{limits.faceting:.3g} {loaded.units}"
        warnings.append(f"curved surfaces were faceted, so the tolerance is at least {tolerance}")
    rows = np.flatnonzero(blurred_bodies(loaded.scene._table().bodies, limits))
    if len(rows) and len(loaded.meshes) > 1:
        names = loaded.scene.names
        warnings.append(
            "so small or so far from the origin that the default tolerance may hide an overlap"
            f" (give --tolerance): {_some([str(names[row]) for row in rows])}"
        )
    return warnings


def _some(names: list[str]) -> str:
    rest = len(names) - _NAMES_IN_WARNING
    return ", ".join(names[:_NAMES_IN_WARNING]) + (f" and {rest:,} more" if rest > 0 else "")


def _describe_bodies(
    loaded: Loaded, each_body: bool, workers: int | None, progress: Progress
) -> list[dict[str, Any]]:
    facts: dict[Mesh, dict[str, Any]] = {
        mesh: {
            "faces": len(mesh._snapshot.faces),
            "closed": mesh.closed and not is_two_sided(mesh._snapshot),
        }
        for mesh in dict.fromkeys(loaded.meshes)
    }
    for done, mesh in enumerate(facts if each_body else ()):
        progress("checking each body", done, len(facts))
        # In the mesh's own frame, as the file stores it, so all its instances have the same.
        crossings = self_intersections(mesh, workers=workers)
        counts = len(crossings), len(mesh.degenerate_faces), len(mesh.duplicate_faces)
        facts[mesh].update(zip(DEFECTS, counts, strict=True))
    bodies = zip(loaded.scene.names, loaded.files, loaded.meshes, strict=True)
    return [
        {"id": body, "name": name, "file": file, **facts[mesh]}
        for body, (name, file, mesh) in enumerate(bodies)
    ]


def _describe_clash(clash: Clash, face_pairs: int) -> dict[str, Any]:
    return {
        "ids": list(clash.ids),
        "names": list(clash.names),
        "kind": clash.kind,
        "distance": clash.distance,
        "thickness": None if math.isnan(clash.thickness) else clash.thickness,
        "point": clash.point.tolist(),
        "face_pairs": None if clash.kind == "touch" else face_pairs,  # there, rounding decides
    }
