"""Run a check: files and options in, a dictionary that is ready for JSON out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carom.backends.cpu.overlap.broad_phase import count_face_pairs
from carom.clash.find import find_clashes
from carom.clash.shells import is_two_sided
from carom.io.files import FilePath
from carom.io.loading import Loaded, Models, build_scene, read_models, warnings_of
from carom.io.reading import STEP_SUFFIXES
from carom.io.units import canonical
from carom.queries.self_intersections import self_intersections
from carom.results.clash import Clash
from carom.results.intersections import Intersections
from carom.review.baseline import compare
from carom.review.bodies import CheckedBodies
from carom.review.moves import check_move
from carom.review.options import CheckOptions
from carom.review.patterns import Selection
from carom.review.schema import DEFECTS, REPORT_VERSION, Entry, Report, is_clear
from carom.review.warnings import body_warnings
from carom.runtime.progress import Progress, no_progress
from carom.search.pair_tree import search_trees
from carom.shapes.mesh import Mesh


class Inspection(NamedTuple):
    bodies: CheckedBodies
    clashes: list[Clash]
    self_intersections: dict[Mesh, Intersections]  # in each mesh's own frame, with --self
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
    baseline: Report | None = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Inspection:
    """The report, with what it takes to draw it."""
    (loaded, warnings), limits = _load(paths, options, progress), options.limits()
    bodies = CheckedBodies(loaded, limits)
    selection = Selection(options, bodies.names, bodies.paths)
    selection.require_work()
    clashes = find_clashes(
        *(bodies.table, bodies.names, limits, bodies.tolerances),
        workers=workers,
        progress=progress,
        ignored=selection.skips,
    )
    crossings = _self_intersections(loaded, workers, progress) if options.each_body else {}
    entries = _describe_bodies(bodies, crossings)
    warnings += [f"no body is named like {pattern!r}" for pattern in selection.unmatched()]
    report = {
        "version": REPORT_VERSION,
        "clear": False,
        "units": loaded.units,
        "clearance": limits.clearance,
        "tolerance": limits.tolerance,
        "touching": limits.touching,
        "require_closed": options.require_closed,
        "bodies": entries,
        "clashes": _describe_clashes(bodies, clashes, workers),
        "warnings": warnings + body_warnings(bodies, entries, options),
    }
    if options.move:
        report["moves"] = [
            check_move(x, bodies, selection, workers, progress) for x in options.move
        ]
    if baseline is not None:
        compare(report, baseline, bodies, options)
    report["clear"] = is_clear(report)
    return Inspection(bodies, clashes, crossings, report)


def _load(
    paths: Sequence[FilePath], options: CheckOptions, progress: Progress
) -> tuple[Loaded, list[str]]:
    models = read_models(paths, progress)
    solids = _solids_of_lone_part(models) if options.split is None else 1
    units = options.units and canonical(options.units)
    loaded = build_scene(models, units, options.split or solids > 1, progress)
    notice = f"{models[0][1]} is one part of {solids:,} solids, so each was made a body"
    return loaded, warnings_of(models) + [notice] * (solids > 1)


def _solids_of_lone_part(models: Models) -> int:
    """How many solids there are, if all the input is one STEP part, and else 1."""
    (model, path), *others = models
    is_lone = not others and len(model.instances) == 1 and path.lower().endswith(STEP_SUFFIXES)
    return len(model.instances[0].geometry.solids) if is_lone else 1


def _self_intersections(
    loaded: Loaded, workers: int | None, progress: Progress
) -> dict[Mesh, Intersections]:
    meshes, found = dict.fromkeys(loaded.meshes), {}
    for done, mesh in enumerate(meshes):
        progress("checking each body", done, len(meshes))
        found[mesh] = self_intersections(mesh, workers=workers)
    return found


def _describe_bodies(bodies: CheckedBodies, crossings: dict[Mesh, Intersections]) -> list[Entry]:
    facts: dict[Mesh, Entry] = {
        mesh: {
            "faces": len(mesh._snapshot.faces),
            "closed": mesh.closed and not is_two_sided(mesh._snapshot),
        }
        for mesh in dict.fromkeys(bodies.meshes)
    }
    for mesh, found in crossings.items():
        counts = len(found), len(mesh.degenerate_faces), len(mesh.duplicate_faces)
        facts[mesh].update(zip(DEFECTS, counts, strict=True))
    loaded = bodies.loaded
    return [
        {"id": k, "name": bodies.names[k], "path": bodies.paths[k], "file": loaded.files[k]}
        | ({"guid": loaded.guids[k]} if loaded.guids[k] else {})
        | facts[mesh]
        for k, mesh in enumerate(bodies.meshes)
    ]


def _describe_clashes(
    bodies: CheckedBodies, clashes: list[Clash], workers: int | None
) -> list[Entry]:
    crossing = [clash.ids for clash in clashes if clash.kind == "overlap"]
    pairs = np.array(crossing, np.int64).reshape(-1, 2)
    counts = (
        count_face_pairs(search_trees, bodies.table, pairs, workers).tolist() if crossing else []
    )
    face_pairs = dict(zip(crossing, counts, strict=True))
    return [
        {
            "ids": list(clash.ids),
            "names": list(clash.names),
            "paths": [bodies.paths[body] for body in clash.ids],
            "kind": clash.kind,
            "distance": clash.distance,
            "thickness": None if math.isnan(clash.thickness) else clash.thickness,
            "depth": None if math.isnan(clash.depth) else clash.depth,
            "point": clash.point.tolist(),
            # For a touch, rounding would decide.
            "face_pairs": None if clash.kind == "touch" else face_pairs.get(clash.ids, 0),
        }
        for clash in clashes
    ]
