from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks.workloads import matrices, rotations
from carom.cli.models import sphere, torus
from tests.samples import box, box_arrays, joined, l_prism, pose, soup, surface

METHODS = ["auto", "tree", "brute", carom.methods.Tree(), carom.methods.Brute()]


def probe(point, size=0.125):
    return surface([np.add(point, size * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 1]]))])


@pytest.mark.parametrize("method", METHODS)
def test_a_part_inside_a_solid_collides_and_one_in_its_notch_does_not(method):
    prism, inner = carom.Mesh(*l_prism()), box((0.25, 0.75, 0.75), (0.75, 1.25, 1.25))
    assert carom.collides(prism, inner, method=method)
    assert carom.collides(inner, prism, method=method)
    assert not carom.intersections(prism, inner, method=method)
    assert not carom.collides(prism, box((2.5, 2.75, 0.5), (3.5, 3.5, 1.5)), method=method)
    assert not carom.collides(carom.Mesh(*l_prism(), solid=False), inner, method=method)


@pytest.mark.parametrize("lower", [(0, 0, 2), (-1, 0, 2), (2, 2, 2), (2, 0, 2)])
def test_touching_counts_and_one_ulp_apart_does_not(lower):
    first = box((0, 0, 0), (2, 2, 2))
    assert carom.collides(first, box(lower, (3, 3, 4)))
    assert not carom.collides(first, box((*lower[:2], np.nextafter(2, 3)), (3, 3, 4)))


def test_needles_on_parallel_lines_are_apart():
    needle = np.array([[0, 0, 0], [1, 1, 0], [2, 2, 0]])
    assert not carom.collides(surface(needle), surface(needle + [1, 0, 0]))
    assert carom.collides(surface(needle), surface(needle + [2, 2, 0]))


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**-30, 2.0**-1060])
def test_tiny_parallel_triangles_are_apart(scale):
    assert not carom.collides(surface(np.eye(3) * scale), surface(np.eye(3) * scale / 2))
    assert carom.collides(surface(np.eye(3) * scale), surface(np.eye(3) * scale))


def test_scale_in_a_pose_is_honoured():
    target = box((3.75, -0.25, -0.125), (4.25, 0.25, 0.125))
    stretched = [pose(np.diag([x, 1, 1])) for x in (8, -8, 7.5, 7.49)]
    assert carom.collides(box().at(stretched), target).tolist() == [True, True, True, False]


def test_an_empty_mesh_meets_nothing():
    empty = carom.Mesh([], [])
    assert [carom.collides(*pair) for pair in ((empty, box()), (box(), empty), (empty, empty))] == [
        False
    ] * 3
    assert carom.intersections(empty, box()).pairs.shape == (0, 2)
    assert carom.intersections(empty, box()).segments.shape == (0, 2, 3)


def test_any_piece_may_be_the_one_inside():
    far, near = box_arrays((9, 9, 9), (10, 10, 10)), box_arrays((-0.1,) * 3, (0.1,) * 3)
    assert carom.collides(box(), carom.Mesh(*joined(far, near)))
    unused_vertex_inside = np.vstack([[0, 0, 0], far[0]]), far[1] + 1
    assert not carom.collides(box(), carom.Mesh(*unused_vertex_inside))


def windings(vertices, faces):
    yield "outward", (vertices, faces)
    yield "inward", (vertices, faces[:, ::-1])
    yield "mixed", (vertices, np.where(np.arange(len(faces))[:, None] % 3, faces, faces[:, ::-1]))
    yield "soup", soup(vertices[faces])


