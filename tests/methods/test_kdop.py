import gc
import itertools
import weakref

import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection

import carom
from benchmarks import workloads
from carom.bvh.anchor import Anchor
from carom.cli.compare_scenarios import flight
from carom.cli.models import sphere, torus
from carom.methods import KDop
from carom.methods.kdop import between, front, lone
from carom.methods.kdop.build import (
    AXIS_RULES,
    COUNT,
    FIRST_CHILD,
    MAX_DOP_DEPTH,
    PARENT,
    ROOT,
    START,
)
from carom.methods.kdop.dops import DIRECTIONS, NORMALS
from carom.methods.kdop.hull import climb, hull_of
from carom.methods.kdop.polytope import volume_of, write_corners
from carom.methods.kdop.trees import fitted_dop_tree, tree_of
from carom.runtime.arrays import address
from carom.runtime.compile.jit import kernel
from carom.search.driver import Tally
from tests.samples import box_arrays, soup, surface


@kernel
def corners_and_volume(directions, k, dop, out):
    return write_corners(directions, k, dop, out), volume_of(directions, k, dop)


@kernel
def climb_from(hull, direction, vertex):
    return climb(hull, direction, vertex)


def normals_of(k):
    return DIRECTIONS[k].transpose(0, 2, 1).reshape(-1, 3).astype(float)


@pytest.fixture
def flying():
    a, b = carom.Mesh(*torus(40)), carom.Mesh(*torus(30))
    poses = flight(a, b, 1000)
    return a, b, poses[carom.collides(a, b.at(poses))][100:200]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"k": 8}, "k must be one of 6, 14, 18, 26, not 8"),
        ({"axis": "x"}, "axis must be one of 'least-sum', 'least-max', 'variance', 'longest'"),
        ({"split": "center"}, "split must be one of 'mean', 'median', not 'center'"),
    ],
)
def test_parameters_are_checked(options, complaint):
    with pytest.raises(carom.InputError, match=complaint):
        KDop(**options)


def test_corners_and_volumes_are_those_of_the_half_spaces():
    rng = np.random.default_rng(0)
    for k, trial in itertools.product(NORMALS, range(30)):
        points = rng.normal(size=(trial + 1, 3)) if trial % 2 else rng.integers(0, 3, (4, 3))
        normals, out = normals_of(k), np.empty((2 * k, 3), np.float32)
        dop = ((points @ normals.T).max(axis=0) + 0.25).astype(np.float32)
        count, volume = corners_and_volume(DIRECTIONS[k], k, dop, out)
        true = HalfspaceIntersection(np.c_[normals, -dop], points.mean(axis=0)).intersections
        probes = rng.normal(size=(3, 200))
        excess = (out[:count] @ probes).max(axis=0) - (true @ probes).max(axis=0)
        assert 0 < excess.min() <= excess.max() < 2e-3
        assert volume == pytest.approx(ConvexHull(true).volume, rel=1e-3)


@pytest.mark.parametrize(
    "mesh",
    [sphere(3), torus(20), workloads.sheet(9), box_arrays((0, 0, 0), (1, 2, 3)), soup(np.ones(9))],
)
def test_a_climb_ends_at_the_top(mesh):
    vertices, faces = mesh
    hull, rng = hull_of(vertices, faces, Anchor(1.0, (0.0, 0.0, 0.0))), np.random.default_rng(0)
    vertex = 0
    for direction in np.vstack([normals_of(26), rng.normal(size=(100, 3))]):
        vertex, bound = climb_from(hull, tuple(direction), vertex)
        assert 0 <= bound - (vertices @ direction).max() < 2e-3 * np.abs(direction).sum()


def halves(method, triangles):
    layout = tree_of(method, surface(triangles)._snapshot).layout
    nodes = layout.nodes[layout.nodes[ROOT, FIRST_CHILD] :][:2]
    return [sorted(layout.order[start:][:count]) for start, count in nodes[:, [START, COUNT]]]


@pytest.mark.parametrize("split", ["mean", "median"])
@pytest.mark.parametrize("rule", AXIS_RULES)
def test_the_root_is_split_as_the_rules_say(rule, split):
    rng, chosen = np.random.default_rng(1), set()
    for _ in range(12):
        triangles = rng.exponential(size=(30, 1, 3)) + rng.normal(0, 0.3, (30, 3, 3))
        centers = triangles.mean(axis=1)
        below = (centers < (np.mean if split == "mean" else np.median)(centers, axis=0)).T
        sizes = [
            [np.ptp(triangles[x], axis=(0, 1)).prod() for x in (side, ~side)] for side in below
        ]
        axis = {
            "least-sum": np.sum(sizes, axis=1).argmin(),
            "least-max": np.max(sizes, axis=1).argmin(),
            "variance": centers.var(axis=0).argmax(),
            "longest": np.ptp(triangles, axis=(0, 1)).argmax(),
        }[rule]
        expected = [np.flatnonzero(side).tolist() for side in (below[axis], ~below[axis])]
        assert halves(KDop(6, rule, split), triangles) == expected
        chosen.add(axis)
    assert len(chosen) == 3


