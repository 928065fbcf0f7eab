import io
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from carom.review.options import CheckOptions
from carom.review.report import inspect_files

EXAMPLE = Path(__file__).parents[2] / "examples/assembly.py"
MARKUP = "<img src=x onerror=alert(1)> **b** {1+1} [a](b)"


def colours_of(screenshot):
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"), int)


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


@pytest.fixture(scope="module")
def browser():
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
        yield browser
        browser.close()
