"""The commands, and the options that come before them."""

from typing import Annotated

import typer

import carom
from carom.cli.check import CheckCommand, check
from carom.cli.compare import compare
from carom.cli.demo import demo
from carom.cli.info import info
from carom.cli.spheres import spheres
from carom.cli.terminal import command
from carom.cli.warmup import warmup

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command(cls=CheckCommand)(command(check))
app.command()(command(compare))
app.command()(command(demo))
app.command()(command(info))
app.command()(command(warmup))
# A negative number looks like an option.
app.command(context_settings={"ignore_unknown_options": True})(command(spheres))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"carom {carom.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact collision detection."""


def main() -> None:
    app(prog_name="carom")
