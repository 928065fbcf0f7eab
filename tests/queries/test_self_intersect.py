import numpy as np
import pytest
from hypothesis import given, settings

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests import reference
from tests.samples import box_arrays, joined, lattice, pose, posed, soup

TILT = workloads.rotations(np.random.default_rng(0), 1)[0]


def pairs(vertices, faces, **options):
    return carom.self_intersections(carom.Mesh(vertices, faces), **options).pairs.tolist()


@settings(max_examples=40)
@given(lattice((8, 3), 2), lattice((14, 3), 7))
def test_lattice_soups_match_fractions(vertices, faces):
    expected = reference.self_pairs(vertices[faces])
    assert pairs(vertices, faces) == pairs(vertices, faces, method="brute") == expected
    assert pairs(*soup(vertices[faces])) == expected


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("scale", [1, 0.1, 2.0**-1070])
def test_closed_meshes_snapped_to_a_lattice_match_fractions(seed, scale):
    vertices, faces = sphere(0)
    noise = np.random.default_rng(seed).normal(size=vertices.shape) * seed / 4
    snapped = (2 * vertices + noise).round() * [1, 1, seed % 4 > 0] * scale
    assert pairs(snapped, faces) == reference.self_pairs(snapped[faces])


@pytest.mark.parametrize("roughness", [0.02, 0.1, 0.5])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_tree_equals_brute_force_on_rough_meshes(roughness, offset):
    vertices, faces = torus(24)
    rough = vertices + np.random.default_rng(0).normal(size=vertices.shape) * roughness + offset
    for each in (rough, (rough * 8).round()):
        expected = pairs(each, faces, method="brute")
        assert pairs(each, faces) == pairs(each, faces, workers=3) == expected
        assert (
            pairs(each, np.where(np.arange(len(faces))[:, None] % 5, faces, faces[:, ::-1]))
            == expected
        )
    assert expected


def test_neighbours_count_only_when_they_cross_or_fold():
    hinge = [[0, 0, 0], [0, 2, 0], [2, 0, 0]]
    for tip, folded in (([1, 1, 0], True), ([1, 1, 5e-324], False), ([-1, 1, 0], False)):
        assert bool(pairs([*hinge, tip], [[0, 2, 1], [0, 1, 3]])) == folded
    for far_edge, crossing in (([[1, 1, -1], [1, 1, 1]], True), ([[-1, 1, -1], [-1, 1, 1]], False)):
        assert bool(pairs([*hinge, *far_edge], [[0, 2, 1], [0, 3, 4]])) == crossing


@pytest.mark.parametrize("count", [10, 202])
def test_a_fan_that_goes_round_twice_crosses_itself(count):
    vertices, faces = workloads.cone(count + 1, 0.5)
    vertices[: count + 1] = vertices[2 * np.arange(count + 1) % (count + 1)]
    vertices[: count + 1, 2] = 0.1 * np.sin(2 * np.pi * np.arange(count + 1) / (count + 1))
    assert pairs(vertices, faces) == pairs(vertices, faces, method="brute") != []


def test_seams_non_manifold_edges_and_rounded_planes_give_no_pairs():
    tetrahedron = np.array([[0, 0, 0], [2, 0, 0], [0, 3, 0], [0, 0, 5]])
    assert pairs(*soup(tetrahedron[[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]])) == []
    assert pairs(*joined(box_arrays((0, 0, 0), (1, 1, 1)), box_arrays((1, 1, 0), (2, 2, 1)))) == []
    flat, faces = workloads.sheet(5)
    assert pairs(flat @ [[0.3, 0.1, 0.1], [0.1, 0.7, 0.5], [0, 0, 0]] + 0.3, faces) == []


@pytest.mark.parametrize("turn", [np.eye(3), TILT])
def test_the_neighbours_in_a_flat_face_are_not_tested_pair_by_pair(turn):
    vertices, faces = workloads.sheet(100)
    found = carom.self_intersections(carom.Mesh(vertices @ turn, faces))
    assert not found
    assert found.stats.primitive_tests < 3 * len(faces)  # it has six pairs of neighbours a face


