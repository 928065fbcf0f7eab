import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.bvh.build import MAX_DEPTH
from carom.cli.models import torus
from carom.methods import Hybrid
from carom.methods.hybrid.trees import fitted_octant_tree
from carom.search.driver import Tally
from tests.samples import run_python, surface

UPDATES = "bottom-up", "hybrid", "top-down"


def tree_of(mesh, method, workers=1):
    return fitted_octant_tree(method, mesh._snapshot, Tally(), workers)


def faces_under(children, node):
    found = [[~x] if x < 0 else faces_under(children, x) for x in children[node] if x]
    return sorted(face for faces in found for face in faces)


def test_parameters_are_checked():
    with pytest.raises(carom.InputError, match="update must be one of 'hybrid', 'bottom-up'"):
        Hybrid(update="lazy")
    with pytest.raises(carom.InputError, match="split must be one of 'mean', 'center', not"):
        Hybrid(split="median")


def test_it_says_which_methods_find_impacts():
    ring = carom.Mesh(*torus(8))
    with pytest.raises(carom.InputError, match=r"kdop, .*tree.* for the contacts and impacts"):
        carom.time_of_impact(ring.moving_to(ring.vertices), method="hybrid")


@pytest.mark.parametrize("split", ["mean", "center"])
def test_the_root_is_split_into_octants(split):
    rng = np.random.default_rng(0)
    triangles = rng.exponential(size=(300, 1, 3)) + rng.normal(0, 0.3, (300, 3, 3))
    centers, middle = triangles.mean(axis=1), triangles.min((0, 1)) + np.ptp(triangles, (0, 1)) / 2
    octants = (centers >= (centers.mean(axis=0) if split == "mean" else middle)) @ [4, 2, 1]
    children = tree_of(surface(triangles), Hybrid(split=split)).boxes.children
    assert [faces_under(children, child) for child in children[1] if child] == [
        np.flatnonzero(octants == octant).tolist() for octant in np.unique(octants)
    ]


def test_splits_that_peel_off_one_face_leave_a_tree_of_bounded_depth():
    mesh = surface(np.eye(3) * 2.0 ** -np.arange(0, 500, 2)[:, None, None])
    assert 20 < len(tree_of(mesh, Hybrid(split="center")).layout.level_starts) <= MAX_DEPTH
    assert len(carom.intersections(mesh, mesh, method=Hybrid(split="center"))) == 250


def test_each_update_refits_its_share_of_the_levels_and_all_give_the_same_boxes():
    mesh, other = carom.Mesh(*torus(40)), surface(np.eye(3) * 1.2)
    for update in UPDATES:
        carom.collides(mesh, other, method=Hybrid(update))
    mesh.update(workloads.waving(mesh.vertices, 0))
    trees = [tree_of(mesh, Hybrid(update)) for update in UPDATES]
    starts = trees[0].layout.level_starts
    assert [tree.boxes.fitted.sum() for tree in trees] == [starts[-1], starts[len(starts) // 2], 0]

    first, again = (
        [carom.intersections(mesh, other, method=Hybrid(x)).stats.volume_updates for x in UPDATES]
        for _ in range(2)
    )
    assert 0 == first[0] < first[1] < first[2] < 3200
    assert again == [0, 0, 0]
    for update, tree in zip(UPDATES, trees, strict=True):
        carom.self_intersections(mesh, method=Hybrid(update))
        assert np.array_equal(tree.boxes.bounds, trees[0].boxes.bounds)


def test_threads_refit_a_large_mesh_alike():
    arrays = torus(185)
    one, many = (tree_of(carom.Mesh(*arrays), Hybrid("bottom-up"), workers) for workers in (1, 3))
    assert np.array_equal(one.boxes.bounds, many.boxes.bounds)


def test_a_forked_child_goes_on_with_what_its_parent_kept():
    script = """
import os, carom
from carom.cli.models import torus
a = carom.Mesh(*torus(30))
near, far = a.at(position=[0.3, 0, 0.1]), a.at(position=[2.5, 0, 0])
count = lambda b: {len(carom.intersections(a, b, method=x)) for x in ("tree", "hybrid", "kdop")}
count(far)
if not os.fork():
    os._exit(len(count(near)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python("-c", script).stdout == "1\n"
