"""Keep a page open for as long as a command runs."""

import contextlib
import sys
import webbrowser
from collections.abc import Iterator
from typing import TYPE_CHECKING

from carom.cli.terminal import tell
from carom.view.server import address_of, serving

if TYPE_CHECKING:
    from viser import ViserServer


@contextlib.contextmanager
def open_page(title: str) -> Iterator["ViserServer"]:
    """Ctrl-C closes the page, and the command goes on."""
    with serving(title) as server, contextlib.suppress(KeyboardInterrupt):
        sys.stdout.flush()
        tell(f"see {address_of(server)}, and press Ctrl-C to stop")
        if sys.stderr.isatty():
            webbrowser.open(address_of(server))
        yield server
