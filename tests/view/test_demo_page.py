import contextlib
import importlib.util
import threading
import time

import numpy as np
import pytest

import carom
from carom.cli.models import sphere
from carom.view.demo_page import play_demo
from carom.view.server import address_of, running_server
from tests.cli.test_commands import run
from tests.samples import pose
from tests.view.conftest import colours_of

# Without a GPU, a page that draws as often as it can leaves no time for anything else.
SLOW_FRAMES = """
const nextFrame = requestAnimationFrame;
window.requestAnimationFrame = (draw) => setTimeout(() => nextFrame(draw), 500);
window.cancelAnimationFrame = clearTimeout;
"""
COARSE = "?fixedDpr=0.5"  # few pixels, since they are drawn without a GPU


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def pixels(page, channel):
    """How many are strongly of one colour, left of the panel and below viser's notices."""
    colours = colours_of(page.screenshot(clip={"x": 0, "y": 160, "width": 400, "height": 290}))
    return (colours[..., channel] - np.delete(colours, channel, 2).max(axis=2) > 30).sum()


def test_the_demo_plays_and_has_a_switch_for_the_boxes(browser):
    pytest.importorskip("viser")
    page = browser.new_page(viewport={"width": 800, "height": 450})
    page.add_init_script(SLOW_FRAMES)
    page.set_default_timeout(120_000)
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


def test_the_demo_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    result = run("demo", "--view", "--objects", 2)
    assert (result.exit_code, "'.[view]'" in result.stderr) == (2, True)
