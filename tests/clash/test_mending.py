"""Bodies with the flaws of exported parts still hold what is in them."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

import carom
from carom.clash.portions import portions_of
from carom.cli.models import sphere
from tests.lattice_reference import random_boxes, shells_of
from tests.parts import saved, scene_of, sheet, some_pose, tube, turned_part
from tests.samples import box_arrays, joined, pose, posed, soup

X, Y, Z = np.eye(3)
CUBE = VERTICES, FACES = box_arrays((0, 0, 0), (4, 4, 4))
LIDLESS = VERTICES / 4 + 10 * X, FACES[:10]


def with_t_junction():
    a, b, c = FACES[0]
    middle = (VERTICES[a] + VERTICES[b]) / 2
    return np.vstack([VERTICES, middle]), np.vstack([FACES[1:], [[a, 8, c], [8, b, c]]])


def with_unmatched_sides():
    """Each side is a grid of its own, and the grids are not wound alike."""
    sides = [(0 * X, 4 * u, 4 * v) for u, v in ((Y, X), (Z, Y), (X, Z))]
    sides += [(np.full(3, 4), -v, -u) for _, u, v in sides]
    return joined(
        *(sheet(*side, steps) for side, steps in zip(sides, (1, 2, 4, 8, 5, 3), strict=True))
    )


def with_jitter():
    vertices, faces = soup(VERTICES[FACES])
    return vertices + np.random.default_rng(0).uniform(-1e-5, 1e-5, vertices.shape), faces


def with_flipped_face(arrays):
    return arrays[0], np.vstack([arrays[1][:5], arrays[1][5, ::-1], arrays[1][6:]])


FLAWED = {
    "T-junction": with_t_junction(),
    "T-junctions all round": with_unmatched_sides(),
    "T-junction and a flipped face": with_flipped_face(with_t_junction()),
    "repeated face": (VERTICES, np.vstack([FACES, FACES[:1]])),
    "repeated face, reversed": (VERTICES, np.vstack([FACES, FACES[:1, ::-1]])),
    "three repeated sides": (VERTICES, np.vstack([FACES[4:10], FACES])),
    "lifted lid": joined((VERTICES, FACES[:10]), (VERTICES + 1e-4 * Z, FACES[10:])),
    "every face cracked": with_jitter(),
    "missing triangle": (VERTICES, FACES[1:]),
    "stray shell": joined(CUBE, LIDLESS),
    "T-junction and a stray shell": joined(with_t_junction(), LIDLESS),
    "fin": joined(CUBE, sheet(0 * X, 4 * Z, -9 * X, 1)),
    "fin and a hole": joined((VERTICES, FACES[:11]), sheet(0 * X, 4 * Z, -90 * X, 1)),
    "two-sided fin and a hole": joined(
        (VERTICES, FACES[:11]), *(sheet(-X, 4 * Z, -9 * X, 1) for _ in range(2))
    ),
}


def found(*bodies, **options):
    return [(x.kind, x.thickness) for x in scene_of(*bodies).clashes(**options)]


@pytest.mark.parametrize("seed", [None, 0, 1])
@pytest.mark.parametrize("flawed", FLAWED.values(), ids=FLAWED)
def test_a_flawed_cube_is_judged_as_a_cube(flawed, seed):
    matrix = pose() if seed is None else some_pose(seed, 10)
    body, ball = (
        saved(flawed, matrix),
        carom.Sphere(0.25).at(position=posed([[2, 2, 2]], matrix)[0]),
    )
    assert not body.closed
    assert not carom.collides(body, ball)
    assert found(body, ball) == found(ball, body) == [("inside", pytest.approx(0.5, rel=0.01))]
    pushed = saved(box_arrays((1, 3.9, 1), (3, 9, 3)), matrix)
    assert found(body, pushed) == [("overlap", pytest.approx(0.1, rel=0.01))]
    assert found(body, body) == [("overlap", pytest.approx(4, rel=0.01))]
    resting = saved(box_arrays((1, 4, 1), (3, 9, 3)), matrix)
    assert found(body, resting, touching=True, tolerance=1e-4) == [("touch", 0)]


def test_a_cap_whose_facets_do_not_match_the_side():
    (side, faces), (ends, caps) = tube(0, 2, 0, 9, 31), tube(0, 2, 0, 9, 47)
    upright = np.ptp(side[faces][..., 2], axis=1) > 0
    flat = np.ptp(ends[caps][..., 2], axis=1) == 0
    turn = pose([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    pin = joined((side, faces[upright]), (posed(ends, turn), caps[flat]))
    assert found(pin, pin) == [("overlap", pytest.approx(4, rel=0.015))]


def test_a_bore_whose_chamfer_is_missing_is_not_filled():
    vertices, faces = turned_part([(2, 0), (20, 0), (20, 9), (2.3, 9), (2, 8.7)])
    radii, heights = np.hypot(*vertices.T[:2]), vertices[:, 2]
    hub = vertices, faces[~((radii < 3) & (heights > 8))[faces].all(axis=1)]
    assert found(hub, tube(0, 1.99, -5, 20)) == []
    assert found(hub, carom.Sphere(1).at(position=[9, 0, 4]))[0][0] == "inside"


@pytest.mark.parametrize("seed", range(40))
def test_any_soup_splits_into_a_closed_solid_and_a_sheet(seed):
    random = np.random.default_rng(seed)
    vertices, faces = shells_of(boxes := random_boxes(random, 4), np.ones(len(boxes), int))
    junk = random.integers(0, len(vertices), (seed % 4, 3))
    faces = np.vstack([faces[random.random(len(faces)) > 0.05], faces[: seed % 3], junk])
    for portion in portions_of(carom.Mesh(vertices, faces)._snapshot):
        assert not portion.solid or carom.Mesh(portion.vertices, portion.faces).closed
    assert found((vertices, faces), carom.Sphere(99))[0][0] == "inside"


def test_an_inner_wall_leaves_both_rooms_solid():
    right = VERTICES + 4 * X, FACES[2:]
    body = joined(CUBE, right)
    for x in (2, 6):
        ball = carom.Sphere(0.25).at(position=[x, 2, 2])
        assert found(body, ball) == [("inside", pytest.approx(0.5, rel=0.01))]


def test_a_cavity_with_a_hole_stays_a_cavity():
    vertices, faces = sphere(2)
    hollow = joined((3 * vertices, faces[1:]), (2 * vertices, faces[2:, ::-1]))
    assert found(hollow, carom.Sphere(0.25)) == []
    assert found(hollow, carom.Sphere(0.25).at(position=2.5 * X))[0][0] == "inside"


@pytest.mark.parametrize(
    "body", [(VERTICES, FACES[:10]), carom.Mesh(VERTICES, FACES[1:], solid=False)]
)
def test_a_box_without_a_lid_or_one_marked_as_a_surface_holds_nothing(body):
    assert found(body, carom.Sphere(0.25).at(position=[2, 2, 2])) == []


def test_a_stray_sheet_still_clashes_and_keeps_its_body_from_being_inside():
    body = joined(CUBE, LIDLESS)
    (clash,) = scene_of(body, carom.Sphere(0.25).at(position=[10, 0.5, 0.5])).clashes()
    assert (clash.kind, math.isnan(clash.thickness)) == ("overlap", True)
    assert clash.depth == pytest.approx(0.25, rel=0.01)
    assert found(body, carom.Sphere(8))[0] == ("overlap", pytest.approx(4, rel=0.01))
    assert found(body, carom.Sphere(80))[0] == ("inside", pytest.approx(4, rel=0.01))
    scene = scene_of(body, CUBE, body)
    scene.ignore(0, 2)
    assert [clash.ids for clash in scene.clashes()] == [(0, 1), (1, 2)]


def test_two_sheets_that_lie_on_each_other_are_no_solid():
    twice = joined(sheet(0 * X, 4 * X, 4 * Y, 2), sheet(1e-4 * Z, 4 * Y, 4 * X, 3))
    (clash,) = scene_of(twice, box_arrays((1, 1, -1), (3, 3, 1))).clashes()
    assert clash.depth == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_sheets_are_ranked_by_how_deep_they_reach(seed):
    matrix = pose() if seed is None else some_pose(seed)
    halves = joined(box_arrays((0, 0, 0), (20, 30, 9)), box_arrays((20, 0, 0), (40, 30, 9)))
    floor = sheet(-50 * X, 40 * X, 30 * Y, 7)
    blades = [(5, 0.01), (20, 3), (30, 1), (-40, 0.5), (-30, 2)]
    bodies = [sheet([x, 10, -20], 9 * Y, (20 + depth) * Z) for x, depth in blades]
    clashes = scene_of(*(saved(x, matrix) for x in (halves, floor, *bodies))).clashes()
    assert [clash.depth for clash in clashes] == pytest.approx([3, 2, 1, 0.5, 0.01], rel=0.01)
    assert all(math.isnan(clash.thickness) for clash in clashes)


def test_a_crossing_is_found_among_many_faces_round_a_point():
    """The sheet that crosses is one of a hundred pages on a common spine."""
    angles = np.linspace(0.2, 1.2, 100)
    pages = [[-Y, Y, np.cos(a) * X + np.sin(a) * Z] for a in angles]
    floor = sheet((-3, -5, 0), 9 * X, 9 * Y, 1)
    assert found(floor, carom.Mesh(*soup(pages), solid=False)) == []
    for place in (0, 50, 100):
        book = soup([*pages[:place], [-Y, Y, -9 * Z - 9 * X], *pages[place:]])
        assert [kind for kind, _ in found(floor, carom.Mesh(*book, solid=False))] == ["overlap"]


@pytest.mark.large
def test_every_overlap_in_a_real_engine_is_measured():
    path = Path(os.environ.get("CAROM_DATA", ""), "cad", "2CylinderEngine.glb")
    if not path.is_file():
        pytest.skip("CAROM_DATA does not hold the engine")
    clashes = carom.load_scene(path).clashes()
    assert len(clashes) == 58
    assert all(clash.thickness > 0 for clash in clashes)
