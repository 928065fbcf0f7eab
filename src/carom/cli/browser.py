"""Keep a page open for as long as a command runs."""

import contextlib
import sys
import webbrowser
from collections.abc import Iterator
from typing import TYPE_CHECKING

from carom.cli.terminal import tell
from carom.view.server import address_of, running_server

if TYPE_CHECKING:
    from viser import ViserServer


@contextlib.contextmanager
def open_page(title: str) -> Iterator["ViserServer"]:
    """Serve a page, and open it if there is a terminal. Ctrl-C leaves the context quietly."""
    with running_server(title) as server, contextlib.suppress(KeyboardInterrupt):
        sys.stdout.flush()
        tell(f"see {address_of(server)}, and press Ctrl-C to stop")
        if sys.stderr.isatty():
            webbrowser.open(address_of(server))
        yield server
