import gc
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests import reference
from tests.samples import box, lattice, pose, posed, surface


def rows(found):
    return np.column_stack([found.batch, found.pairs]).tolist()


@pytest.fixture(scope="module")
def rings():
    rng = np.random.default_rng(0)
    poses = workloads.matrices((workloads.rotations(rng, 12), rng.normal(size=(12, 3)) / 2))
    return torus(20), torus(16), poses


@settings(max_examples=40)
@given(lattice((12, 3, 3)), lattice((10, 3, 3)))
def test_lattice_soups_match_fractions(first, second):
    expected = reference.face_pairs(first, second)
    for method in ("tree", "brute"):
        assert (
            carom.intersections(surface(first), surface(second), method=method).pairs.tolist()
            == expected
        )


def test_exactness_refers_to_the_posed_coordinates():
    rng = np.random.default_rng(0)
    for _ in range(6):
        first, second = rng.integers(0, 3, (2, 14, 3, 3))
        matrix = pose(workloads.rotations(rng, 1)[0], rng.normal(size=3))
        world = [posed(each.reshape(-1, 3), matrix).reshape(-1, 3, 3) for each in (first, second)]
        found = carom.intersections(surface(first).at(matrix), surface(second).at(matrix))
        assert found.pairs.tolist() == reference.face_pairs(*world)


LINEAR_MAPS = {
    "rigid": np.eye(3),
    "mirror": np.diag([1, -1, 1]),
    "stretch": np.diag([1e6, 1, 1e-6]),
    "shear": [[1, 50, 0], [0, 1, -30], [0, 0, 1]],
    "nearly flat": [[1, 1, 0], [1, 1 + 1e-12, 0], [0, 0, 1]],
    "tiny": np.eye(3) * 1e-300,
    "huge": np.eye(3) * 1e28,
}


@pytest.mark.parametrize("linear", LINEAR_MAPS)
@pytest.mark.parametrize("distance", [0, 1e9, 1e15])
def test_the_tree_equals_brute_force_in_any_frame(rings, linear, distance):
    first, second, poses = rings
    frame = pose(LINEAR_MAPS[linear], np.array([1, -1, 0.5]) * distance)
    if linear == "tiny":  # the meshes would collapse to a point
        frame[:3, 3] *= 1e-300
    a, b = carom.Mesh(*first).at(frame), carom.Mesh(*second).at(frame @ poses[:2])
    found = carom.intersections(a, b)
    assert len(found) > 20
    assert rows(found) == rows(carom.intersections(a, b, method="brute"))


def test_meshes_stored_far_from_the_origin(rings):
    (vertices, faces), second, poses = rings
    a, b = carom.Mesh(vertices + 1e9, faces), carom.Mesh(*second).at(pose(shift=[1e9] * 3) @ poses)
    found = carom.intersections(a, b)
    assert rows(found) == rows(carom.intersections(a, b, method="brute"))
    assert len(found) < found.stats.primitive_tests < 10 * len(found)


@pytest.mark.parametrize("ratio", [1e-6, 1e-13, 1e-50])
def test_a_speck_on_a_large_face(ratio):
    ground, (vertices, faces) = box((-1, -1, -1), (1, 1, 0)), sphere()
    speck = carom.Mesh(vertices * ratio, faces).at(
        rotation=workloads.rotations(np.random.default_rng(0), 3)
    )
    for a, b in ((ground, speck), (speck, ground)):
        assert (
            rows(carom.intersections(a, b)) == rows(carom.intersections(a, b, method="brute")) != []
        )


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40, 2.0**-500])
def test_scaling_by_a_power_of_two_changes_nothing(rings, scale):
    (va, fa), (vb, fb), poses = rings
    moved = poses.copy()
    moved[:, :3, 3] *= scale
    plain = carom.intersections(carom.Mesh(va, fa), carom.Mesh(vb, fb).at(poses))
    scaled = carom.intersections(carom.Mesh(va * scale, fa), carom.Mesh(vb * scale, fb).at(moved))
    assert rows(scaled) == rows(plain)
    assert scaled.stats == plain.stats
    assert np.allclose(scaled.segments / scale, plain.segments, rtol=0, atol=1e-14)


