"""What is particular to the methods that run as passes. `test_agreement.py` has the rest."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from carom.gpu.device import Host
from carom.methods import visibility
from carom.methods.octree import Octree
from carom.methods.passes import cells, chunks, method, patches
from carom.methods.stream import Stream
from carom.methods.visibility import Visibility
from tests.methods.test_agreement import agree, agree_between, lattice_soup, scattered
from tests.samples import posed, surface

DEFAULTS = pytest.mark.parametrize("chosen", [Octree(), Stream(), Visibility()], ids=repr)
OTHERS = [*map(Octree, (1, 2, 4, 6)), *map(Visibility, (1, 2, 7, 300))]


def survivors(a, b, chosen):
    return dict(carom.intersections(a, b, method=chosen).stats.survivors)


@pytest.mark.parametrize(
    ("kind", "name", "most"), [(Octree, "levels", 6), (Visibility, "resolution", 4096)]
)
def test_parameters_are_checked(kind, name, most):
    for value in (0, -1, most + 1, 2.5, "3", None):
        with pytest.raises(carom.InputError, match=name):
            kind(value)
    assert repr(kind(np.int16(most))) == f"{kind.__name__}({name}={most})"
    agree_between(surface(np.eye(3)), surface(np.eye(3)[::-1] * [1, 1, 2]), kind(most))


@pytest.mark.parametrize("chosen", OTHERS, ids=repr)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (2.0**-1070, 0), (1e28, 0), (1, 2.0**52)])
def test_every_parameter_is_exact(chosen, scale, offset):
    a, b = (carom.Mesh(v * scale + offset, f) for v, f in (lattice_soup(k, 80, 7) for k in (0, 1)))
    assert len(agree_between(a, b, chosen)) > 50


@DEFAULTS
def test_threads_may_run_in_any_order(chosen, monkeypatch):
    a, b = carom.Mesh(*torus(16)), carom.Mesh(*torus(12)).at(scattered(6))
    expected = carom.intersections(a, b, method=chosen).stats.survivors
    monkeypatch.setattr(method, "Host", lambda workers: Host(workers, seed=1))
    a = carom.Mesh(*torus(16))
    assert agree_between(a, b, chosen).stats.survivors == expected


@DEFAULTS
def test_small_chunks_change_nothing(chosen, monkeypatch):
    for module, name in ((chunks, "MOST_WEIGHT"), (visibility, "MOST_WEIGHT")):
        monkeypatch.setattr(module, name, 20)
    monkeypatch.setattr(chunks, "_MOST_BODY_PAIRS", 7)
    monkeypatch.setattr(chunks, "_MOST_ROWS", 50)
    monkeypatch.setattr(chunks, "_SMALLEST_WAVE", 1)
    ring, scene = carom.Mesh(*torus(10)), carom.Scene()
    assert len(agree_between(ring, ring.at(scattered(16, reach=1.6)), chosen)) > 100
    for matrix in scattered(14, reach=2):
        scene.add(ring.at(matrix))
    assert len(agree(scene.collisions, method=chosen)) > 10


@DEFAULTS
def test_collides_finds_a_single_pair_in_any_wave(chosen, monkeypatch):
    monkeypatch.setattr(chunks, "_SMALLEST_WAVE", 1)
    vertices, faces = sphere(3)
    outer = carom.Mesh(vertices, faces, solid=False)
    inner = carom.Mesh(vertices * 0.98, faces, solid=False)
    assert not carom.collides(outer, inner, method=chosen)
    for vertex in range(0, len(vertices), 40):
        inner.update(vertices * np.where(np.arange(len(vertices)) == vertex, 1, 0.98)[:, None])
        assert carom.collides(outer, inner, method=chosen)


@DEFAULTS
def test_meshes_of_many_blocks(chosen):
    a, b = carom.Mesh(*torus(100)), carom.Mesh(*torus(70)).at(scattered(2))
    found = carom.intersections(a, b, method=chosen, workers=3)
    assert len(found) > 500
    assert np.array_equal(found.pairs, carom.intersections(a, b).pairs)


@DEFAULTS
def test_patches_are_kept_until_the_faces_change(chosen, monkeypatch):
    built = []
    monkeypatch.setattr(
        method, "build_patches", lambda *given: built.append(1) or patches.build_patches(*given)
    )
    mesh, counts = carom.Mesh(*torus(12)), []
    for step in (None, None, (mesh.vertices * 1.1,), torus(10)):
        if step:
            mesh.update(*step)
        agree_between(mesh, mesh.at(position=[0.5, 0, 0.1]), chosen)
        counts.append(len(built))
    assert counts == [1, 1, 1, 2]


def test_a_stream_is_updated_only_after_a_deformation():
    mesh = carom.Mesh(*torus(24))

    def updates():
        return carom.self_intersections(mesh, method=Stream()).stats.volume_updates

    first, second = updates(), updates()
    mesh.update(workloads.waving(mesh.vertices, 0))
    assert first >= len(mesh.faces) / patches.PATCH
    assert (second, updates()) == (0, first)


def test_a_stream_of_more_tiles_than_fit_at_once():
    ring = carom.Mesh(*torus(4))
    placed = ring.at(scattered(4200, reach=3))
    assert 100 < agree(carom.collides, ring, placed, method=Stream()).sum() < 3000


def filled_cells(triangles, level):
    lower, upper, slices = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1)), 2 ** (level - 1)
    places = np.array(list(itertools.product(range(slices), repeat=3)))
    lows, highs = (lower + (upper - lower) * (places + k) / slices for k in (0, 1))
    holds = (triangles.min(axis=1) <= highs[:, None]) & (triangles.max(axis=1) >= lows[:, None])
    filled = holds.all(axis=2).any(axis=1)
    return lows[filled], highs[filled]


def test_an_octree_counts_the_cells_that_hold_faces_and_meet():
    # Each mesh is one patch, so none is dropped for lying outside the other's box.
    (vertices, faces), matrix = torus(5), scattered(1, seed=3, reach=0.5)[0]
    vertices = posed(vertices, scattered(1, seed=4, reach=0)[0])
    expected = {}
    for level in range(1, 5):
        low_a, high_a = filled_cells(vertices[faces], level)
        low_b, high_b = filled_cells(posed(vertices, matrix)[faces], level)
        meet = (low_a[:, None] <= high_b) & (low_b <= high_a[:, None])
        expected[f"level {level}"] = meet.all(axis=2).sum()
    mesh = carom.Mesh(vertices, faces)
    assert survivors(mesh, mesh.at(matrix), Octree(4)) == expected
    apart = survivors(mesh, mesh.at(position=[9, 0, 0]), Octree())
    assert apart == {"level 1": 0, "level 2": 0, "level 3": 0}


def test_an_octree_takes_fewer_levels_for_faces_that_fill_every_cell(monkeypatch):
    monkeypatch.setattr(cells, "_MOST_FRAGMENTS", 200)
    mesh = surface(np.eye(3))
    assert len(agree_between(mesh, mesh, Octree(5))) == 1
    assert list(survivors(mesh, mesh, Octree(5)).values()) == [1, 8, 64, 0, 0]


def test_a_higher_resolution_prunes_more():
    a, b = carom.Mesh(*sphere(4)), carom.Mesh(*sphere(4)).at(position=[0.9, 0.8, 0.7])
    touching = sum(len(set(faces)) for faces in carom.intersections(a, b).pairs.T)
    left = [survivors(a, b, Visibility(side))["faces"] for side in (1, 4, 16, 256)]
    assert left == sorted(set(left), reverse=True)
    assert touching <= left[-1] < 1.3 * touching


def test_visibility_prunes_bodies_then_groups_then_faces():
    ball = carom.Mesh(*sphere(4))
    apart = survivors(ball, ball.at(position=[1.5, 1.5, 1.5]), Visibility())
    assert apart == {"bodies": 0, "groups": 0, "faces": 0}
    # Only the slopes of these faces, and not their boxes, tell them apart.
    slanted = survivors(surface(np.eye(3)), surface(np.eye(3) + 0.05), Visibility())
    assert slanted == {"bodies": 2, "groups": 2, "faces": 0}


@pytest.mark.parametrize(("resolution", "reach"), [(10, 35), (12, 49), (14, 41), (22, 39)])
def test_faces_that_touch_at_the_corner_of_a_pixel_are_never_pruned(resolution, reach):
    """A tip touches an edge in the middle of the view, which faces of no size span."""
    rng, spans = np.random.default_rng(reach), np.array([[[-1] * 3] * 3, [[1] * 3] * 3])
    for _ in range(12):
        along, apex, left, right = rng.integers(-9, 10, (4, 3))
        edged = surface([[-2 * along, 3 * along, apex], *spans * reach])
        tipped = surface([[[0, 0, 0], left, right], *spans * 99])
        placed = tipped.at(rotation=Rotation.create_group("O").as_matrix().round())
        assert carom.collides(edged, placed, method=Visibility(resolution)).all()


@pytest.mark.parametrize("size", [1e6, 1e13, 1e29])
def test_a_face_far_larger_than_the_view(size):
    wall = surface(np.array([[1, 1, -2], [-2, 1, 1], [1, -2, 1]]) * size)
    ball = carom.Mesh(sphere(2)[0] * 1e-290, sphere(2)[1])
    for other in (ball, carom.Mesh(*sphere(2))):
        assert len(agree_between(wall, other, Visibility())) > 20
