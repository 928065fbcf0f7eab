import math
import pickle

import numpy as np
import pytest

import carom
from carom.cli.models import sphere, torus
from tests.parts import saved, scene_of, sheet, some_pose, tube
from tests.samples import box, box_arrays, joined, pose

BLOCK = box_arrays((0, 0, 0), (40, 30, 10))
X, Y, Z = np.eye(3)


def lid(gap):
    return box_arrays((5, -3, 10 + gap), (50, 20, 18))


def kinds(*bodies, **options):
    return [clash.kind for clash in scene_of(*bodies).clashes(**options)]


def only(*bodies, **options):
    (clash,) = scene_of(*bodies).clashes(**options)
    return clash


@pytest.mark.parametrize("seed", [None, *range(8)])
@pytest.mark.parametrize(
    "pair",
    [(BLOCK, lid(0)), (tube(5, 9, 0, 20), tube(0, 5, -5, 30))],
    ids=["face to face", "pin in hole"],
)
def test_parts_that_fit_touch_however_they_were_turned_and_saved(pair, seed):
    bodies = pair if seed is None else [saved(part, some_pose(seed)) for part in pair]
    assert kinds(*bodies) == []
    assert kinds(*bodies, touching=True) == kinds(*bodies, clearance=1) == ["touch"]
    assert kinds(*bodies, clearance=1, touching=False) == []


@pytest.mark.parametrize("depth", [0.1, 0.002, 3])
def test_blocks_that_are_pushed_together_overlap_by_that_much(depth):
    clash = only(BLOCK, lid(-depth))
    assert (clash.ids, clash.kind, clash.distance) == ((0, 1), "overlap", 0)
    assert clash.thickness == pytest.approx(depth, rel=1e-9)
    assert clash.point[2] == pytest.approx(10 - depth / 2)
    turned = only(*(saved(part, some_pose(1)) for part in (BLOCK, lid(-depth))))
    assert turned.thickness == pytest.approx(depth, rel=0.01)


@pytest.mark.parametrize(
    ("part", "thickness"),
    [
        (BLOCK, 10),
        (box_arrays((0, 0, 0), (1000, 1000, 0.01)), 0.01),
        (tube(5, 5.1, 0, 300, 16), 0.1 * math.cos(math.pi / 16)),
        (tube(0, 5, 0, 300, 16, needles=True), 10 * math.cos(math.pi / 16)),
        (torus(), 0.6),
    ],
    ids=["block", "slab", "thin tube", "pin with zero-area faces", "torus"],
)
def test_two_copies_in_one_place_overlap(part, thickness):
    placed = carom.Mesh(*part).at(some_pose(2))
    clash = only(placed, placed)
    assert clash.kind == "overlap"
    assert clash.thickness == pytest.approx(thickness, rel=0.012)


def test_a_press_fit_overlaps_by_its_interference():
    clash = only(tube(5, 9, 0, 20), tube(0, 5.01, -5, 30))
    assert clash.thickness == pytest.approx(0.01 * math.cos(math.pi / 48), rel=0.01)


@pytest.mark.parametrize(
    ("gap", "expected"),
    [(-0.102, "overlap"), (-0.098, "touch"), (0.098, "touch"), (0.102, "near"), (0.499, "near")],
)
def test_the_tolerance_is_sharp(gap, expected):
    clash = only(BLOCK, lid(gap), clearance=0.5, tolerance=0.1)
    assert (clash.kind, clash.distance) == (expected, pytest.approx(max(gap, 0)))
    if gap > 0:
        assert (clash.thickness, clash.point[2]) == (0, pytest.approx(10 + gap / 2))


def test_a_tolerance_of_zero_still_ends():
    pair = tube(5, 9, 0, 20, 12), tube(0, 5, -5, 30, 12)
    assert kinds(*pair, tolerance=0, touching=True) == ["touch"]
    assert kinds(BLOCK, lid(-1e-6), tolerance=0) == ["overlap"]
    assert kinds(BLOCK, lid(1e-9), tolerance=0, touching=True) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_gap_drawn_at_the_clearance_is_clear(seed):
    assert kinds(*(saved(part, some_pose(seed)) for part in (BLOCK, lid(0.5))), clearance=0.5) == []


def test_a_far_body_does_not_loosen_the_tolerance_of_others():
    assert kinds(BLOCK, lid(-0.01), box().at(position=[1e9, 0, 0])) == ["overlap"]