@pytest.mark.parametrize("height", [0, 1])
@pytest.mark.parametrize("missing", [0, 3])
def test_a_large_fan_takes_linear_work_and_one_fault_in_it_is_found(height, missing):
    vertices, faces = workloads.cone(50_000, height)
    mesh = carom.Mesh(vertices @ TILT, faces[missing:])
    found = carom.self_intersections(mesh)
    assert not found
    assert found.stats.primitive_tests + found.stats.volume_tests < 40 * len(faces)
    vertices[100] = (vertices[101] + vertices[102]) / 2
    flat = carom.self_intersections(carom.Mesh(vertices * [1, 1, 0], faces[missing:]))
    assert (flat.pairs + missing).tolist() == [[99, 100], [99, 101], [100, 101]]


def test_zero_area_and_duplicate_faces_are_listed_and_not_paired():
    vertices = [[0, 0, 0], [4, 0, 0], [0, 4, 0], [1, 1, -1], [1, 1, 0], [1, 1, 1], [4, -0.0, 0]]
    mesh = carom.Mesh(vertices, [[0, 1, 2], [3, 4, 5], [2, 6, 0], [3, 3, 5], [1, 2, 0]])
    assert not carom.self_intersections(mesh)
    assert mesh.degenerate_faces.tolist() == [1, 3]
    assert mesh.duplicate_faces.tolist() == [[0, 2], [0, 4]]
    assert carom.Mesh([], []).duplicate_faces.shape == (0, 2)


KNOWN = {
    "cow": 81,
    "teapot": 161,
    "beast": 994,
    "camel_b": 23,
    "truck": 424,
    "cloth_ball92": 63_602,
}
KNOWN |= dict.fromkeys(["spot", "fandisk", "stanford-bunny", "armadillo"], 0)


@pytest.mark.parametrize("name", [*KNOWN, "cloth_ball93", "thick-cloth-t0", "thick-cloth-t1"])
def test_public_meshes_match_libigl(public_mesh, name):
    cgal = pytest.importorskip("igl.copyleft.cgal")
    vertices, faces = public_mesh(name)
    theirs = cgal.remesh_self_intersections(vertices, faces, detect_only=True)[2]
    expected = np.unique(np.sort(theirs.reshape(-1, 2)), axis=0).tolist()
    assert pairs(vertices, faces) == pairs(*soup(vertices[faces])) == expected
    assert len(expected) == KNOWN.get(name, len(expected))


@pytest.fixture(scope="module")
def animation():
    vertices, faces = torus(52)
    noise = np.random.default_rng(0).normal(size=(19, *vertices.shape))
    return carom.Mesh(vertices, faces), vertices + noise * (np.arange(19) % 3 * 0.012)[
        :, None, None
    ]


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_frames_equal_a_new_mesh_for_each(animation, workers):
    mesh, frames = animation
    before = mesh.vertices.copy()
    found = carom.self_intersections(mesh, frames.astype(np.float32), workers=workers)
    alone = [carom.self_intersections(carom.Mesh(x.astype(np.float32), mesh.faces)) for x in frames]
    assert np.array_equal(np.bincount(found.batch, minlength=19), [len(each) for each in alone])
    assert np.array_equal(found.pairs, np.concatenate([each.pairs for each in alone]))
    assert np.array_equal(found.segments, np.concatenate([each.segments for each in alone]))
    assert len(found) > 0 < found.stats.volume_updates
    assert np.array_equal(mesh.vertices, before)


@pytest.mark.parametrize("method", ["tree", "brute"])
def test_first_gives_one_true_pair_for_each_frame_that_has_any(animation, method):
    every = carom.self_intersections(*animation)
    one = carom.self_intersections(*animation, first=True, method=method, max_pairs=19)
    assert one.batch.tolist() == np.unique(every.batch).tolist()
    assert {*zip(one.batch, *one.pairs.T, strict=True)} < {
        *zip(every.batch, *every.pairs.T, strict=True)
    }


