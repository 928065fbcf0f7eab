"""Serve one page to this machine alone."""

import contextlib
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from carom.runtime.errors import CaromError

LOOPBACK = "127.0.0.1"
FIRST_PORT = 8080
_PORTS_TRIED = 100


class PageServer(ThreadingHTTPServer):
    allow_reuse_address = False  # on Windows it would share a port that is in use
    page = b""

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}"


def serving(page: bytes) -> PageServer:
    """A server at the first free port. It answers once `serve_forever` is called."""
    for port in range(FIRST_PORT, FIRST_PORT + _PORTS_TRIED):
        with contextlib.suppress(OSError):
            server = PageServer((LOOPBACK, port), _Handler)
            server.page = page
            return server
    raise CaromError(f"--view found no free port from {FIRST_PORT} on; use --export report.html")


class _Handler(BaseHTTPRequestHandler):
    server: PageServer

    def do_GET(self) -> None:
        # Another site could point a name of its own at this address, and so read the design.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, f"Open {self.server.address}")
        elif urlsplit(self.path).path != "/":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(self.server.page)))
            self.send_header("Cache-Control", "no-store")  # the next check has the same address
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # the tab was closed
                self.wfile.write(self.server.page)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
