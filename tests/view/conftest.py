import runpy
import shutil
from pathlib import Path

import pytest

from carom.review.options import CheckOptions
from carom.review.report import inspect_files

EXAMPLE = Path(__file__).parents[2] / "examples/assembly.py"
MARKUP = "<img src=x onerror=alert(1)> **b** {1+1} [a](b)"
# Without a GPU, a page that draws as often as it can leaves no time for anything else.
SLOW_FRAMES = """
const nextFrame = requestAnimationFrame;
window.requestAnimationFrame = (draw) => setTimeout(() => nextFrame(draw), 500);
window.cancelAnimationFrame = clearTimeout;
"""


@pytest.fixture(scope="session")
def gearbox(tmp_path_factory):
    """The example's file, with markup for the dowel's name."""
    example, path = runpy.run_path(str(EXAMPLE)), tmp_path_factory.mktemp("view") / "gearbox.3mf"
    parts = example["gearbox"]()
    parts[MARKUP] = parts.pop("dowel")
    example["write_3mf"](path, parts)
    return path


@pytest.fixture(scope="session")
def inspection(gearbox):
    return inspect_files([gearbox], CheckOptions(clearance=0.5))


@pytest.fixture
def page():
    pytest.importorskip("viser")
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no Chromium on the PATH")
    flags = [
        *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),  # WebGL with no GPU
        *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
    ]
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(viewport={"width": 800, "height": 450})
        page.add_init_script(SLOW_FRAMES)
        page.set_default_timeout(120_000)
        yield page
        browser.close()
