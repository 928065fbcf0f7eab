"""The viser server of the demo, which only this machine can reach."""

import contextlib
import importlib.util
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from carom.runtime.errors import InputError
from carom.runtime.extras import how_to_install
from carom.view.page_server import FIRST_PORT, LOOPBACK

if TYPE_CHECKING:
    from viser import ViserServer


def check_installed() -> None:
    """Refuse `--view` if viser is missing."""
    if importlib.util.find_spec("viser") is None:
        raise InputError(f"--view needs viser; {how_to_install('view')}")


@contextlib.contextmanager
def running_server(title: str, port: int = FIRST_PORT) -> Iterator["ViserServer"]:
    """A server on the loopback address, at `port` or the next free one, for this context."""
    check_installed()
    import viser

    # viser greets on standard output.
    with contextlib.redirect_stdout(io.StringIO()):
        server = viser.ViserServer(LOOPBACK, port, title, verbose=False)
    try:
        # The share button would open a tunnel to the internet.
        server.gui.configure_theme(
            control_width="large",
            show_logo=False,
            show_share_button=False,
            brand_color=(70, 85, 105),
        )
        server.gui.main_panel.dock_right()
        server.scene.configure_default_lights(cast_shadow=False)
        yield server
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            server.stop()


def address_of(server: "ViserServer") -> str:
    return f"http://{server.get_host()}:{server.get_port()}"
