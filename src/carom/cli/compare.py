"""`carom compare`: run every method on the user's own meshes."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from carom.cli.compare_plot import check_plot_path, save_plot
from carom.cli.compare_runs import MethodRun, run_method
from carom.cli.compare_scenarios import LARGEST_COORDINATE, Scenario, scenario_for
from carom.cli.compare_table import COUNTS, print_comparison, title_of
from carom.cli.terminal import FAULT_FOUND, progress_bar
from carom.io.loading import load_each
from carom.methods.brute import Brute
from carom.methods.catalog import methods_serving
from carom.methods.method import FACES_BETWEEN, FACES_WITHIN
from carom.results.stats import Stats
from carom.runtime.checks import integer
from carom.runtime.errors import InputError

COMPARISON_VERSION = 1

_MOST_STEPS = 100_000
_MOST_BRUTE_TESTS = 2e9  # up to twenty seconds


def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A mesh file.")],
    second: Annotated[
        str | None, typer.Argument(metavar="B", help="A mesh file to fly past A.")
    ] = None,
    deform: Annotated[
        bool, typer.Option("--deform", help="Let B stand against A while A deforms.")
    ] = False,
    steps: Annotated[int, typer.Option(help="How many poses or frames.")] = 40,
    units: Annotated[
        str | None,
        typer.Option(help="Convert files that state their units: um, mm, cm, m, in, ft."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the results as PNG, SVG or PDF.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Time every method as B flies past A, or as A alone deforms, and check that they agree."""
    integer(steps, "--steps", 1, _MOST_STEPS)
    if plot is not None:
        check_plot_path(plot)
    files = [first] if second is None else [first, second]
    meshes = load_each(files, units)
    for file, mesh in zip(files, meshes, strict=True):
        if abs(mesh.bounds).max() > LARGEST_COORDINATE:
            raise InputError(
                f"{file}: coordinates beyond {LARGEST_COORDINATE:g} leave it no room to move"
            )
    report = _report(files, scenario_for(meshes, steps, deform))
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_comparison(report)
    if plot is not None:
        save_plot(report, title_of(report), plot)
    if not report["agree"]:
        raise typer.Exit(FAULT_FOUND)


def _report(files: list[str], scenario: Scenario) -> dict[str, Any]:
    """Run every method that serves the scenario, and return what `--json` prints."""
    faces = [len(mesh.faces) for mesh in scenario.meshes]
    methods = methods_serving(FACES_WITHIN if len(faces) == 1 else FACES_BETWEEN)
    too_slow = faces[0] * faces[-1] * scenario.steps > _MOST_BRUTE_TESTS
    skipped = [Brute()] if too_slow else []
    # The first method is the reference that the others must agree with.
    order = {"brute": 0, "tree": 1}
    methods = sorted((x for x in methods if x not in skipped), key=lambda x: order.get(x.name, 2))
    runs = []
    with progress_bar() as progress:
        for done, method in enumerate(methods):
            progress(f"running {method.name}", done, len(methods))
            runs.append(run_method(method, scenario))
    rows = [_row(run, runs[0]) for run in runs]
    return {
        "version": COMPARISON_VERSION,
        "agree": all(row["agrees"] for row in rows),
        "meshes": [
            {"file": file, "faces": count} for file, count in zip(files, faces, strict=True)
        ],
        "motion": "wave" if scenario.deforms else "flight",
        "pairs": [measurement.pairs for measurement in runs[0].measurements],
        "methods": rows,
        "skipped": [method.name for method in skipped],
    }


def _row(run: MethodRun, reference: MethodRun) -> dict[str, Any]:
    """One method's entry in the report, with its counts as means per step."""
    measurements = run.measurements
    total = sum((measurement.stats for measurement in measurements), Stats(0, 0))
    return {
        "name": run.method.name,
        "agrees": len(run.digests | reference.digests) == 1,
        "build_seconds": run.build_seconds,
        "query_seconds": [measurement.seconds for measurement in measurements],
        "memory_bytes": run.memory,
        **{name: getattr(total, name) / len(measurements) for name in COUNTS},
        "survivors": {stage: count / len(measurements) for stage, count in total.survivors},
    }
