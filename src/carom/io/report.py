"""The report of `carom check`: files and options in, a dictionary that is ready for JSON out."""

import fnmatch
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from carom.backends.cpu.overlap.broad_phase import count_face_pairs
from carom.clash.find import find_clashes
from carom.clash.portions import portions_of
from carom.clash.shells import is_two_sided
from carom.clash.tolerances import Limits, Tolerances, read_limits
from carom.io.files import FilePath
from carom.io.loading import Loaded, read_scene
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
# By whether each of the portions of a body that is not closed is solid.
_UNCLOSED: dict[tuple[bool, ...], str] = {
    (False,): "not closed, so nothing is found inside",
    (True,): "not closed, but taken as solid since the gaps are small",
    (True, False): "not closed, and taken as a solid with stray sheets",
}


@dataclass(frozen=True)
class CheckOptions:
    """The options of `carom check`. A bad one is refused here, before any file is read."""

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
    table, named, tolerances = loaded.scene._for_clashes(limits)
    names = [str(name) for name in named]
    matches = {pattern: _matching(names, pattern) for pair in options.ignore for pattern in pair}

    def ignored(pairs: Int64Array) -> BoolArray:
        found = np.zeros(len(pairs), np.bool_)
        for first, second in options.ignore:
            found |= (matches[first][pairs] & matches[second][pairs[:, ::-1]]).any(axis=1)
        return found

    clashes = find_clashes(
        table, names, limits, tolerances, workers=workers, progress=progress, ignored=ignored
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
        "warnings": _warnings(loaded, options, tolerances, unmatched, bodies),
    }
    return Inspection(loaded, clashes, report)


def _matching(names: list[str], pattern: str) -> BoolArray:
    """Which names match a pattern. A name also matches itself, whatever brackets it holds."""
    return np.array([x == pattern or fnmatch.fnmatchcase(x, pattern) for x in names], np.bool_)


def _face_pair_counts(
    table: Table, clashes: list[Clash], workers: int | None
) -> dict[tuple[int, int], int]:
    """How many pairs of faces meet, by the ids of each two bodies that overlap."""
    crossing = [clash.ids for clash in clashes if clash.kind == "overlap"]
    pairs = np.array(crossing, np.int64).reshape(-1, 2)
    counts = count_face_pairs(search_trees, table, pairs, workers)
    return dict(zip(crossing, counts.tolist(), strict=True))


def _warnings(
    loaded: Loaded,
    options: CheckOptions,
    tolerances: Tolerances,
    unmatched: list[str],
    bodies: list[dict[str, Any]],
) -> list[str]:
    warnings = [f"no body is named like {pattern!r}" for pattern in unmatched]
    unclosed: dict[tuple[bool, ...], list[str]] = {}
    for body, mesh in zip(bodies, loaded.meshes, strict=True):
        if not body["closed"]:
            solids = tuple(portion.solid for portion in portions_of(mesh._snapshot))
            unclosed.setdefault(solids, []).append(body["name"])
    warnings += [f"{_UNCLOSED[solids]}: {_some(names)}" for solids, names in unclosed.items()]
    if loaded.units and loaded.unitless and options.units is None:
        warnings.append(f"taken to be in {loaded.units}, like the rest: {_some(loaded.unitless)}")
    if options.tolerance is not None:
        return warnings
    if tolerances.faceting.any():
        tolerance = f"{tolerances.faceting.max():.3g} {loaded.units}"
        warnings.append(f"curved surfaces were faceted, so the tolerance is at least {tolerance}")
    rows = np.flatnonzero(tolerances.blurred())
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
        "depth": None if math.isnan(clash.depth) else clash.depth,
        "point": clash.point.tolist(),
        "face_pairs": None if clash.kind == "touch" else face_pairs,  # there, rounding decides
    }
