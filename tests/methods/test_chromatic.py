"""What is particular to the method `chromatic`. `test_agreement.py` has the rest."""

import numpy as np
import pytest
from scipy import sparse

import carom
from benchmarks import workloads
from benchmarks.continuous_inputs import rolled_cloth
from carom.cli.models import sphere, torus
from carom.methods.chromatic import stages
from carom.methods.chromatic.colours import LAST_COLOUR, colour_faces
from carom.methods.chromatic.method import Chromatic
from tests.methods.test_agreement import agree, scattered
from tests.samples import joined, posed, soup, surface


def adjacency(faces):
    """Faces that share a vertex, and each face with itself."""
    rows = np.repeat(np.arange(len(faces)), 3)
    corners = sparse.csr_array((np.ones(faces.size), (rows, faces.ravel())))
    return (corners @ corners.T).astype(bool).astype(int)


@pytest.mark.parametrize("arrays", [torus(14), sphere(2), workloads.cone(25, 1, base=True)])
@pytest.mark.parametrize("seams", [False, True])
def test_a_face_has_at_most_one_neighbour_of_each_colour(arrays, seams):
    vertices, faces = arrays
    mesh = surface(vertices[faces]) if seams else carom.Mesh(vertices, faces)
    colours = colour_faces(mesh._snapshot.connectivity)
    assert colours.max() < LAST_COLOUR
    assert (adjacency(faces) @ np.eye(LAST_COLOUR)[colours]).max() == 1


def test_a_large_fan_shares_the_last_colour():
    blade = soup([[0.2, 0.2, -1], [0.2, 0.2, 1], [0.3, -0.6, 1]])
    vertices, faces = joined(workloads.cone(100, 0.5), blade)
    mesh = carom.Mesh(vertices, faces)
    assert np.count_nonzero(colour_faces(mesh._snapshot.connectivity) == LAST_COLOUR) == 38
    assert len(agree(carom.self_intersections, mesh, method=Chromatic())) > 10
    assert len(agree(carom.impacts, mesh.moving_to(vertices[::-1]), method=Chromatic())) > 10


def test_it_recolours_only_when_the_connectivity_changes(monkeypatch):
    calls = []
    monkeypatch.setattr(stages, "colour_faces", lambda x: calls.append(1) or colour_faces(x))
    mesh, counts = carom.Mesh(*torus(10)), []
    for step in (None, (workloads.waving(mesh.vertices, 0),), (mesh.vertices, mesh.faces[::2])):
        if step:
            mesh.update(*step)
        carom.self_intersections(mesh, method=Chromatic())
        carom.time_of_impact(mesh.moving_to(mesh.vertices * 2), method=Chromatic())
        counts.append(len(calls))
    assert counts == [1, 1, 2]


def test_the_tests_between_sets_remove_most_of_what_the_boxes_leave():
    (vertices, faces), turn = torus(30), scattered(1)[0]
    vertices = posed(vertices, turn)
    lower, upper = vertices[faces].min(axis=1), vertices[faces].max(axis=1)
    meet = ((lower[:, None] <= upper) & (lower <= upper[:, None])).all(axis=2)
    apart = meet & (adjacency(faces).toarray() == 0)
    found = carom.self_intersections(carom.Mesh(vertices, faces), method=Chromatic())
    left = dict(found.stats.survivors)
    assert (left["box pairs"], left["box faces"]) == (apart.sum() // 2, apart.any(axis=1).sum())
    assert left["2.5D pairs"] < left["box pairs"] / 10
    assert 13 <= left["colors"] < 40


@pytest.mark.parametrize("gap", [0.0, 0.02])
def test_a_cloth_whose_layers_cross(gap):
    start, end, faces = rolled_cloth(50)
    mesh = carom.Mesh(start, faces)
    found, expected = (
        carom.impacts(mesh.moving_to(end), min_distance=gap, method=x, workers=3)
        for x in (Chromatic(), "tree")
    )
    assert len(found) > 100
    assert np.array_equal(found.vertices, expected.vertices)
    mesh.update(end)
    assert len(agree(carom.self_intersections, mesh, method=Chromatic())) > 100


def test_faces_just_within_reach_of_each_other():
    rng = np.random.default_rng(0)
    flat = rng.uniform(0, 1, (150, 3, 3)) * [1, 1, 0] + rng.integers(0, 9, (150, 1, 3)) * [
        1,
        1,
        0.3,
    ]
    mesh = surface(posed(flat.reshape(-1, 3), scattered(1)[0]))
    assert len(agree(carom.contacts, mesh, within=0.30001, method=Chromatic())) > 50


def test_it_names_the_methods_for_two_meshes():
    ring = carom.Mesh(*torus(4))
    with pytest.raises(carom.InputError, match=r"one of auto, .*tree.* for two meshes"):
        carom.collides(ring, ring, method=Chromatic())
