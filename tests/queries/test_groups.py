"""Vertices at one position are one corner only if `groups` gives them one label."""

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.methods.catalog import methods_serving
from carom.methods.method import ELEMENTS_WITHIN, FACES_WITHIN
from tests import group_reference
from tests.element_reference import contact_by, rational, squared_distance
from tests.samples import joined

FOR_FACES = pytest.mark.parametrize("method", [each.name for each in methods_serving(FACES_WITHIN)])
FOR_ELEMENTS = pytest.mark.parametrize(
    "method", [each.name for each in methods_serving(ELEMENTS_WITHIN)]
)

# Two triangles with a corner each at the origin. The second then passes through the first.
START = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0], [0, 0, 0], [1, 0.5, 1], [0.5, 1, 1]])
END = START + np.repeat([[0, 0, 0], [1, 1, -0.5]], 3, axis=0)
FACES = [[0, 1, 2], [3, 4, 5]]
# A label for each triangle, and whether their corners at the origin are then distinct.
LABELS = pytest.mark.parametrize(
    ("labels", "apart"),
    [((0, 1), True), ((-1, 0), True), ((2**40, 0), True), ((-1, -7), False), ((3, 3), False)],
)


@FOR_ELEMENTS
@LABELS
def test_bodies_that_start_at_one_position_do_not_tunnel(method, labels, apart):
    mesh, options = carom.Mesh(START, FACES), {"groups": np.repeat(labels, 3), "method": method}
    assert carom.time_of_impact(mesh.moving_to(END), **options) == (0 if apart else np.inf)
    assert bool(carom.impacts(mesh.moving_to(END), **options)) == apart
    assert len(carom.contacts(mesh, within=0, **options)) == (6 if apart else 0)


@FOR_FACES
@LABELS
def test_bodies_that_touch_at_a_corner_intersect_there(method, labels, apart):
    mesh, groups = carom.Mesh(START, FACES), np.repeat(labels, 3)
    for first in (False, True):
        found = carom.self_intersections(mesh, groups=groups, method=method, first=first)
        assert found.pairs.tolist() == [[0, 1]] * apart
        assert found.segments.tolist() == [[[0, 0, 0], [0, 0, 0]]] * apart


@FOR_FACES
@pytest.mark.parametrize("seed", range(6))
def test_self_intersections_match_fractions(method, seed):
    start, end, faces, labels = group_reference.lattice_case(seed)
    mesh = carom.Mesh(start, faces)
    found = carom.self_intersections(mesh, [start, end], groups=labels, method=method)
    for frame, vertices in enumerate((start, end)):
        expected = group_reference.self_pairs(vertices, faces, labels)
        assert found.pairs[found.batch == frame].tolist() == expected


@FOR_FACES
def test_flat_sheets_and_large_fans_touch_their_copy_in_another_group(method):
    for vertices, faces in (workloads.sheet(6), workloads.cone(80, 0.5)):
        mesh = carom.Mesh(*joined((vertices, faces), (vertices, faces)))
        one, groups = carom.Mesh(vertices, faces), np.repeat([0, 1], len(vertices))
        expected = carom.intersections(one, one).pairs + [0, len(faces)]
        assert not carom.self_intersections(mesh, method=method)
        found = carom.self_intersections(mesh, groups=groups, method=method, workers=3)
        assert np.array_equal(found.pairs, expected)
        with pytest.raises(carom.TooManyPairs):
            carom.self_intersections(mesh, groups=groups, method=method, max_pairs=len(found) - 1)


def test_more_pairs_at_one_position_than_a_buffer_holds():
    vertices, faces = workloads.cone(300, 0.5)
    apex = vertices[np.bincount(faces.ravel()).argmax()]
    cone = vertices - apex, faces
    mesh = carom.Mesh(*joined(cone, (-cone[0], faces)))
    found = carom.self_intersections(mesh, groups=np.repeat([-1, 0], len(vertices)))
    count = len(faces)
    assert np.array_equal(found.pairs, np.argwhere(np.ones((count, count))) + [0, count])


@pytest.mark.parametrize("seed", range(3))
def test_contacts_match_fractions(seed):
    start, _, faces, labels = group_reference.lattice_case(seed)
    expected = {
        name
        for name, (four, edges) in group_reference.element_pairs(
            start, start, faces, labels
        ).items()
        if squared_distance(rational(start[four]), edges) <= 0.3**2
    }
    for method in methods_serving(ELEMENTS_WITHIN):
        found = carom.contacts(carom.Mesh(start, faces), within=0.3, groups=labels, method=method)
        names = group_reference.names_of(found, start, start, labels)
        assert (set(names), len(names)) == (expected, len(expected)), method


@pytest.mark.parametrize("seed", range(2))
def test_impacts_list_every_pair_that_fractions_see_meet(seed):
    start, end, faces, labels = group_reference.lattice_case(seed, 8)
    allowed = group_reference.element_pairs(start, end, faces, labels)
    times = {
        name: contact_by(start[four], end[four], edges, samples=2)
        for name, (four, edges) in allowed.items()
    }
    motion = carom.Mesh(start, faces).moving_to(end)
    brute = carom.impacts(motion, groups=labels, method="brute")
    listed = dict(zip(group_reference.names_of(brute, start, end, labels), brute.time, strict=True))
    assert len(listed) == len(brute)
    assert listed.keys() <= allowed.keys()
    assert all(listed.get(name, np.inf) <= time for name, time in times.items())
    for method in methods_serving(ELEMENTS_WITHIN):
        found = carom.impacts(motion, groups=labels, method=method)
        assert np.array_equal(found.vertices, brute.vertices), method
        assert np.array_equal(found.time, brute.time), method
        assert carom.time_of_impact(motion, groups=labels, method=method) == brute.time.min()
