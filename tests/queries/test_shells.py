"""A mesh of several shells is their union, less the shells that are cavities."""

import pickle

import numpy as np
import pytest

import carom
from carom.cli.models import sphere
from carom.shapes.union import fragments
from tests.lattice_reference import CELLS, SIDE, distances_to, filled_cells, random_boxes, shells_of
from tests.parts import some_pose, tube
from tests.samples import box_arrays, joined, l_prism, pose, posed, soup

BLOCK = box_arrays((-1, 0, 0), (3, 4, 4))
MIRRORED = BLOCK[0] * [-1, 1, 1], BLOCK[1]
TWO_CUBES = joined(box_arrays((0, 0, 0), (4, 4, 4)), box_arrays((3, 0, 0), (7, 4, 4)))


def cube(half, sign=1, at=0):
    vertices, faces = box_arrays((-half,) * 3, (half,) * 3)
    return vertices + at, faces[:, ::sign]


def flipped(arrays, rows):
    faces = arrays[1].copy()
    faces[rows] = faces[rows, ::-1]
    return arrays[0], faces


def held(arrays, *points):
    return carom.contains(carom.Mesh(*arrays), points).tolist()


def test_a_mirrored_shell_does_not_cancel_its_neighbour():
    both = carom.Mesh(*joined(BLOCK, MIRRORED))
    balls = carom.Sphere(0.25).at(position=[[2, 2, 2], [0, 2, 2], [-2, 2, 2], [4, 2, 2]])
    for mesh in (both, pickle.loads(pickle.dumps(both)), both.at(np.diag([-1, 1, 1, 1]))):
        assert carom.collides(mesh, balls).tolist() == [True, True, True, False]
        assert carom.distance(mesh, balls).distance == pytest.approx([0, 0, 0, 0.75])
    scene = carom.Scene()
    scene.add(both), scene.add(carom.Sphere(0.25).at(position=[0, 2, 2]))
    assert [(x.kind, round(x.thickness, 1)) for x in scene.clashes()] == [("inside", 0.5)]


def test_a_flipped_triangle_concerns_only_its_own_shell():
    assert held(joined(TWO_CUBES, flipped(cube(1, at=50), [0])), [3.5, 2, 2], [50] * 3) == [1, 1]
    assert held(joined(flipped(cube(3), [0]), cube(1)), [0, 0, 0]) == [True]
    assert held(joined(flipped(cube(3), [0]), cube(1, -1)), [0, 0, 0], [2, 0, 0]) == [False, True]


def test_shells_that_are_wound_at_random_nest_as_cavities_and_islands():
    shells = joined(*(flipped(cube(half), slice(0, None, 2)) for half in (5, 3, 1)))
    assert held(shells, [4, 0, 0], [2, 0, 0], [0, 0, 0]) == [True, False, True]


@pytest.mark.parametrize("island", [1, -1])
@pytest.mark.parametrize("outer", [1, -1])
def test_an_island_in_a_cavity_is_solid(outer, island):
    shells = joined(cube(1, island), cube(5, outer), cube(3, -outer))
    assert held(shells, [6, 0, 0], [4, 0, 0], [2, 0, 0], [0, 0, 0]) == [False, True, False, True]


def test_cavities_that_overlap_add_up():
    assert held(joined(cube(9), cube(2, -1, 1), cube(2, -1, -1)), [0, 0, 0], [5, 5, 5]) == [0, 1]


def test_a_shell_with_every_corner_in_another_may_still_stick_out():
    corners = [[3, 1, 0.5], [1, 3.5, 0.5], [3.5, 1.5, 1.5], [1, 1, 1.5]]
    faces = np.array([[0, 1, 2], [0, 2, 3], [0, 3, 1], [1, 3, 2]])
    for wound in (faces, faces[:, ::-1]):
        assert held(joined(l_prism(), (np.array(corners), wound)), np.mean(corners, 0)) == [True]


def test_more_shells_round_a_point_than_one_pass_counts():
    shells = joined(*(cube(k, (-1) ** k) for k in np.random.default_rng(0).permutation(200) + 1))
    points = np.outer(np.arange(201) + 0.5, [1, 0.3, 0.2])
    assert held(shells, *points) == [k % 2 == 1 for k in range(201)]


def test_an_update_decides_the_cavities_anew_and_keeps_the_shells():
    vertices, faces = soup(np.concatenate([v[f] for v, f in (cube(3), cube(1, -1))]))
    mesh, inner = carom.Mesh(vertices, faces), np.arange(72)[:, None] >= 36
    assert not carom.contains(mesh, [0.5, 0, 0])
    cracked = vertices + inner * [2.5, 0, 0]
    cracked[0] += 1e-9
    mesh.update(cracked)
    for each in (mesh, pickle.loads(pickle.dumps(mesh))):
        assert carom.signed_distance(each, [[2, 0, 0]]) == pytest.approx([-(2**0.5)])


