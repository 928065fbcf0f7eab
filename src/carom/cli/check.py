"""`carom check`: which bodies in some files clash."""

import json
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from carom.cli.browser import open_page
from carom.cli.check_table import print_report, summary
from carom.cli.terminal import FAULT_FOUND, progress_bar, tell
from carom.io.report import CheckOptions, inspect_files
from carom.runtime.errors import InputError
from carom.view.check_page import CheckPage
from carom.view.export import check_target, export_glb
from carom.view.picture import picture_of
from carom.view.server import check_installed


class CheckCommand(TyperCommand):
    """Typer cannot repeat an option that takes two values, so each is given to it separately."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest, spelled = args.copy(), []
        while rest and rest[0] != "--":
            word = rest.pop(0)
            if word.partition("=")[0] != "--ignore":
                spelled.append(word)
                continue
            rest[:0] = word.split("=", 1)[1:]
            pair, rest = rest[:2], rest[2:]
            if len(pair) < 2 or any(name.startswith("--") for name in pair):
                ctx.fail("--ignore takes two name patterns, such as --ignore 'bolt*' '*'")
            spelled += [f"--ignore={name}" for name in pair]
        return super().parse_args(ctx, spelled + rest)


def check(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="STL, OBJ, PLY, OFF, glTF, GLB, 3MF, DAE or STEP."),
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
        str | None, typer.Option(metavar="OUT.glb", help="Write the bodies, with clashes in red.")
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
    patterns = tuple(zip(ignore[::2], ignore[1::2], strict=True)) if ignore else ()
    options = CheckOptions(
        units, clearance, tolerance, touching, require_closed, patterns, each_body
    )
    if each:
        if as_json or view or export is not None:
            raise InputError("--each writes to --output; leave out --json, --view and --export")
        from carom.cli.each import check_each  # other commands need not pay for its imports

        raise typer.Exit(0 if check_each(files, options, output, scheduler) else FAULT_FOUND)
    if output is not None or scheduler is not None:
        raise InputError("--output and --scheduler need --each")
    if view:
        check_installed()
    if export is not None:
        check_target(export, files)
    with progress_bar() as progress:
        inspection = inspect_files(files, options, progress=progress)
        picture = picture_of(inspection, progress) if view or export is not None else None
    if picture is not None and export is not None:
        export_glb(picture, export)
    report = inspection.report
    for warning in report["warnings"]:
        tell(f"warning: {warning}")
    if len(report["bodies"]) == 1 and not (each_body or require_closed):
        tell(
            "warning: there is just one body, so no pair to check; --self checks it against itself"
        )
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_report(inspection)
    if picture is not None and view:
        with open_page("carom check") as server:
            CheckPage(server, picture, [summary(report), *report["warnings"]])
            server.sleep_forever()
    if not report["clear"]:
        raise typer.Exit(FAULT_FOUND)
