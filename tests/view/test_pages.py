import contextlib
import dataclasses
import io
import json
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.request

import numpy as np
import pytest

import carom
from carom.cli.models import sphere
from carom.view import canvas
from carom.view.check_page import CheckPage
from carom.view.demo_page import play_demo
from carom.view.picture import DrawnBody, picture_of
from carom.view.server import address_of, running_server
from tests.samples import box, pose, soup
from tests.view.conftest import MARKUP

COARSE = "?fixedDpr=0.5"  # few pixels, since they are drawn without a GPU


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def pixels(page, channel):
    """How many are strongly of one colour, left of the panel and below viser's notices."""
    from PIL import Image

    shot = page.screenshot(clip={"x": 0, "y": 160, "width": 400, "height": 290})
    colours = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)
    return (colours[..., channel] - np.delete(colours, channel, 2).max(axis=2) > 30).sum()


def test_a_click_flies_to_the_clash_and_names_stay_text(page, inspection, monkeypatch):
    monkeypatch.setattr(canvas, "_MOST_FACES_WITH_CREASES", 0)  # lines are slow without a GPU
    picture, requests, errors = picture_of(inspection), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with running_server("check") as server:
        CheckPage(server, picture._replace(marks=picture.marks * 4), [MARKUP + "\x1b"])
        page.goto(address_of(server) + COARSE)
        page.get_by_text(MARKUP + "\\x1b", exact=True).wait_for()
        eventually(lambda: pixels(page, 0) > 50)
        before, (client,) = pixels(page, 0), server.get_clients().values()

        page.get_by_role("button", name=f"inside 5 mm: base / {MARKUP}", exact=True).first.click()
        # The dowel is wider than it is high, so its largest ball has some play.
        page.get_by_text(re.compile(r"inside 5 mm at -5[12][\d.]*, -3[12][\d.]*, -4")).wait_for()
        corners = np.vstack([part.vertices for part in picture.parts])
        middle, size = (
            (corners.min(0) + corners.max(0)) / 2,
            np.linalg.norm(np.ptp(corners, axis=0)),
        )
        dowel = (picture.marks[0].clash.point - middle) / size
        eventually(lambda: np.allclose(client.camera.look_at, dowel, atol=1e-3))
        eventually(lambda: pixels(page, 0) > 3 * before)

        assert page.get_by_role("button", name="near 0.208 mm").count() == 3
        page.get_by_role("slider").press("ArrowRight")
        eventually(lambda: page.get_by_role("button", name="near 0.208 mm").count() == 1)
        assert (page.locator("img[src=x]").count(), errors) == (0, [])
        assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in requests)
        page.close()


def test_the_list_spells_names_as_they_are(inspection):
    pytest.importorskip("viser")
    picture = picture_of(inspection)
    marks = [
        mark._replace(clash=dataclasses.replace(mark.clash, names=("bolt :1", "nut :2")))
        for mark in picture.marks
    ]
    with running_server("check") as server:
        labels = [row.label for row in CheckPage(server, picture._replace(marks=marks), [])._rows]
    headings = "inside 5 mm", "overlap 1.26 mm", "touch", "near 0.208 mm"
    assert labels == [f"{heading}: bolt :1 / nut :2" for heading in headings]


def test_the_demo_plays_and_has_a_switch_for_the_boxes(page):
    mesh, scene, frames, stop = carom.Mesh(*sphere(1)), carom.Scene(), [], threading.Event()
    for _ in range(3):
        scene.add(mesh)

    def step():
        if stop.is_set():
            raise KeyboardInterrupt
        frames.append(np.array([pose(shift=(x, x / 5, 1 + x / 9)) for x in (0, 0.5, 4)]))
        scene.move(frames[-1])
        return frames[-1], scene.collisions()

    def play():
        with contextlib.suppress(KeyboardInterrupt):
            play_demo(server, scene, mesh, step)

    with running_server("demo") as server:
        thread = threading.Thread(target=play, daemon=True)
        thread.start()
        page.goto(address_of(server) + COARSE)
        eventually(lambda: len(frames) > 3 and pixels(page, 0) > 50)
        page.get_by_text("Colliding pairs: 1").wait_for()
        assert pixels(page, 2) == 0
        page.get_by_label("Bounding boxes").click()
        eventually(lambda: pixels(page, 2) > 50)
        stop.set()
        thread.join(60)
        page.close()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_on_loopback_until_ctrl_c(gearbox):
    pytest.importorskip("viser")
    # A shell starts its background jobs with Ctrl-C ignored.
    script = (
        "import signal, carom.cli; signal.signal(2, signal.default_int_handler); carom.cli.main()"
    )
    command = [sys.executable, "-c", script, "check", gearbox, "--view", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = next(line for line in run.stderr if "http" in line).split()[2].rstrip(",")
            assert address.startswith("http://127.0.0.1:")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                address
            ) as reply:
                assert reply.status == 200
        finally:
            run.send_signal(signal.SIGINT)
        report = json.loads(run.stdout.read())
    assert (run.returncode, len(report["clashes"])) == (1, 2)


def test_the_outline_of_a_box_is_its_twelve_edges():
    vertices, faces = soup(box().vertices[box().faces])
    edges = canvas._creases(DrawnBody("", vertices, faces, None))
    assert np.linalg.norm(np.diff(edges, axis=1), axis=2).ravel().tolist() == [1] * 12
