"""The page of a check, opened in Chromium from a file."""

import numpy as np
import pytest

from carom.io.model import Geometry
from carom.view.creases import creases_of
from tests.cli.test_commands import run
from tests.io import samples
from tests.parts import tube
from tests.review.conftest import assembly
from tests.samples import box, box_arrays, joined, soup
from tests.view.conftest import MARKUP, colours_of

LAPTOP = {"width": 1366, "height": 650}
OPEN_ROW, SHOWN_ROWS = "tr[aria-current]", "tbody tr:visible"


@pytest.fixture
def opened(browser, tmp_path):
    """Check some files and open their page, which may raise no error and fetch nothing."""
    context, faults = browser.new_context(viewport=LAPTOP, offline=True), []
    context.set_default_timeout(120_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda x: x.type == "error" and faults.append(x.text))
    context.on("request", lambda x: x.url.startswith("file:") or faults.append(x.url))

    def page_of(*arguments):
        path, page = tmp_path / "report.html", context.new_page()
        if arguments:
            assert run("check", *arguments, "--export", path).exit_code in (0, 1)
        page.goto(path.as_uri())
        return drawn(page)

    yield page_of
    context.close()
    assert faults == []


def drawn(page):
    page.locator("#picture[aria-busy=false]").wait_for()
    return page


def picture(page):
    return colours_of(drawn(page).locator("#picture").screenshot(style="#tools { display: none }"))


def share_of_fault(page):
    """Of the picture, in the red or the magenta of a fault. Bodies are blue, green or grey."""
    red, green, _ = picture(page).T
    return (red - green > 60).mean()


def cells(rows):
    return [text.split("\t") for text in rows.all_inner_texts()]


def is_in_sight(locator):
    place = locator.bounding_box()
    return 0 <= place["y"] <= place["y"] + place["height"] <= LAPTOP["height"] + 1


def saved_obj(path, vertices, faces):
    path.write_text(samples.lines(vertices, "v ") + samples.lines(faces + 1, "f "))
    return path


def test_the_heading_and_the_table_and_names_stay_text(opened, gearbox):
    page = opened(gearbox, "--clearance", 0.5, "--ignore", "</script><b>", "*")
    heading = page.locator("header").inner_text()
    for words in ("gearbox.3mf", "clearance 0.5 mm", "Failed 4 clashes", "like '</script><b>'"):
        assert words in heading
    assert cells(page.locator(SHOWN_ROWS)) == [
        ["1", "inside", "5 mm", "base", MARKUP],
        ["2", "overlap", "1.26 mm", "lay pinion", "output wheel"],
        ["3", "touch", "", "input pinion", "spacer"],
        ["4", "near", "0.208 mm", "housing", "output wheel"],
    ]
    page.locator(SHOWN_ROWS).first.click()
    assert MARKUP in page.locator("#details").inner_text()
    assert (page.locator("img, b").count(), str(gearbox.parent) in page.content()) == (0, False)


def test_keys_step_through_what_is_shown_and_each_tab_has_its_own_row(opened, gearbox):
    page, other = opened(gearbox, "--clearance", 0.5), opened()
    page.get_by_label("Search by part").fill("OUTPUT w")
    assert page.locator("#count").inner_text() == "2 of 4"
    for key, number in (("ArrowDown", "2"), ("ArrowDown", "4"), ("ArrowDown", "4")):
        page.keyboard.press(key)
        assert cells(page.locator(OPEN_ROW))[0][0] == number
    assert drawn(page).locator("#label").inner_text() == "near 0.208 mm"
    assert other.locator(OPEN_ROW).count() == 0
    page.get_by_label("overlap 1").uncheck()
    assert page.locator(SHOWN_ROWS).count() == 1
    page.reload()
    assert drawn(page).locator("#details strong").inner_text() == "No. 4 of 4: near 0.208 mm"