def test_a_mesh_pickled_before_shells_were_stored():
    state = carom.Mesh(*joined(BLOCK, MIRRORED)).__getstate__() | {"version": 1}
    del state["shells"], state["faceting"]
    mesh = object.__new__(carom.Mesh)
    mesh.__setstate__(state)
    assert carom.signed_distance(mesh, [0, 2, 2]) == -2


def test_normals_point_out_of_a_face_whose_middle_is_buried():
    post = box_arrays((-0.5, -0.5, -2), (0.5, 0.5, 1.25))
    mesh = carom.Mesh(*joined(cube(1), (post[0], post[1][:, ::-1])))
    points, normals = [[0.6, 0.1, 1.2], [0.1, -0.6, 1.2], [0.1, 0.2, 2]], np.diag([1, -1, 1])
    assert carom.closest_points(mesh, points).normal.tolist() == normals.tolist()


@pytest.mark.parametrize("seed", range(60))
def test_boxes_on_a_lattice_against_their_cells(seed):
    random = np.random.default_rng(seed)
    boxes = random_boxes(random, random.integers(2, 9))
    boxes[0] = [[0] * 3, [SIDE - 1] * 3] if seed % 2 else boxes[0]
    signs = random.choice([-1, 1], len(boxes))
    (vertices, faces), filled = shells_of(boxes, signs), filled_cells(boxes, signs)
    assert np.array_equal(carom.contains(carom.Mesh(vertices, faces), CELLS + 0.5), filled)
    points = random.uniform(0, SIDE, (300, 3))
    points = points[distances_to(CELLS[filled], points) == 0]
    depths = distances_to(CELLS[~filled], points)
    for matrix, error in ((pose(), 1e-10), (some_pose(seed), 1e-10), (some_pose(seed, 1e7), 1e-7)):
        for mesh in (
            carom.Mesh(posed(vertices, matrix), faces),
            carom.Mesh(vertices, faces).at(matrix),
        ):
            found = carom.signed_distance(mesh, posed(points, matrix))
            np.testing.assert_allclose(found, -depths, rtol=0, atol=error)


@pytest.mark.parametrize("seed", range(10))
def test_cubes_that_share_faces_in_a_shuffled_soup(seed):
    random = np.random.default_rng(seed)
    filled = (random.random(len(CELLS)) < 0.85) & ((CELLS >= 0) & (CELLS < 5)).all(axis=1)
    vertices, faces = joined(*(box_arrays(cell, cell + 1) for cell in CELLS[filled]))
    mesh = carom.Mesh(*soup(vertices[random.permutation(faces)]))
    points = random.integers(0, 21, (500, 3)) / 4  # many are on faces, edges and corners
    expected = distances_to(CELLS[filled], points) - distances_to(CELLS[~filled], points)
    found = carom.signed_distance(mesh, points)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
    assert np.array_equal(found == 0, expected == 0)


def test_the_depth_is_to_the_outside_of_the_union():
    mesh, points = carom.Mesh(*TWO_CUBES), [[2.5, 2, 2], [3, 2, 2], [3.5, 2, 2], [3, 0, 2]]
    assert carom.signed_distance(mesh, points).tolist() == [-2, -2, -2, 0]
    stretched = mesh.at([np.diag([1, k, k, 1]) for k in (1, 2, 3, 4)])
    found = carom.signed_distance(stretched, [[9, 2, 2], [3, 4, 4], [3.5, 6, 6], [4, 1, 8]])
    assert found == pytest.approx([2, -3, -3.5, -1])


@pytest.mark.parametrize("scale", [1e-200, 1e20])
def test_the_depth_at_any_scale(scale):
    mesh = carom.Mesh(TWO_CUBES[0] * scale, TWO_CUBES[1])
    assert carom.signed_distance(mesh, np.multiply([3.5, 2, 2], scale)) / scale == pytest.approx(-2)