def test_a_deep_spot_in_a_wide_contact_is_found():
    stud = box_arrays((20, 10, 9.99), (20.02, 10.02, 9.9999))
    assert only(BLOCK, joined(lid(0), stud)).thickness == pytest.approx(0.0099, rel=0.01)


def test_inside_needs_every_piece_in_and_no_surfaces_that_meet():
    bead, stray = box_arrays((1, 1, 1), (3, 4, 5)), box_arrays((90, 0, 0), (91, 1, 1))
    for bodies in ((BLOCK, bead), (bead, BLOCK)):
        clash = only(*bodies)
        assert (clash.kind, clash.distance, clash.thickness) == ("inside", 0, pytest.approx(2))
    assert kinds(BLOCK, joined(bead, stray)) == kinds(BLOCK, joined(stray, bead)) == ["overlap"]
    assert kinds(BLOCK, box_arrays((0, 1, 1), (3, 4, 5))) == ["overlap"]


def test_a_cavity_is_not_solid():
    vertices, faces = box_arrays((4, 4, 4), (6, 6, 6))
    hollow = joined(BLOCK, (vertices, faces[:, ::-1]))
    assert kinds(hollow, box_arrays((4.5,) * 3, (5.5,) * 3)) == []
    assert kinds(hollow, (vertices, faces), touching=True) == ["touch"]
    assert kinds(hollow, box_arrays((3,) * 3, (7,) * 3)) == ["overlap"]


@pytest.mark.parametrize("flipped", [slice(None), slice(0, None, 2)], ids=["all", "half"])
def test_winding_does_not_matter(flipped):
    faces = BLOCK[1].copy()
    faces[flipped] = faces[flipped, ::-1]
    block = saved((BLOCK[0], faces), some_pose(3))
    assert kinds(block, saved(lid(0), some_pose(3)), touching=True) == ["touch"]
    assert only(block, saved(lid(-0.1), some_pose(3))).thickness == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("scale", [1e-20, 1e-3, 1e20])
def test_scale_and_mirror_in_a_pose(scale):
    matrix = pose(some_pose(4)[:3, :3] @ np.diag([-scale, 7 * scale, 2 * scale]))
    block, touching, pushed = (carom.Mesh(*x).at(matrix) for x in (BLOCK, lid(0), lid(-0.1)))
    assert kinds(block, touching, touching=True) == ["touch"]
    assert only(block, pushed).thickness == pytest.approx(0.2 * scale, rel=0.01)


CONVEX = {
    "sphere": carom.Sphere(1),
    "box": carom.Box([2, 2, 2]),
    "capsule": carom.Capsule(0.5, 1),
    "cylinder": carom.Cylinder(1, 2),
    "hull": carom.Convex(sphere(1)[0]),
}


@pytest.mark.parametrize("shape", CONVEX.values(), ids=CONVEX)
@pytest.mark.parametrize(
    "ground",
    [
        box((-9, -9, -9), (9, 9, 0)),
        carom.Convex(box_arrays((-9, -9, -9), (9, 9, 0))[0]),
        carom.Cylinder(9, 8).at(position=[0, 0, -4]),
        carom.HalfSpace([0, 0, 1]),
    ],
    ids=["mesh", "hull", "cylinder", "half-space"],
)
def test_convex_shapes_have_every_kind(shape, ground):
    found = [only(ground, shape.at(position=[0, 0, z]), clearance=1) for z in (-1.01, 0.9, 1, 1.5)]
    assert [clash.kind for clash in found] == ["inside", "overlap", "touch", "near"]
    assert (found[1].thickness, found[3].distance) == pytest.approx((0.1, 0.5), rel=0.05)
    assert kinds(ground, shape.at(position=[0, 0, -0.99])) == ["overlap"]


