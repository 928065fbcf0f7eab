"""What all commands share: exit codes, errors in one line, progress, and a compile notice."""

import contextlib
import functools
import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from carom.io.messages import one_line
from carom.runtime.compile.cache import on_compile
from carom.runtime.errors import CaromError
from carom.runtime.progress import Progress

FAULT_FOUND, BAD_INPUT = 1, 2

_LOG_INTERVAL = 10.0  # seconds


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it announces a compilation and reports an error in one line."""

    @functools.wraps(function)
    def run(**options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
        notice = functools.cache(
            lambda: tell("compiling for this machine; later runs will start at once")
        )
        try:
            with on_compile(lambda _: notice()):
                function(**options)
        except (CaromError, MemoryError) as error:
            tell(str(error) if isinstance(error, CaromError) else "there is not enough memory")
            raise typer.Exit(BAD_INPUT) from None

    return run


def tell(message: str) -> None:
    """Print a message in one line on standard error."""
    print(f"carom: {one_line(message)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress on standard error: a bar in a terminal, or else a line every ten seconds.

    In a terminal, the bar also names each kernel while it is being compiled.
    """
    last = time.monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_INTERVAL:
            last = time.monotonic()
            tell(f"{stage}: {done:,} of {total:,}")

    if not sys.stderr.isatty():
        yield log
        return
    from rich import progress as bars

    # A stage may hold a user's name pattern, which is no markup.
    texts = [
        bars.TextColumn(x, markup=False) for x in ("{task.description}", "{task.fields[kernel]}")
    ]
    columns = texts[0], bars.BarColumn(20), bars.MofNCompleteColumn(), texts[1]
    with bars.Progress(
        bars.SpinnerColumn(), *columns, console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=1, kernel="")

        def show(stage: str, done: int, total: int) -> None:
            bar.update(task, description=one_line(stage), completed=done, total=total, kernel="")

        with on_compile(lambda name: bar.update(task, kernel=f"compiling {name}")):
            yield show


def print_table(headings: Sequence[str], names: int, rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first `names` columns are text and whose others are numbers."""
    columns = [
        Column(heading, justify="left" if k < names else "right", overflow="fold")
        for k, heading in enumerate(headings)
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
