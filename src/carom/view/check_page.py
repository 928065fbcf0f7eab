"""The page of `carom check --view`: the bodies, and a list in which a click flies to a clash."""

import html
import threading
import time
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from carom.io.messages import one_line
from carom.io.model import Geometry
from carom.runtime.arrays import Float64Array
from carom.view.canvas import Canvas
from carom.view.picture import BODY_OPACITY, GREY, RED, Colour, Mark, Picture
from carom.view.places import coordinates, decimals_for

if TYPE_CHECKING:
    from viser import ClientHandle, ViserServer

_ROWS = 12  # clashes on one page of the list
_BUTTONS: dict[str, Any] = {"inside": "grape", "overlap": "red", "touch": "orange", "near": "blue"}
_PAIR_COLOURS = (60, 130, 220), (50, 175, 140)
_OVERVIEW = np.array([0.25, -0.75, 1.0])  # the camera, for an assembly whose diagonal is 1
_FLIGHT_STEPS, _FLIGHT_SECONDS = 20, 0.5


class CheckPage:
    """Draws a picture on a server, and answers the clicks on its list of clashes."""

    def __init__(self, server: "ViserServer", picture: Picture, notes: Iterable[str]) -> None:
        self._server, self._picture, self._lock = server, picture, threading.Lock()
        self._canvas = canvas = Canvas(server, picture.parts)
        self._decimals = decimals_for([mark.clash for mark in picture.marks])
        self._chosen: list[Any] = []
        self._rows: list[Any] = []
        server.initial_camera.position, server.initial_camera.look_at = _OVERVIEW, np.zeros(3)
        server.initial_camera.fov = 0.7

        # One node for all bodies: a browser is slow to draw thousands.
        parts, curves = picture.parts, [mark.curve for mark in picture.marks]
        plain = [Geometry(part.vertices, part.faces[~part.red]) for part in parts]
        red = [Geometry(part.vertices, part.faces[part.red]) for part in parts if part.red.any()]
        self._overview = [canvas.mesh("/bodies", plain, GREY, BODY_OPACITY)]
        if red:
            self._overview += [
                canvas.mesh("/clashing", red, RED),
                canvas.curve("/curves", curves, canvas.size / 2),
            ]
        canvas.creases("/creases", parts, GREY)

        gui = server.gui
        gui.add_html("".join(map(_paragraph, notes)))
        gui.add_button("Show all", color="gray").on_click(
            lambda event: self.show(None, event.client)
        )
        if len(picture.marks) > _ROWS:
            pages = gui.add_slider("Page", 1, -(-len(picture.marks) // _ROWS), 1, 1)
            pages.on_update(lambda _: self._list(int(pages.value) - 1))
        self._details = gui.add_html("", order=1e18)
        self._list(0)

    def _list(self, page: int) -> None:
        """Show one page of the list. A button's label is plain text, so a name cannot be markup."""
        with self._lock:
            while self._rows:
                self._rows.pop().remove()
            for mark in self._picture.marks[page * _ROWS : (page + 1) * _ROWS]:
                (first, second), kind = mark.clash.names, mark.clash.kind
                label = one_line(f"{self._heading(mark)}: {first} / {second}")
                button = self._server.gui.add_button(label, color=_BUTTONS[kind])
                button.on_click(partial(lambda mark, event: self.show(mark, event.client), mark))
                self._rows.append(button)

    def _heading(self, mark: Mark) -> str:
        """The clash's kind, with its thickness or distance if it has one."""
        kind, amount = mark.clash.kind, mark.clash.thickness or mark.clash.distance
        amount = amount if amount >= 0 else mark.clash.depth  # a sheet's thickness is NaN
        return f"{kind} {amount:.3g} {self._picture.units or ''}".strip() if amount > 0 else kind

    def show(self, mark: Mark | None, client: "ClientHandle | None") -> None:
        """Single out one clash and fly to it, or with None go back to the whole."""
        with self._lock, self._server.atomic():
            while self._chosen:
                self._chosen.pop().remove()
            for node in self._overview:
                node.visible = mark is None
            self._details.content = "" if mark is None else self._describe(mark)
            if mark is not None:
                self._draw(mark)
        if client is not None and mark is None:
            _fly(client, np.zeros(3), _OVERVIEW)
        elif client is not None and mark is not None:
            back = client.camera.position - client.camera.look_at
            back *= self._viewing_distance(mark) / self._canvas.size / np.linalg.norm(back)
            _fly(client, self._canvas.local(mark.clash.point), back)

    def _draw(self, mark: Mark) -> None:
        for body, faces, colour in zip(mark.clash.ids, mark.faces, _PAIR_COLOURS, strict=True):
            _, vertices, every, _ = self._picture.parts[body]
            rest, red = np.delete(every, faces, axis=0), every[faces]
            self._chosen += [
                self._canvas.mesh(
                    f"/body {body}", [Geometry(vertices, rest)], colour, BODY_OPACITY
                ),
                self._canvas.mesh(f"/faces {body}", [Geometry(vertices, red)], RED),
            ]
        self._chosen.append(
            self._canvas.curve("/curve", [mark.curve], self._viewing_distance(mark))
        )

    def _viewing_distance(self, mark: Mark) -> float:
        """A distance from which the whole curve and some of the smaller body can be seen."""
        sizes = [
            np.linalg.norm(np.ptp(self._picture.parts[k].vertices, axis=0)) for k in mark.clash.ids
        ]
        extent = np.linalg.norm(mark.curve - mark.clash.point, axis=2).max(initial=0)
        return float(
            max(4 * extent, min(sizes) * (0.8 if len(mark.curve) else 3), 1e-5 * self._canvas.size)
        )

    def _describe(self, mark: Mark) -> str:
        names = (
            _paragraph(f"■ {name}", colour)
            for name, colour in zip(mark.clash.names, _PAIR_COLOURS, strict=True)
        )
        where = ", ".join(coordinates(mark.clash.point, self._decimals))
        return "".join(names) + _paragraph(f"{self._heading(mark)} at {where}")


def _paragraph(text: str, colour: Colour = (50, 55, 62)) -> str:
    style = f"margin: 0.4em 0.9em; font-size: 0.85em; overflow-wrap: anywhere; color: rgb{colour}"
    return f'<p style="{style}">{html.escape(one_line(text))}</p>'


def _fly(client: "ClientHandle", target: Float64Array, back: Float64Array) -> None:
    """Move the camera smoothly until it looks at `target` from `target + back`."""
    camera = client.camera
    start, end = np.array([camera.position, camera.look_at]), np.array([target + back, target])
    camera.near = min(0.01, float(np.linalg.norm(back)) / 50)
    for share in (1 - np.cos(np.linspace(0, np.pi, _FLIGHT_STEPS))) / 2:
        with client.atomic():
            camera.position, camera.look_at = start + share * (end - start)
        time.sleep(_FLIGHT_SECONDS / _FLIGHT_STEPS)