FLOOR = sheet((-2, -2, 0), 4 * X, 4 * Y)


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (FLOOR, sheet((0, -2, -2), 4 * Y, 4 * Z), "overlap"),  # along edges of both
        (FLOOR, sheet((0.3, -1, -0.1), Y, Z + X, 1), "overlap"),
        (FLOOR, sheet((0, -2, 0), 4 * Y, 4 * Z), "touch"),
        (FLOOR, sheet((-1, -1, 0), 4 * X, 4 * Y, 3), "touch"),
        (FLOOR, joined(*(sheet((0.3, -1, 0), Y, Z + way * X) for way in (-1, 1))), "touch"),
        (FLOOR, sheet((2, 0, -2), 4 * X, 4 * Z), "touch"),
        (FLOOR, box_arrays((0, 0, 0), (1, 1, 1)), "touch"),
        (FLOOR, box_arrays((0, 0, -0.01), (1, 1, 1)), "overlap"),
        (FLOOR, box_arrays((-3, -3, -1), (3, 3, 1)), "inside"),
        ((BLOCK[0], BLOCK[1][4:]), (lid(0)[0], lid(0)[1][:10]), "touch"),
        ((BLOCK[0], BLOCK[1][4:]), (lid(-0.1)[0], lid(-0.1)[1][:10]), "overlap"),
    ],
)
def test_open_surfaces_overlap_when_they_cross(first, second, expected, seed):
    matrix = np.eye(4) if seed is None else some_pose(seed)
    for bodies in ((first, second), (second, first)):
        clash = only(*(saved(part, matrix) for part in bodies), touching=True)
        assert (clash.kind, math.isnan(clash.thickness)) == (expected, expected != "touch")
        assert np.isfinite(clash.point).all()


def test_a_mesh_with_every_face_on_both_sides_is_a_surface():
    pin = box_arrays((0, 0, -1), (1, 1, 1))
    for vertices, faces in (FLOOR, BLOCK):
        clash = only((vertices, np.vstack([faces, faces[:, ::-1]])), pin)
        assert (clash.kind, math.isnan(clash.thickness)) == ("overlap", True)
    twice = BLOCK[0], np.vstack([BLOCK[1]] * 2)
    assert only(twice, pin).thickness == pytest.approx(1)


def test_facets_widen_the_default_tolerance_and_excuse_a_gap_drawn_at_the_clearance():
    def found(*bodies, clearance=0.0):
        scene = scene_of(*bodies)
        scene._store.shapes[0]._faceting = 0.01
        return [x.kind for x in scene.clashes(clearance=clearance, touching=False)]

    hub, pin = tube(5.5, 9, 0, 20), tube(0, 5, -5, 30, 41)  # 0.488 apart
    assert (found(hub, pin, clearance=0.5), found(hub, pin, clearance=0.52)) == ([], ["near"])
    assert (found(BLOCK, lid(-0.019)), found(BLOCK, lid(-0.021))) == ([], ["overlap"])
    far = some_pose(0, 3e6)  # where float32 is coarser than the facets
    assert found(saved(BLOCK, far), saved(lid(0), far)) == []


def test_the_worst_come_first_and_filters_apply():
    scene, cube = carom.Scene(), box()
    scene.remove(scene.add(cube))
    for k, gap in enumerate([0.3, -0.1, 0, 0.2, -0.4, -0.5]):
        scene.add(cube.at(position=[0, 5 * k, 0]), name=f"a{k}")
        scene.add(cube.at(position=[1 + gap, 5 * k, 0]))
    scene.add(carom.Sphere(0.1), name="bead")
    scene.add(cube, mask=0)
    scene.ignore(11, 12)
    found = scene.clashes(clearance=0.35)
    assert [(clash.names[0], clash.kind) for clash in found] == [
        ("a0", "inside"),
        ("a4", "overlap"),
        ("a1", "overlap"),
        ("a2", "touch"),
        ("a3", "near"),
        ("a0", "near"),
    ]
    assert (found[0].ids, found[1].ids, found[1].names) == ((1, 13), (9, 10), ("a4", None))
    for other in (pickle.loads(pickle.dumps(found)), scene.clashes(clearance=0.35, workers=1)):
        assert repr(other) == repr(found)


def test_nothing_to_check():
    assert kinds() == kinds(BLOCK) == kinds(BLOCK, carom.Mesh([], []), clearance=1) == []


@pytest.mark.parametrize(
    "option",
    [{"clearance": -1}, {"tolerance": math.nan}, {"touching": "no"}, {"workers": 0}],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises(carom.InputError, match=next(iter(option))):
        scene_of(BLOCK).clashes(**option)


def test_slanted_parts_that_share_vertices_touch_at_no_distance():
    parts = [saved(x, some_pose(6)) for x in (tube(5, 9, 0, 90), tube(2, 5, 0, 90))]
    clash = only(*parts, touching=True)
    assert (clash.kind, clash.distance) == ("touch", 0)
    # Rounding has folded each facet, and the two parts split it along different diagonals.
    assert 0 < only(*parts, tolerance=0).thickness < 1e-4
