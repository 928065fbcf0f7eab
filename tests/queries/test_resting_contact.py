"""A negative `margin` or `min_distance`: an overlap that is no deeper does not count."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from tests.queries.test_convex import polytopes, scattered
from tests.samples import CUBE_FACES, box, box_arrays, joined, l_prism, pose


def tube(inner, outer, half, sides=24):
    turns = np.arange(sides) * 2 * np.pi / sides
    rims = [(inner, -half), (outer, -half), (outer, half), (inner, half)]
    points = [np.c_[r * np.cos(turns), r * np.sin(turns), [z] * sides] for r, z in rims]
    a = np.arange(4 * sides)
    b = a // sides * sides + (a + 1) % sides
    c, d = (b + sides) % (4 * sides), (a + sides) % (4 * sides)
    return carom.Mesh(np.vstack(points), np.r_[np.c_[a, b, c], np.c_[a, c, d]])


def dented(lower, upper):
    """A box that is not convex, for a pit in its -y side."""
    cube = box(lower, upper)
    side = np.flatnonzero((cube.vertices[cube.faces][:, :, 1] == lower[1]).all(axis=1))[0]
    (a, b, c), middle = cube.faces[side], cube.vertices[cube.faces[side]].mean(axis=0)
    faces = np.vstack([np.delete(cube.faces, side, axis=0), [[a, b, 8], [b, c, 8], [c, a, 8]]])
    return carom.Mesh(np.vstack([cube.vertices, middle + [0, (upper[1] - lower[1]) / 4, 0]]), faces)


def sheet(half, cells):
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1)] * 2, indexing="ij")
    k = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    faces = np.r_[np.c_[k, k + cells + 1, k + 1], np.c_[k + 1, k + cells + 1, k + cells + 2]]
    return carom.Mesh(np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]), faces)


CUBES = {
    "box": carom.Box([1, 1, 1]),
    "hull": carom.Convex(box().vertices),
    "convex mesh": box(),
    "dented mesh": dented([-0.5] * 3, [0.5] * 3),
    "inside out": carom.Mesh((m := dented([-0.5] * 3, [0.5] * 3)).vertices, m.faces[:, ::-1]),
}
CRATES = CUBES | {
    "open mesh": carom.Mesh(box().vertices, CUBE_FACES, solid=False),
    "cylinder": carom.Cylinder(0.5, 1),
    "cone": carom.Cone(0.5, 1),
    "ball": carom.Sphere(0.5),
    "ellipsoid": carom.Ellipsoid([0.5, 0.3, 0.5]),
}
FLOORS = {
    "box": carom.Box([20, 20, 1]).at(position=[0, 0, -0.5]),
    "half-space": carom.HalfSpace([0, 0, 1]),
    "dented mesh": dented([-10, -10, -1], [10, 10, 0]),
    "sheet": sheet(10, 7),
}


@pytest.mark.parametrize(("first", "second"), [*itertools.combinations_with_replacement(CUBES, 2)])
def test_flush_cubes(first, second):
    overlaps = np.array([-0.1, 0, 0.01, 0.0624, 0.0625, 0.0626, 0.1, 0.6, 1])
    a, b = CUBES[first], CUBES[second].at(position=np.outer(1 - overlaps, [1, 0, 0]))
    assert np.array_equal(carom.collides(a, b, margin=-0.0625), overlaps > 0.0625)
    assert np.array_equal(carom.collides(b, a, margin=-0.0625), overlaps > 0.0625)


@pytest.mark.parametrize("second", [*polytopes(), "cone"])
def test_for_convex_shapes_the_depth_is_that_of_penetration(second):
    a, poses = carom.Cylinder(0.7, 1), scattered(300)
    b = (CRATES["cone"] if second == "cone" else polytopes()[second][0]).at(poses)
    margins = np.random.default_rng(0).uniform(-0.5, 0.2, 300)
    signed = carom.distance(a, b).distance - carom.penetration(a, b).depth
    assert np.array_equal(carom.collides(a, b, margin=margins), signed < margins)


@pytest.mark.parametrize("crate", CRATES)
@pytest.mark.parametrize("floor", FLOORS)
def test_a_crate_slides_on_a_floor_until_it_meets_a_wall(crate, floor):
    room = carom.Scene()
    room.add(FLOORS[floor])
    room.add(carom.Box([1, 20, 8]).at(position=[3, 0, 2]))
    start = CRATES[crate].at(position=[0, 0.1, 0.5])
    motions = start.moving_to(position=[[4, 0.1, 0.5], [-4, 3, 0.5], [0, 0.1, 2], [0, 0.1, 0.49]])
    times = carom.time_of_impact(motions, room, min_distance=-1e-6)
    assert times[:3] == pytest.approx([0.5, np.inf, np.inf], abs=1e-6)
    assert 0.4e-4 < times[3] <= 1.001e-4
    assert not carom.time_of_impact(motions, room).any()
    assert not carom.collides(start, room, margin=-1e-6)


def test_a_crate_slides_over_the_seams_of_a_tiled_floor():
    floor, tile = carom.Scene(), carom.Box([2, 2, 1])
    for x in range(0, 10, 2):
        floor.add(tile.at(position=[x, 0, -0.5]))
    for crate in CUBES.values():
        motion = crate.at(position=[0, 0, 0.5]).moving_to(position=[8, 0, 0.5])
        assert carom.time_of_impact(motion, floor, min_distance=-1e-8) == np.inf


@pytest.mark.parametrize("hollow", [False, True])
def test_a_pin_leaves_its_hole_and_only_along_it(hollow):
    bush, pin = tube(1, 2, 1), tube(0.5, 1, 2)
    pin, frame = pin if hollow else carom.Convex(pin.vertices), scattered(1)[0]
    ends = frame @ np.array([pose(shift=shift) for shift in ([0, 0, 5], [0.1, 0, 5])])
    times = carom.time_of_impact(pin.at(frame).moving_to(ends), bush.at(frame), min_distance=-1e-3)
    assert times[0] == np.inf
    assert 0.004 < times[1] <= 0.0102


def test_rows_with_margins_of_both_signs_and_poses_that_scale():
    mesh, margins = CUBES["dented mesh"], np.array([-0.05, -0.2, 0, 0.3, -0.05, -0.11])
    places = np.outer([0.9, 0.9, 0.9, 1.2, 1.2, 0.9], [1, 0, 0])
    expected = [True, False, True, True, False, False]
    assert carom.collides(mesh, mesh.at(position=places), margin=margins).tolist() == expected
    small = carom.Mesh(mesh.vertices / 1000, mesh.faces)
    scaled = small.at(position=places, rotation=np.diag([-1000, 1000, 1000]))
    assert carom.collides(CUBES["box"], scaled, margin=margins).tolist() == expected
    motions = mesh.at(position=[3, 0, 0]).moving_to(position=np.tile([-1, 0, 0], (3, 1)))
    times = carom.time_of_impact(motions, mesh, min_distance=[-0.2, 0, 0.2])
    assert times == pytest.approx([0.55, 0.5, 0.45], abs=1e-5)


def test_a_small_body_counts_by_how_deep_it_is_buried():
    heights = np.array([2.1, 2, 1.96, 1.9, 1])
    for body in (carom.Sphere(0), carom.Mesh(box().vertices * 1e-3, CUBE_FACES)):
        placed = body.at(position=np.column_stack([np.ones((5, 2)), heights]))
        hits = carom.collides(carom.Mesh(*l_prism()), placed, margin=-0.05)
        assert hits.tolist() == [False, False, False, True, True]


def test_nothing_passes_through_a_wall_that_is_thinner_than_the_margin():
    wall = dented([-0.005, -5, -5], [0.005, 5, 5])
    dart = carom.Sphere(0).at(position=[-1, 2, 1]).moving_to(position=[1, 2, 1])
    assert carom.time_of_impact(dart, wall, min_distance=-0.1) == pytest.approx(0.5, abs=0.003)


def test_a_curved_mesh_counts_what_is_deeper_than_the_margin():
    ring, points = carom.Mesh(*torus(40)), np.random.default_rng(0).uniform(-1.3, 1.3, (4000, 3))
    depths = -carom.signed_distance(ring, points)
    hits = carom.collides(ring, carom.Sphere(0).at(position=points), margin=-0.1)
    assert hits[depths > 0.102].all()
    assert not hits[depths < 0.098].any()
    assert hits.sum() > 50


def test_a_stack_in_a_scene_has_no_collisions_until_one_body_sinks():
    scene, frame = carom.Scene(), pose(Rotation.from_euler("xyz", [1, 2, 3]).as_matrix(), [5, 6, 7])
    stack = np.array([frame @ pose(shift=[0, 0, k]) for k in range(2 * len(CUBES))])
    for cube, place in zip(2 * [*CUBES.values()], stack, strict=True):
        scene.add(cube.at(place))
    assert len(scene.collisions(margin=1e-9)) == len(stack) - 1
    assert len(scene.collisions(margin=-1e-9)) == 0
    sunk = stack.copy()
    sunk[4] = frame @ pose(shift=[0, 0, 3.99])
    assert carom.collides(scene.at([stack, sunk]), margin=-1e-3).tolist() == [False, True]
    scene.move(sunk)
    assert scene.collisions(margin=-1e-3).tolist() == [[3, 4]]


def test_an_update_is_seen():
    mesh, other = dented([-0.5] * 3, [0.5] * 3), CUBES["box"].at(position=[1, 0, 0])
    assert not carom.collides(mesh, other, margin=-0.05)
    mesh.update(mesh.vertices * 1.2)
    assert carom.collides(mesh, other, margin=-0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: carom.collides(box(), margin=-1), "against itself takes no margin"),
        (lambda: carom.collides(box(), box(), margin=-np.inf), "margin is -inf"),
        (
            lambda: carom.time_of_impact(box().moving_to(box().vertices), min_distance=-1),
            "only rigid",
        ),
        (lambda: carom.distance(box(), box(), max_distance=-1), "0 or more"),
    ],
)
def test_what_takes_no_negative_length_says_so(call, message):
    with pytest.raises(carom.InputError, match=message):
        call()


def with_t_junction(filled):
    """A dented cube with a vertex in the middle of a lower edge, on the side's face alone."""
    mesh = CUBES["dented mesh"]
    low = mesh.vertices[mesh.faces][:, :, 2] == -0.5
    face = np.flatnonzero((low.sum(axis=1) == 2) & (mesh.faces != 8).all(axis=1))[0]
    tip, a, b = np.roll(mesh.faces[face], -low[face].argmin())
    parts = [[tip, a, 9], [tip, 9, b], [a, b, 9]][: 3 if filled else 2]
    vertices = np.vstack([mesh.vertices, mesh.vertices[[a, b]].mean(axis=0)])
    return carom.Mesh(vertices, np.vstack([np.delete(mesh.faces, face, axis=0), parts]), solid=True)


