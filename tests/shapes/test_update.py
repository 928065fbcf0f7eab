import pickle
import threading

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests.samples import box, box_arrays, soup

SMALL = box((-0.1,) * 3, (0.1,) * 3)


def test_views_and_scenes_see_an_update_and_old_arrays_do_not():
    mesh, target = box(), box().at(position=[3, 0, 0])
    view, scene, before = mesh.at(position=[1, 0, 0]), carom.Scene(), (mesh.vertices, mesh.bounds)
    scene.add(view)
    scene.add(target)
    assert (carom.collides(view, target), len(scene.collisions())) == (False, 0)
    mesh.update(mesh.vertices * 3)
    assert (carom.collides(view, target), len(scene.collisions())) == (True, 1)
    assert (before[0].max(), before[1].max(), mesh.bounds.max()) == (0.5, 0.5, 1.5)
    mesh.update([], [])
    assert (carom.collides(view, target), len(scene.collisions())) == (False, 0)


def test_segments_are_those_of_the_time_of_the_query():
    mesh = box()
    found = carom.intersections(mesh, box().at(position=[0.5, 0.25, 0.125]))
    mesh.update(mesh.vertices + 100)
    assert np.abs(found.segments).max() == 0.5


@pytest.mark.parametrize(
    "change", [lambda v: v * 1e-20, lambda v: v + 1e9, lambda v: v[::-1] * [1, 9, 0]]
)
def test_an_updated_mesh_answers_as_a_new_one(change):
    (vertices, faces), (other, other_faces) = torus(16), sphere(1)
    mesh, tool = carom.Mesh(vertices, faces), carom.Mesh(change(other), other_faces)
    mesh.update(change(vertices))
    fresh = carom.Mesh(change(vertices), faces)
    assert (
        carom.intersections(mesh, tool).pairs.tolist()
        == carom.intersections(fresh, tool).pairs.tolist()
        != []
    )
    assert np.array_equal(
        carom.self_intersections(mesh).pairs, carom.self_intersections(fresh).pairs
    )


def test_new_faces_change_closedness_and_edges():
    mesh = box()
    vertices, faces = mesh.vertices, mesh.faces
    mesh.update(vertices, faces[2:])
    assert (mesh.closed, len(mesh.edges), carom.collides(mesh, SMALL)) == (False, 17, False)
    mesh.update(*soup(vertices[faces]))
    assert (mesh.closed, len(mesh.edges), carom.collides(mesh, SMALL)) == (True, 36, True)
    room = box(solid=False)
    room.update(vertices, faces)
    assert not carom.collides(room, SMALL)


def test_seams_that_open_are_no_longer_shared():
    corners, faces = box_arrays((2, 2, 2), (3, 3, 3))
    vertices, faces = soup(corners[faces])
    mesh = carom.Mesh(vertices, faces)
    assert not carom.self_intersections(mesh)
    shaken = vertices + np.random.default_rng(0).normal(size=vertices.shape) * 0.1
    shaken[-3:] = (shaken[-3:] - 2.5) / 10
    mesh.update(shaken)
    expected = carom.self_intersections(carom.Mesh(shaken, faces), method="brute").pairs
    assert carom.self_intersections(mesh).pairs.tolist() == expected.tolist() != []
    assert carom.collides(box(), mesh)  # by the one face that flew into it
    assert (mesh.closed, pickle.loads(pickle.dumps(mesh)).closed) == (True, True)


def work(mesh, probe):
    return np.array(
        [
            each.stats.volume_tests
            for each in (carom.self_intersections(mesh), carom.intersections(mesh, probe))
        ]
    )


def test_a_spoiled_tree_is_rebuilt():
    vertices, faces = workloads.sheet(60)
    mesh, rng = carom.Mesh(vertices, faces), np.random.default_rng(0)
    probe = SMALL.at(position=rng.normal(size=(20, 3)) / 10)
    for frame in workloads.crumpling(vertices):
        mesh.update(frame)
    assert (work(mesh, probe) < 1.5 * work(carom.Mesh(frame, faces), probe)).all()

    debris, faces = soup(0.9 * vertices[faces] + 0.1 * vertices[faces].mean(axis=1, keepdims=True))
    mesh = carom.Mesh(debris, faces)
    flung = (rng.random((len(faces), 1)) < 0.02) * rng.normal(size=(len(faces), 3)) / 4
    mesh.update(debris + flung.repeat(3, axis=0))
    assert (work(mesh, probe) < 1.5 * work(carom.Mesh(mesh.vertices, faces), probe)).all()


def test_a_mesh_that_only_turns_and_grows_keeps_its_hierarchy():
    vertices, faces = torus()
    mesh = carom.Mesh(vertices, faces)
    hierarchy = mesh._snapshot.layout.hierarchy
    for k, turn in enumerate(workloads.rotations(np.random.default_rng(0), 5)):
        mesh.update(vertices @ turn * 3**k + k)
    assert mesh._snapshot.layout.hierarchy is hierarchy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((7, 3)),), "7 rows, but the mesh has 8"),
        ((np.full((8, 3), np.nan),), "vertex 0"),
        ((np.zeros((8, 3)), [[0, 1, 8]]), "face 0"),
    ],
)
def test_a_refused_update_changes_nothing(arguments, message):
    mesh = box()
    with pytest.raises(carom.InputError, match=message):
        mesh.update(*arguments)
    assert np.array_equal(mesh.vertices, box().vertices)
    assert carom.collides(mesh, SMALL)


def test_a_query_on_another_thread_sees_one_whole_state():
    states = torus(12), (sphere(1)[0] + 9, sphere(1)[1])
    counts = {len(carom.intersections(carom.Mesh(*each), carom.Mesh(*each))) for each in states}
    mesh, stop, seen = carom.Mesh(*states[0]), threading.Event(), set()

    def keep_updating():
        while not stop.is_set():
            for state in states:
                mesh.update(*state)

    writer = threading.Thread(target=keep_updating)
    writer.start()
    try:
        for _ in range(300):
            seen.add(len(carom.intersections(mesh, mesh)))
    finally:
        stop.set()
        writer.join()
    assert seen == counts


def test_a_mesh_that_collapses_to_a_point_is_checked_in_linear_work():
    vertices, faces = torus()
    mesh = carom.Mesh(vertices, faces)
    mesh.update(vertices * 0)
    assert carom.self_intersections(mesh).stats.volume_tests < 40 * len(faces)
    mesh.update(vertices)
    assert carom.self_intersections(mesh).stats.volume_tests < 80 * len(faces)
    assert carom.collides(mesh, SMALL.at(position=[1, 0, 0]))