def test_swapping_the_operands_swaps_the_columns(rings):
    a, b = carom.Mesh(*rings[0]), carom.Mesh(*rings[1]).at(rings[2])
    forward, backward = carom.intersections(a, b), carom.intersections(b, a)
    assert rows(forward) == sorted([k, j, i] for k, i, j in rows(backward))
    order = np.lexsort((*backward.pairs.T, backward.batch))
    assert np.array_equal(forward.segments, backward.segments[order])


@pytest.mark.parametrize("method", ["tree", "brute"])
def test_threads_change_neither_the_pairs_nor_the_stats(method):
    ring = carom.Mesh(*torus(32 if method == "brute" else 64))
    for other in (ring, ring.at(position=[[0, 0, 0], [0.1, 0, 0], [0, 0, 0]])):
        found = [carom.intersections(ring, other, method=method, workers=n) for n in (1, 2, 7)]
        assert len(found[0]) >= 13 * len(ring.faces)
        assert all(rows(each) == rows(found[0]) and each.stats == found[0].stats for each in found)


def test_bunny_and_armadillo_match_libigl(public_mesh):
    cgal = pytest.importorskip("igl.copyleft.cgal")
    first, second = (
        workloads.unit_diagonal(public_mesh(x)) for x in ("stanford-bunny", "armadillo")
    )
    poses = workloads.matrices(workloads.near_contact_poses(first[0], second[0]))
    a, b = carom.Mesh(*first), carom.Mesh(*second).at(poses)
    found, hits = carom.intersections(a, b), carom.collides(a, b)
    assert (len(found), hits.sum()) == (221_182, 474)
    for k in range(12):
        theirs = cgal.intersect_other(
            *first, posed(second[0], poses[k]), second[1], detect_only=True
        )[0]
        assert found.pairs[found.batch == k].tolist() == sorted(theirs.reshape(-1, 2).tolist())


def test_close_parallel_surfaces_are_culled_by_the_slabs():
    outer, inner = (carom.Mesh(*each, solid=False) for each in workloads.shells())
    found = carom.intersections(
        outer, inner.at(rotation=workloads.rotations(np.random.default_rng(0), 1))
    )
    assert not found
    assert found.stats.primitive_tests < len(outer.faces) / 10


@pytest.mark.parametrize("scale", [1, 0.1, 2.0**-700])
def test_a_segment_is_the_longest_chord_of_what_two_faces_share(scale):
    rng = np.random.default_rng(2)
    first, second = rng.integers(0, 3, (2, 22, 3, 3)) * scale
    first[:8, :, 2] = second[:8, :, 2] = first[0, 0, 2]
    found = carom.intersections(surface(first), surface(second))
    assert len(found) > 100
    for (i, j), ends in zip(found.pairs, found.segments / scale, strict=True):
        corners = np.array(list(reference.intersection(first[i], second[j])), float) / scale
        longest = max(np.linalg.norm(a - b) for a, b in itertools.product(corners, corners))
        assert np.linalg.norm(ends[1] - ends[0]) == pytest.approx(longest, abs=1e-12)
        assert all(np.linalg.norm(corners - end, axis=1).min() < 1e-12 for end in ends)


def test_a_result_outlives_its_shapes_and_pickles():
    found = carom.intersections(box(), box().at(position=[0.5, 0.25, 0.125]))
    gc.collect()
    copied = pickle.loads(pickle.dumps(found))
    assert np.abs(found.segments).max(axis=2) == pytest.approx(0.5)
    assert (rows(copied), copied.stats) == (rows(found), found.stats)
    assert np.array_equal(copied.segments, found.segments)


def test_max_pairs():
    count = len(carom.intersections(box(), box()))
    assert len(carom.intersections(box(), box(), max_pairs=count)) == count
    with pytest.raises(carom.TooManyPairs, match=f"more than {count - 1} pairs"):
        carom.intersections(box(), box(), max_pairs=count - 1)
