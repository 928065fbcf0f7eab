import gc
import pickle
import threading
import weakref
from dataclasses import dataclass

import numpy as np
import pytest

import carom
from carom.methods import Method
from carom.methods.catalog import methods_serving
from carom.methods.method import EVERY_JOB, FACES_BETWEEN
from carom.results.stats import Stats
from carom.search.pair_search import meshes_of
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B
from carom.shapes.kept import kept, kept_bytes
from tests.samples import box, l_prism, run_python


@dataclass(frozen=True)
class Passes(Method):
    """Proposes every pair as whole arrays."""

    size: int = 1

    _serves = frozenset({FACES_BETWEEN})

    def __post_init__(self):
        self._check_choice("size", (1, 2))

    def _search_between(self, search, workers):
        (meshes_a, of_a), (meshes_b, of_b) = meshes_of(search.a), meshes_of(search.b)
        for body_pair in search.open_body_pairs():
            a = meshes_a[of_a[search.body_pairs[body_pair, INSTANCE_A] % len(of_a)]]
            b = meshes_b[of_b[search.body_pairs[body_pair, INSTANCE_B] % len(of_b)]]
            i, j = np.indices((len(a.faces), len(b.faces))).reshape(2, -1)
            search.propose(np.column_stack([np.full_like(i, body_pair), i, j]).astype(np.int32))
            search.count(Stats(0, 0, 1, (("body_pairs", 1), ("pairs", len(i)))))


def test_a_method_of_whole_arrays_serves_batches_and_scenes():
    part, cube = carom.Mesh(*l_prism()), box()
    moved = cube.at(position=[[0, 0, 0], [3, 3, 1], [4, 1, 2]])
    found, expected = (carom.intersections(part, moved, method=x) for x in (Passes(), "brute"))
    assert np.array_equal(found.pairs, expected.pairs)
    assert np.array_equal(found.batch, expected.batch)
    assert found.stats == Stats(0, 720, 3, (("body_pairs", 3), ("pairs", 720)))
    assert pickle.loads(pickle.dumps(found)).stats == found.stats
    assert carom.collides(part, moved, method=Passes()).tolist() == [True, False, True]
    with pytest.raises(carom.TooManyPairs):
        carom.intersections(part, moved, method=Passes(), max_pairs=len(found) - 1)

    scene = carom.Scene()
    for shape in (cube, carom.Sphere(0.1), cube.at(position=[4, 1, 2]), carom.Mesh([], []), part):
        scene.add(shape)
    assert scene.collisions(method=Passes()).tolist() == [[0, 1], [0, 4], [1, 4], [2, 4]]


def test_a_method_asked_for_another_job_names_those_that_can():
    with pytest.raises(carom.InputError, match=r"auto, brute, .*tree.* self-inter.* not Passes"):
        carom.self_intersections(box(), method=Passes())
    with pytest.raises(carom.InputError, match=r"auto, sweep, grid, tree, brute here, not Passes"):
        carom.box_pairs(np.zeros((2, 6)), method=Passes())


@pytest.mark.parametrize("size", [3, "1", None, [1], np.ones(2)])
def test_parameters_are_checked(size):
    with pytest.raises(carom.InputError, match="size must be one of 1, 2, not"):
        Passes(size)
    assert repr(Passes(np.int8(2))) == "Passes(size=2)"


def test_every_method_is_public_documented_and_pickles():
    for method in {method for job in EVERY_JOB for method in methods_serving(job)}:
        assert getattr(carom.methods, type(method).__name__)() == method
        assert pickle.loads(pickle.dumps(method)) == method
        assert not method.__doc__.startswith(f"{type(method).__name__}(")


def test_what_is_kept_follows_updates_and_is_freed_with_the_mesh():
    mesh, method = box(), Passes()

    def structures():
        snapshot = mesh._snapshot
        return (
            kept(snapshot.connectivity, method, "order", lambda: np.zeros(100)),
            kept(snapshot, method, "boxes", lambda: {"all": [np.zeros(10)[:5], snapshot.faces]}),
        )

    size = len(pickle.dumps(mesh))
    order, boxes = structures()
    assert structures()[1] is boxes
    assert [kept_bytes(mesh._snapshot, x) for x in (Passes(), Passes(2))] == [880, 0]
    assert len(pickle.dumps(mesh)) == size
    mesh.update(mesh.vertices + 1)
    assert structures()[0] is order
    assert structures()[1] is not boxes
    mesh.update(mesh.vertices, mesh.faces[:3])
    assert structures()[0] is not order
    last = weakref.ref(structures()[0])
    gc.disable()
    try:
        mesh = None
        assert last() is None
    finally:
        gc.enable()


def test_threads_that_build_together_get_one_structure():
    snapshot, together, got = box()._snapshot, threading.Barrier(2), []
    threads = [
        threading.Thread(
            target=lambda: got.append(kept(snapshot, Passes(), "x", lambda: [together.wait()]))
        )
        for _ in range(2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert got[0] is got[1]


def test_a_default_query_imports_no_other_method():
    script = """
import sys, carom
mesh = carom.Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])
carom.collides(mesh, mesh)
from carom.methods.method import Method
print(sorted(method.name for method in Method.__subclasses__()))
"""
    assert run_python("-c", script).stdout == "['brute', 'tree']\n"


def test_the_last_hit_of_a_batch_is_only_a_hint():
    cube, speck = box(solid=False), carom.Mesh(np.eye(3) / 9, [[0, 1, 2]])
    path = np.linspace([0, 0, -1], [0, 0, 1], 200)
    scene = carom.Scene()
    for shape in (cube, cube.at(position=[0.5, 0, 0]), speck.at(position=[0.2, 0, 0]), speck):
        scene.add(shape)
    assert scene.collisions().tolist() == [[0, 1], [1, 3]]
    hits = carom.collides(cube, speck.at(position=path))
    assert np.array_equal(hits, carom.collides(cube, speck.at(position=path), method="brute"))
    assert np.count_nonzero(np.diff(hits)) == 4