@pytest.mark.parametrize("method", ["tree", "brute"])
def test_groups_skip_pairs_whose_six_vertices_have_one_label(animation, method):
    mesh = carom.Mesh(animation[1][2], animation[0].faces)
    every = carom.self_intersections(mesh).pairs
    labels = np.array([-1, 0, 2**40, -(2**40)])[np.arange(len(mesh.vertices)) // 700]
    corners = labels[mesh.faces[every].reshape(-1, 6)]
    skipped = (corners == corners[:, :1]).all(axis=1) & (corners[:, 0] >= 0)
    assert 0 < skipped.sum() < len(every)
    assert np.array_equal(
        carom.self_intersections(mesh, groups=labels, method=method).pairs, every[~skipped]
    )


def test_a_segment_lies_where_the_faces_cross():
    mesh = carom.Mesh(
        *soup([[[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[1, 1, -1], [1, 1, 1], [2, 1, 1]]])
    )
    assert carom.self_intersections(mesh).segments.tolist() == [[[1, 1, 0], [1.5, 1, 0]]]
    assert carom.collides(mesh) is True


def test_a_placed_mesh_is_judged_by_its_posed_vertices():
    vertices, faces = (
        np.array([[0, 0, 0], [0, 2, 0], [2, 0, 0], [1, 1, 1e-9]]),
        [[0, 2, 1], [0, 1, 3]],
    )
    poses = [np.eye(4), pose(shift=(0, 0, 1e9))]
    assert [bool(pairs(posed(vertices, each), faces)) for each in poses] == [False, True]
    assert carom.collides(carom.Mesh(vertices, faces).at(poses)).tolist() == [False, True]


def test_empty_input():
    assert not carom.self_intersections(carom.Mesh([], []))
    found = carom.self_intersections(carom.Mesh(*sphere(0)), [])
    assert (found.pairs.shape, found.batch.shape, found.segments.shape) == ((0, 2), (0,), (0, 2, 3))


def test_bad_input_is_named(animation):
    mesh, frames = animation
    with pytest.raises(carom.InputError, match=r"frames must have shape \(n, 2704, 3\)"):
        carom.self_intersections(mesh, frames[0])
    with pytest.raises(carom.InputError, match=r"frames\[1\]: vertex 0"):
        carom.self_intersections(mesh, [frames[0], frames[0] * np.nan])
    with pytest.raises(carom.InputError, match="groups has 2 labels for 2704 vertices"):
        carom.self_intersections(mesh, groups=[0, 1])
    with pytest.raises(carom.TooManyPairs):
        carom.self_intersections(
            mesh, frames, max_pairs=len(carom.self_intersections(mesh, frames)) - 1
        )


def test_copies_in_a_large_fan_are_searched_as_one():
    random = np.random.default_rng(0)
    vertices = np.vstack([[0, 0, 0], random.integers(-2, 3, (12, 3)), [0, 0, 0]])
    faces = random.permuted(
        np.c_[random.choice([0, 13], 300), random.integers(1, 13, (300, 2))], axis=1
    )
    mesh = carom.Mesh(vertices, faces)
    for groups in (None, np.arange(14) // 13):
        expected = carom.self_intersections(mesh, groups=groups, method="brute").pairs
        assert len(expected) > 1000
        assert np.array_equal(carom.self_intersections(mesh, groups=groups).pairs, expected)
    pile = carom.self_intersections(carom.Mesh(np.eye(3), np.tile([0, 1, 2], (1_000_000, 1))))
    assert (len(pile), pile.stats.primitive_tests) == (0, 0)


@pytest.mark.filterwarnings("error")
def test_corners_of_a_large_fan_that_move_onto_its_hub():
    vertices, faces = workloads.cone(200, 0)
    mesh, hub = carom.Mesh(vertices, faces), np.bincount(faces.ravel()).argmax()
    vertices[5], vertices[100] = vertices[hub], (vertices[101] + vertices[102]) / 2
    found = carom.self_intersections(mesh, [vertices, np.zeros_like(vertices)])
    assert found.pairs.tolist() == [[99, 100], [99, 101], [100, 101]]