UNIT = box_arrays([-0.5] * 3, [0.5] * 3)
BROKEN = {
    "a shared edge": carom.Mesh(*joined(UNIT, (UNIT[0] + [1, 1, 0], UNIT[1]))),
    "a shared face": carom.Mesh(*joined(UNIT, (UNIT[0] + [0, 1, 0], UNIT[1]))),
    "an open T-junction": with_t_junction(False),
    "a filled T-junction": with_t_junction(True),
    "no bottom": carom.Mesh(
        UNIT[0], UNIT[1][UNIT[0][UNIT[1]][:, :, 2].max(axis=1) > 0], solid=True
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_solids_that_are_no_plain_manifold_rest_too(name):
    placed = BROKEN[name].at(position=np.outer([0.5, 0.4991, 0.4985], [0, 0, 1]))
    for floor in FLOORS.values():
        assert carom.collides(placed, floor, margin=-1e-3).tolist() == [False, False, True]


def test_a_cavity_stays_empty_and_its_wall_gives_way():
    cell = carom.Mesh(*joined(box_arrays([-2] * 3, [2] * 3), (UNIT[0] * 2, UNIT[1][:, ::-1])))
    placed = CUBES["box"].at(position=np.outer([0, 0.5, 0.54, 0.56], [0, 0, 1]))
    assert carom.collides(cell, placed, margin=-0.05).tolist() == [False, False, False, True]