def test_a_thousand_rows(opened, tmp_path):
    places = [(k, np.array([k % 40, k // 40, 0]) * 2.0) for k in range(1000)]
    pins = [(f"pin {k}", x + [0, 0, 0.5], x + [1, 1, 2]) for k, x in places]
    (path := tmp_path / "a.3mf").write_bytes(assembly(("plate", [0, 0, 0], [80, 50, 1]), *pins))
    page = opened(path)
    page.locator("tbody tr").nth(998).click()
    page.keyboard.press("ArrowDown")
    assert page.locator("#details strong").inner_text().startswith("No. 1000 of 1000: overlap")
    assert is_in_sight(page.locator(OPEN_ROW))
    assert is_in_sight(page.locator("#details"))
    page.get_by_label("Search by part").fill("pin 77")
    assert page.locator("#count").inner_text() == "11 of 1,000"


def test_a_flat_lid_over_a_cylinder_is_coloured_only_at_the_gap(opened, tmp_path):
    lid = saved_obj(tmp_path / "lid.obj", *box_arrays((-50, -50, 10.3), (50, 50, 12)))
    page = opened(lid, saved_obj(tmp_path / "can.obj", *tube(2, 5, 0, 10)), "--clearance", 0.5)
    page.keyboard.press("ArrowDown")
    assert drawn(page).locator("#label").inner_text() == "near 0.3"
    assert 0 < share_of_fault(page) < 0.05
    page.get_by_label("Cut open").uncheck()
    assert 0 < share_of_fault(page) < 0.05


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (420, 900), (1800, 500)])
def test_show_all_fits_any_window(opened, gearbox, width, height):
    page = opened(gearbox)
    page.keyboard.press("ArrowDown")
    page.set_viewport_size({"width": width, "height": height})
    page.get_by_role("button", name="Show all").click()
    colours = picture(page)[2:-2, 2:-2]
    filled = np.abs(colours - colours[0, 0]).max(axis=2) > 20
    across, down = filled.any(axis=0), filled.any(axis=1)
    assert not np.any([across[[0, -1]], down[[0, -1]]])
    assert max(across.mean(), down.mean()) > 0.6


def test_one_body_is_not_passed_and_its_own_crossings_are_listed(opened, tmp_path):
    parts = [box_arrays(x, np.add(x, 2)) for x in ([0, 0, 0], [1, 1, 1], [9, 0, 0], [10, 1, 1])]
    path = saved_obj(tmp_path / "a.obj", *joined(*parts))
    heading = opened(path).locator("header").inner_text()
    assert ("Nothing was checked" in heading, "just one body" in heading) == (True, True)
    page = opened(path, "--self")
    assert [row[1] for row in cells(page.locator(SHOWN_ROWS))] == ["self", "self"]
    page.keyboard.press("ArrowDown")
    assert drawn(page).locator("#label").inner_text().startswith("self ")


def test_stops_and_the_statuses_of_a_baseline_are_rows(opened, gearbox, tmp_path):
    (baseline := tmp_path / "a.json").write_text(run("check", gearbox, "--json").stdout)
    page = opened(gearbox, "--baseline", baseline, "--move", "spacer", 0, 0, -5)
    rows = page.locator(SHOWN_ROWS).all_inner_texts()
    assert ("stop" in rows[0], "new" in rows[0], "accepted" in rows[-1]) == (True, True, True)
    for _ in rows:
        page.keyboard.press("ArrowDown")
        assert drawn(page).locator("#label").is_visible()


@pytest.mark.large
def test_the_clashes_of_one_part_of_a_real_assembly(opened, data):
    pytest.importorskip("OCP")
    page = opened(data / "cad/KlickSwipe.step", "--clearance", 0.3)
    assert "no geometry" in page.locator("#warnings").inner_text()
    page.get_by_label("Search by part").fill("Free Arm - 22mm")
    rows = cells(page.locator(SHOWN_ROWS))
    assert len(rows) > 3
    assert len({tuple(row[3:]) for row in rows}) == len(rows)
    page.keyboard.press("ArrowDown")
    assert is_in_sight(page.locator("#details"))
    assert 0 < share_of_fault(page) < 0.25
    is_cut_off = "cells => cells.some(x => x.scrollWidth > x.clientWidth)"
    assert not page.locator("td:visible").evaluate_all(is_cut_off)


def test_the_outline_of_a_box_is_its_twelve_edges():
    vertices, faces = soup(box().vertices[box().faces])
    edges = vertices[creases_of(Geometry(vertices, faces))]
    assert np.linalg.norm(np.diff(edges, axis=1), axis=2).ravel().tolist() == [1] * 12
