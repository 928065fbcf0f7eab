"""Keep a page open for as long as a command runs."""

import contextlib
import sys
import threading
import webbrowser
from collections.abc import Iterator
from typing import TYPE_CHECKING

from carom.cli.terminal import tell
from carom.view.page_server import serving
from carom.view.server import address_of, running_server

if TYPE_CHECKING:
    from viser import ViserServer


@contextlib.contextmanager
def open_page(title: str) -> Iterator["ViserServer"]:
    """Run viser, and open its page if there is a terminal. Ctrl-C leaves the context quietly."""
    with running_server(title) as server, contextlib.suppress(KeyboardInterrupt):
        _point_to(address_of(server))
        yield server


def show_page(page: bytes) -> None:
    """Serve a page until Ctrl-C, and open it if there is a terminal."""
    with serving(page) as server, contextlib.suppress(KeyboardInterrupt):
        # A browser that runs in the terminal returns only when it is closed.
        threading.Thread(target=_point_to, args=[server.address], daemon=True).start()
        server.serve_forever()


def _point_to(address: str) -> None:
    sys.stdout.flush()
    tell(f"see {address}, and press Ctrl-C to stop")
    if sys.stderr.isatty():
        webbrowser.open(address)
