"""`carom check`: which bodies in some files clash."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer.core import TyperCommand

from carom.cli.browser import show_page
from carom.cli.check_table import print_report
from carom.cli.first_check import compiling_ahead
from carom.cli.terminal import FAULT_FOUND, progress_bar, tell
from carom.io.checks import numbers
from carom.review.options import CheckOptions, Move, PatternPairs
from carom.review.report import inspect_files
from carom.review.schema import read_report
from carom.runtime.errors import InputError
from carom.view.export import PAGE_SUFFIX, check_target, rendered, write
from carom.view.verdict import warnings_for

# The options that take several values: how many, and which.
_SEVERAL = {
    "--ignore": (2, "two name patterns, such as --ignore 'bolt*' '*'"),
    "--between": (2, "two name patterns, such as --between 'arm/*' 'frame/*'"),
    "--move": (4, "a name pattern and three lengths, such as --move pin 0 0 -25"),
}


class CheckCommand(TyperCommand):
    """Typer cannot repeat an option that takes several values, so it gets each separately."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest, spelled = args.copy(), []
        while rest and rest[0] != "--":
            word = rest.pop(0)
            if (option := word.partition("=")[0]) not in _SEVERAL:
                spelled.append(word)
                continue
            rest[:0], (count, expected) = word.split("=", 1)[1:], _SEVERAL[option]
            values, rest = rest[:count], rest[count:]
            if len(values) < count or any(value.startswith("--") for value in values):
                ctx.fail(f"{option} takes {expected}")
            spelled += [f"{option}={value}" for value in values]
        return super().parse_args(ctx, spelled + rest)


def check(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="STL, OBJ, PLY, OFF, glTF, GLB, 3MF, DAE, STEP or IFC."
        ),
    ],
    clearance: Annotated[
        float, typer.Option(metavar="D", help="Bodies that are closer than this are near.")
    ] = 0.0,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="T",
            help="A gap or an overlap up to this is a touch. By default, a file's rounding.",
        ),
    ] = None,
    touching: Annotated[
        bool | None,
        typer.Option(help="Whether a touch is a fault. By default, only with a clearance."),
    ] = None,
    require_closed: Annotated[
        bool, typer.Option("--require-closed", help="A body that is not closed is a fault.")
    ] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME NAME",
            help="Skip the pairs that match two patterns, such as 'bolt*' '*'. May be repeated.",
        ),
    ] = None,
    between: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME NAME",
            help="Check one group against another, such as 'arm/*' 'frame/*'. May be repeated.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="REPORT.json", help="Accept the faults of an earlier --json report."),
    ] = None,
    move: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME DX DY DZ",
            help="Also check that a part can be pulled out along this line. May be repeated.",
        ),
    ] = None,
    split: Annotated[
        bool | None,
        typer.Option(help="Make each solid a body. By default, only for a lone STEP part."),
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(help="Convert files that state their units: um, mm, cm, m, in, ft."),
    ] = None,
    each_body: Annotated[
        bool,
        typer.Option("--self", help="Also find self-intersections, zero-area and duplicate faces."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    view: Annotated[bool, typer.Option("--view", help="Show the clashes in a browser.")] = False,
    export: Annotated[
        str | None,
        typer.Option(
            metavar="OUT", help="Write the page (.html), the table (.csv) or the bodies (.glb)."
        ),
    ] = None,
    each: Annotated[
        bool, typer.Option("--each", help="Check each file by itself. FILE may be a folder.")
    ] = False,
    output: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="With --each: a line of JSON a file. A rerun resumes."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --each: use this Dask cluster.")
    ] = None,
) -> None:
    """List the bodies that clash. Exits with 0 if all is clear, 1 on a fault, 2 on bad input."""
    options = CheckOptions(
        *(units, clearance, tolerance, touching, require_closed, _pairs(ignore), each_body),
        *(_pairs(between), split, _moves(move or [])),
    )
    if each:
        if as_json or view or export is not None or baseline is not None:
            raise InputError(
                "--each writes to --output; leave out --json, --view, --export and --baseline"
            )
        from carom.cli.each import check_each  # other commands need not pay for its imports

        is_clear = check_each(files, options, output, scheduler)
    elif output is not None or scheduler is not None:
        raise InputError("--output and --scheduler need --each")
    else:
        is_clear = _check_together(files, options, baseline, as_json, view, export)
    if not is_clear:
        raise typer.Exit(FAULT_FOUND)


def _pairs(patterns: list[str] | None) -> PatternPairs:
    return tuple(zip(patterns[::2], patterns[1::2], strict=True)) if patterns else ()


def _moves(words: list[str]) -> tuple[Move, ...]:
    moves = []
    for pattern, *lengths in (words[k : k + 4] for k in range(0, len(words), 4)):
        by = numbers(lengths, np.float64, lambda _: "--move")
        moves.append(Move(pattern, tuple(by.tolist())))
    return tuple(moves)


def _check_together(
    files: list[str],
    options: CheckOptions,
    baseline: str | None,
    as_json: bool,
    view: bool,
    export: str | None,
) -> bool:
    """Check the files as one assembly, and return whether it is clear."""
    earlier = None if baseline is None else read_report(baseline, "--baseline")
    suffixes = {PAGE_SUFFIX} if view else set()
    if export is not None:
        check_target(export, files if baseline is None else [*files, baseline])
        suffixes.add(Path(export).suffix.lower())
    limits = options.limits()
    with progress_bar() as progress, compiling_ahead(bool(limits.clearance or limits.touching)):
        inspection = inspect_files(files, options, baseline=earlier, progress=progress)
        contents = {suffix: rendered(inspection, suffix, progress) for suffix in suffixes}
    if export is not None:
        write(contents[Path(export).suffix.lower()], export)
    report = inspection.report
    for warning in warnings_for(report):
        tell(f"warning: {warning}")
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report)
    if view:
        show_page(contents[PAGE_SUFFIX])
    return bool(report["clear"])