def test_means_that_peel_off_one_face_leave_a_tree_of_bounded_depth():
    mesh = surface(np.eye(3) * 2.0 ** -np.arange(0, 500, 2)[:, None, None])
    nodes = tree_of(KDop(), mesh._snapshot).layout.nodes
    depths = np.zeros(len(nodes), int)
    for node in range(ROOT + 1, len(nodes)):
        depths[node] = depths[nodes[node, PARENT]] + 1
    assert 40 < depths.max() < MAX_DOP_DEPTH
    assert len(carom.intersections(mesh, mesh, method="kdop")) == 250


def test_a_larger_k_needs_fewer_tests_and_updates(flying):
    a, b, poses = flying
    counts = []
    for k in (6, 14, 26):
        carom.collides(a, b, method=KDop(k))
        stats = carom.intersections(a, b.at(poses), method=KDop(k), workers=1).stats
        counts.append([stats.volume_tests, stats.primitive_tests, stats.volume_updates])
    assert (np.diff(counts, axis=0) < 0).all()


def test_the_front_saves_tests_between_poses_and_between_calls(flying):
    a, b, poses = flying

    def tests(matrices):
        return carom.intersections(a, b.at(matrices), method="kdop", workers=1).stats.volume_tests

    away = workloads.matrices((np.eye(3)[None], [[9, 0, 0]]))[0]
    from_the_roots = sum(tests([away, pose]) - 1 for pose in poses)
    assert tests(poses) < 0.8 * from_the_roots
    assert sum(map(tests, poses)) < 0.8 * from_the_roots


def test_only_the_nodes_that_are_reached_are_tumbled(flying):
    a, b, poses = flying
    first = carom.intersections(a, b.at(position=[9, 0, 0]), method="kdop").stats
    assert first.volume_updates == (2 * 3200 - 1) + (2 * 1800 - 1) + 1
    assert 1 < carom.intersections(a, b.at(poses[50]), method="kdop").stats.volume_updates < 1800


def test_a_hull_tightens_the_root_once_a_mesh_proves_rigid():
    a, b = carom.Mesh(*sphere(3)), carom.Mesh(*sphere(3))
    turns = workloads.rotations(np.random.default_rng(0), 40)
    placed = b.at(position=[2.01, 0, 0], rotation=turns[0])
    assert carom.intersections(a, placed, method="kdop").stats.volume_tests > 1
    many = b.at(position=[2.01, 0, 0], rotation=turns)
    assert carom.intersections(a, many, method="kdop").stats.volume_updates == 40


def test_a_front_too_long_to_keep_loses_no_pair(flying, monkeypatch):
    monkeypatch.setattr(front, "_MOST_ROOM", 512)
    a, b, poses = flying
    found, expected = (carom.intersections(a, b.at(poses), method=x) for x in ("kdop", "tree"))
    assert found.stats.volume_tests > 100 * 512
    assert np.array_equal(found.pairs, expected.pairs)


def test_a_lone_pose_needs_no_full_search(flying, monkeypatch):
    a, b, _ = flying
    poses = flight(a, b, 300)
    expected = carom.collides(a, b.at(poses), method="kdop", workers=1)  # also grows the front
    monkeypatch.delattr(between, "_follow")
    assert [carom.collides(a, b.at(pose), method="kdop") for pose in poses] == expected.tolist()
    assert np.array_equal(expected, carom.collides(a, b.at(poses)))


@pytest.mark.parametrize("budget", [5, 40])
def test_a_lone_pose_that_runs_out_of_budget_is_searched_in_full(flying, monkeypatch, budget):
    monkeypatch.setattr(lone, "_BUDGET", budget)
    a, b, _ = flying
    poses = flight(a, b, 300)
    found = [carom.collides(a, b.at(pose), method="kdop") for pose in poses]
    assert found == carom.collides(a, b.at(poses)).tolist()


def test_the_faces_that_met_are_tested_anew_after_an_update():
    a, b = surface(np.eye(3)), surface(np.eye(3))
    for shift in (0, 0, 1, 1, 0):
        b.update(np.eye(3) + shift)
        assert [carom.collides(a, b, method="kdop") for _ in range(2)] == [shift == 0] * 2


def test_records_point_to_directions_that_no_thread_can_replace():
    for k in NORMALS:
        record = fitted_dop_tree(KDop(k), surface(np.eye(3))._snapshot, Tally()).packed.record
        assert record["directions"].item() == address(DIRECTIONS[k])


def test_neither_mesh_keeps_the_other_alive():
    a, b = carom.Mesh(*torus(8)), carom.Mesh(*sphere(1))
    assert carom.collides(a, b, method="kdop") & carom.collides(b, a, method="kdop")
    target, query = (fitted_dop_tree(KDop(), mesh._snapshot, Tally()) for mesh in (a, b))
    dops = weakref.ref(query.fitted.dops)
    gc.disable()
    try:
        del b, query
        assert (dops(), len(target.tree.fronts)) == (None, 0)
    finally:
        gc.enable()


def test_rigid_motion_is_left_to_the_tree():
    ring = carom.Mesh(*torus(8))
    motion = ring.at(position=[9, 0, 0]).moving_to(position=[0, 0, 0])
    with pytest.raises(carom.InputError, match="method must be one of auto, tree"):
        carom.time_of_impact(ring, motion, method="kdop")