@pytest.mark.parametrize("seed", range(6))
def test_convex_shells_against_the_nearest_point_outside_all(seed):
    """That point is the foot on one plane, on a line of two, or a corner of three."""
    from itertools import combinations

    from scipy.spatial import ConvexHull

    random = np.random.default_rng(seed)
    hulls = [ConvexHull(random.normal(size=(8, 3))) for _ in range(3)]
    planes, starts = np.vstack([x.equations for x in hulls]), [len(x.equations) for x in hulls]

    def depth_in_any(points):
        heights = np.split(points @ planes[:, :3].T + planes[:, 3], np.cumsum(starts)[:-1], axis=-1)
        return np.max([-x.max(axis=-1) for x in heights], axis=0)

    points = random.normal(size=(200, 3)) / 2
    points, expected = points[depth_in_any(points) > 0][:25], np.inf
    for count in (1, 2, 3):
        chosen = planes[list(combinations(range(len(planes)), count))]
        heights = np.einsum("ckx,px->pck", chosen[..., :3], points) + chosen[..., 3]
        steps = np.einsum("cxk,pck->pcx", np.linalg.pinv(chosen[..., :3]), -heights)
        outside = depth_in_any(points[:, None] + steps) < 1e-12
        lengths = np.where(outside, np.linalg.norm(steps, axis=2), np.inf)
        expected = np.minimum(expected, lengths.min(axis=1))
    shells = []
    for hull in hulls:
        a, b, c = hull.points[hull.simplices.T]
        inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
        shells.append(flipped((hull.points, hull.simplices), inward))
    found = carom.signed_distance(carom.Mesh(*joined(*shells)), points)
    np.testing.assert_allclose(found, -expected, rtol=0, atol=1e-9)


def test_a_face_with_more_fragments_than_there_is_room_for(monkeypatch):
    monkeypatch.setattr(fragments, "_FIRST_ROOM", 4)
    mesh = carom.Mesh(*joined(box_arrays((-9, -9, -9), (9, 9, 0)), tube(0, 1, -1, 5, 300)))
    found = carom.signed_distance(mesh, [[0, 0, 0], [0, 0, -1], [3, 0, -0.5]])
    apothem = np.cos(np.pi / 300)
    assert found == pytest.approx([-apothem, -np.hypot(apothem, 1), -0.5], abs=1e-9)


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_a_field_passes_through_a_shared_face(seed):
    matrix = pose() if seed is None else some_pose(seed, 0)
    left = box_arrays((-2, -2, -2), (0, 2, 2))
    vertices, faces = joined(left, (left[0] * [-1, -1, 1], left[1]))
    field = carom.DistanceField(carom.Mesh(posed(vertices, matrix), faces), resolution=33)
    points = np.random.default_rng(0).uniform(-1.9, 1.9, (20_000, 3))
    errors = field(posed(points, matrix)) - (np.abs(points).max(axis=1) - 2)
    assert np.abs(errors).max() <= field.error < 0.3
    slope = field.gradient(posed([[0.1, 1.2, 0]], matrix))[0]
    assert slope == pytest.approx(matrix[:3, 1], abs=1e-4)


def test_an_old_field_that_was_sampled_to_buried_faces_is_sampled_again():
    field = carom.DistanceField(carom.Mesh(*TWO_CUBES), resolution=16)
    state, loaded = field.__getstate__() | {"version": 1}, object.__new__(carom.DistanceField)
    loaded.__setstate__(state | {"samples": np.zeros_like(state["samples"])})
    assert loaded([3, 2, 2]) == field([3, 2, 2])


@pytest.mark.large
def test_a_long_row_of_shells_takes_linear_work(monkeypatch):
    from carom.shapes.union import shell_set

    tested, add = [], shell_set._add_crossings
    monkeypatch.setattr(shell_set, "_add_crossings", lambda *x: tested.append(len(x[3])) or add(*x))
    count, (vertices, faces) = 2000, sphere(0)
    bar = box_arrays((-9, -9, -9), (5 * count, 9, 9))
    beads = [
        (vertices * r + [5 * k, 0, 0], faces[:, ::s])
        for k in range(count)
        for r, s in ((2, -1), (1, 1))
    ]
    found = carom.signed_distance(
        carom.Mesh(*joined(bar, *beads)), [[0, 0, 0], [1.3, 0, 0], [2.5, 0, 0]]
    )
    assert np.sign(found).tolist() == [-1, 1, -1]
    assert sum(tested) < 200 * count


@pytest.mark.parametrize("seed", range(10))
def test_the_outline_of_voxels_keeps_cavities_that_touch_at_edges_and_corners(seed):
    random = np.random.default_rng(seed)
    filled = (random.random(len(CELLS)) < 0.7) & ((CELLS >= 0) & (CELLS < 6)).all(axis=1)
    solid, (corners, faces) = set(map(tuple, CELLS[filled])), box_arrays((0, 0, 0), (1, 1, 1))
    sides = [(corners[face], np.rint(2.4 * corners[face].mean(axis=0) - 1.2)) for face in faces]
    triangles = [
        side + cell
        for cell in CELLS[filled]
        for side, step in sides
        if tuple(cell + step) not in solid
    ]
    points = random.uniform(0, 6, (500, 3))
    expected = distances_to(CELLS[filled], points) - distances_to(CELLS[~filled], points)
    for listed in (triangles, random.permutation(triangles)):
        found = carom.signed_distance(carom.Mesh(*soup(listed)), points)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