@pytest.mark.parametrize("arrays", [pytest.param(x, id=name) for name, x in windings(*l_prism())])
@pytest.mark.parametrize("axes", [[0, 1, 2], [1, 0, 2], [2, 0, 1]])
def test_inside_is_exact_for_points_level_with_edges_and_vertices(arrays, axes):
    points = np.mgrid[-2:11, -2:11, -2:7].reshape(3, -1).T / 2
    x, y, z = points.T
    in_slab = (x >= 0) & (y >= 0) & (z >= 0) & (z <= 2)
    expected = in_slab & (((x <= 4) & (y <= 2)) | ((x <= 2) & (y <= 4)))
    prism = carom.Mesh(*arrays).at(pose(np.eye(3)[axes]))
    found = carom.collides(prism, surface(np.zeros((3, 3))).at(position=points[:, axes]))
    assert np.array_equal(found, expected)


def test_a_cavity_is_outside_and_an_overlap_of_two_shells_is_inside():
    outer, (inner, faces) = box_arrays((-3,) * 3, (3,) * 3), box_arrays((-1,) * 3, (1,) * 3)
    hollow = carom.Mesh(*joined(outer, (inner, faces[:, ::-1])))
    assert not carom.collides(hollow, probe((0, 0, 0)))
    assert carom.collides(hollow, probe((2, 0, 0)))
    assert carom.collides(carom.Mesh(*joined(outer, (inner, faces))), probe((0, 0, 0)))


def test_an_open_mesh_holds_things_only_when_marked_solid():
    vertices, faces = sphere()
    assert not carom.collides(carom.Mesh(vertices, faces[9:]), probe((0, 0, 0)))
    for holed in (faces[9:], faces[9:, ::-1]):
        filled = carom.Mesh(vertices, holed, solid=True)
        assert carom.collides(filled, probe((0, 0, 0)))
        assert not carom.collides(filled, probe((0.8, 0.8, 0.8)))


def test_containment_under_any_rotation_and_far_from_the_origin():
    ring, rng = carom.Mesh(*torus(24)), np.random.default_rng(0)
    poses = matrices((rotations(rng, 300), rng.normal(size=(300, 3)) * 1e9))
    assert carom.collides(ring.at(poses), probe((1, 0, 0)).at(poses)).all()
    assert not carom.collides(ring.at(poses), probe((0, 0, 0)).at(poses)).any()


def test_a_long_batch_is_the_same_on_any_number_of_threads_and_from_many():
    ring, rng = carom.Mesh(*torus(16)), np.random.default_rng(1)
    placed = ring.at(position=rng.normal(size=(6000, 3)), rotation=rotations(rng, 6000))
    expected = np.bincount(carom.intersections(ring, placed).batch, minlength=6000) > 0
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda n: carom.collides(ring, placed, workers=n), [1, 2, 5, None]):
            assert np.array_equal(found, expected)


def test_two_batches_are_paired_row_by_row():
    left, right = (box().at(position=[[x, 0, 0] for x in xs]) for xs in ((0, 5, 9), (5, 5.5, 0)))
    assert carom.collides(left, right).tolist() == [False, True, False]
    with pytest.raises(carom.InputError, match="a has 3 poses and b has 1"):
        carom.collides(left, box().at(position=[[0, 0, 0]]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b": np.eye(3)}, "b must be a carom shape.*not ndarray"),
        ({"method": "grid"}, "method must be one of auto, brute, .*tree.* for two meshes"),
        ({"method": carom.methods.Tree}, "method must be one of"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"workers": 1.5}, "workers must be an integer"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(carom.InputError, match=message):
        carom.collides(**{"a": box(), "b": box()} | options)


@pytest.mark.parametrize("scale", [1, 1e-100, 1e20])
def test_one_of_many_shells_is_found_inside_another_solid(scale):
    cells = np.stack(np.unravel_index(np.arange(512), (8, 8, 8)), axis=1)
    crowd = carom.Mesh(*joined(*(box_arrays(cell - 0.1, cell + 0.1) for cell in cells)))
    frame = pose(scale * Rotation.from_rotvec([0.3, 0.5, -0.2]).as_matrix())
    places = np.vstack([cells, cells + 0.5])
    probes = box((-0.3,) * 3, (0.3,) * 3).at([frame @ pose(None, place) for place in places])
    assert carom.collides(crowd.at(frame), probes).tolist() == [True] * 512 + [False] * 512
