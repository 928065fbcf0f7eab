import numpy as np
import pytest

import carom
from benchmarks.continuous_inputs import rolled_cloth
from benchmarks.peers_ipctk import contacts_ipctk
from carom import contacts
from tests.element_reference import (
    crumpled_sheet,
    every_pair,
    rational,
    rows_of,
    squared_distance,
    vertex_first,
)
from tests.samples import box, pose, posed, soup


def check_against_every_pair(found, rows, vertices, within):
    exact = rational(vertices)
    squared = np.array(
        [
            float(squared_distance(exact[four], kind == 2))
            for four, kind in zip(vertex_first(rows), rows[:, 0], strict=True)
        ]
    )
    near = squared <= within**2
    assert 0 < near.sum() < len(near)
    assert np.array_equal(rows_of(found), rows[near])
    assert np.allclose(found.distance, np.sqrt(squared[near]), rtol=0, atol=1e-12)
    gaps = np.einsum("ij,ijk->ik", found.weights, vertices[found.vertices])
    assert np.allclose(np.linalg.norm(gaps, axis=1), found.distance, rtol=0, atol=1e-12)
    on_a = np.arange(4) < np.array([1, 3, 2])[found.kind, None]
    assert np.allclose(np.where(on_a, found.weights, 0).sum(axis=1), -1)
    assert (np.where(on_a, -found.weights, found.weights) >= 0).all()


@pytest.mark.parametrize("method", ["tree", "brute"])
def test_within_one_mesh(method):
    mesh = carom.Mesh(*crumpled_sheet(4, 0))
    found = contacts(mesh, within=0.7, method=method)
    check_against_every_pair(found, every_pair(mesh), mesh.vertices, 0.7)


@pytest.mark.parametrize("method", ["tree", "brute"])
def test_between_placed_meshes(method):
    a, b = carom.Mesh(*crumpled_sheet(4, 1)), carom.Mesh(*crumpled_sheet(3, 2))
    matrix = pose([[0, 1.5, 0], [1, 0, 0.2], [0, 0, 1]], (0.3, 0.5, 0.2))
    found = contacts(a, b.at(matrix), within=0.5, method=method)
    assert set(found.kind) == {found.VERTEX_FACE, found.FACE_VERTEX, found.EDGE_EDGE}
    vertices = np.vstack([a.vertices, posed(b.vertices, matrix)])
    check_against_every_pair(found, every_pair(a, b), vertices, 0.5)


@pytest.mark.parametrize("within", [0, 1])
def test_touching_counts_on_a_lattice(within):
    a, b = box((0, 0, 0), (3, 3, 3)), box((3, 1, 0), (5, 4, 3))
    vertices = np.vstack([a.vertices, b.vertices])
    check_against_every_pair(contacts(a, b, within=within), every_pair(a, b), vertices, within)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.0**-600, 0), (2.0**80, 0), (1, 1e9)])
def test_the_tree_finds_what_brute_force_does_anywhere(scale, shift):
    vertices, faces = crumpled_sheet(20, 3)
    mesh = carom.Mesh(vertices * scale + shift, faces)
    tree, brute = (contacts(mesh, within=0.3 * scale, method=name) for name in ("tree", "brute"))
    assert len(tree) == len(contacts(carom.Mesh(vertices, faces), within=0.3)) > 1000
    assert np.array_equal(rows_of(tree), rows_of(brute))
    assert np.array_equal(tree.weights, brute.weights)


def test_threads_change_nothing():
    mesh = carom.Mesh(*crumpled_sheet(80, 4))
    one, three = (contacts(mesh, within=0.2, workers=count) for count in (1, 3))
    assert np.array_equal(rows_of(one), rows_of(three))
    assert np.array_equal(one.distance, three.distance)


def test_seams_are_welded_and_the_lowest_number_stands_for_them():
    vertices, faces = crumpled_sheet(6, 5)
    welded = contacts(carom.Mesh(vertices, faces), within=0.5)
    mesh = carom.Mesh(*soup(vertices[faces]))
    found = contacts(mesh, within=0.5)
    assert np.allclose(np.sort(found.distance), np.sort(welded.distance))
    lone, edges = found.pairs[found.kind == 0, 0], found.kind == 2
    assert set(lone) <= set(np.unique(faces, return_index=True)[1])
    assert np.array_equal(mesh.edges[found.pairs[edges]].reshape(-1, 4), found.vertices[edges])


def test_an_update_is_seen():
    mesh, (vertices, faces) = carom.Mesh(*crumpled_sheet(8, 6)), crumpled_sheet(8, 7)
    contacts(mesh, within=0.3)
    vertices[9] = vertices[40]
    mesh.update(vertices)
    fresh = contacts(carom.Mesh(vertices, faces), within=0.3)
    assert np.array_equal(rows_of(contacts(mesh, within=0.3)), rows_of(fresh))


@pytest.mark.parametrize("alone", [True, False])
def test_groups_skip_pairs_with_one_label(alone):
    meshes = [carom.Mesh(*crumpled_sheet(16, seed)) for seed in range(2 - alone)]
    labels = np.tile(np.repeat([2**40, -1, 7, 7], 64), len(meshes))
    everything = rows_of(contacts(*meshes, within=0.4))
    four = labels[everything[:, 3:]]
    kept = (four != four[:, :1]).any(axis=1) | (four[:, 0] < 0)
    assert not kept.all()
    for groups in [labels] if alone else [labels, (labels[:256], labels[256:])]:
        assert np.array_equal(
            rows_of(contacts(*meshes, within=0.4, groups=groups)), everything[kept]
        )


def test_against_ipctk():
    pytest.importorskip("ipctk")
    vertices, _, faces = rolled_cloth(40)
    found = contacts(carom.Mesh(vertices, faces), within=0.04)
    vertex_face, edge_edge = contacts_ipctk(vertices, faces, 0.04)
    assert len(vertex_face) > 100
    assert np.array_equal(found.pairs[found.kind == 0], vertex_face)
    assert np.array_equal(found.vertices[found.kind == 2], edge_edge)


def test_a_trimesh_and_an_empty_mesh():
    trimesh = pytest.importorskip("trimesh")
    vertices, faces = crumpled_sheet(5, 8)
    given, own = trimesh.Trimesh(vertices, faces, process=False), carom.Mesh(vertices, faces)
    assert np.array_equal(rows_of(contacts(given, within=1)), rows_of(contacts(own, within=1)))
    nothing = contacts(own, carom.Mesh([], []), within=1)
    assert not nothing
    assert nothing.weights.shape == nothing.vertices.shape == (0, 4)


def test_bad_input_is_named():
    mesh = box()
    for arguments, options, message in [
        ((mesh,), {"within": -1}, "within must be"),
        ((mesh, mesh.at(np.stack([pose()] * 2))), {"within": 1}, "b must be at one pose"),
        ((mesh.moving_to(mesh.vertices),), {"within": 1}, "a is a motion"),
        ((mesh, mesh), {"within": 1, "groups": [0] * 8}, "8 labels for 16 vertices"),
        ((mesh,), {"within": 1, "method": "sweep"}, "method must be"),
    ]:
        with pytest.raises(carom.InputError, match=message):
            contacts(*arguments, **options)
    with pytest.raises(carom.TooManyPairs):
        contacts(mesh, within=2, max_pairs=10)
