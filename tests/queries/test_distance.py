import pickle

import numpy as np
import pytest

import carom
from benchmarks import workloads
from carom.cli.models import sphere, torus
from tests.convex_reference import signed_gap, to_triangles
from tests.queries.test_convex import CLOUD, scattered
from tests.samples import box, l_prism, pose, posed, surface

RING = carom.Mesh(*torus(10))


def by_every_face(a, a_pose, b, b_pose):
    """The least over single faces, which involves no culling."""
    triangles = posed(a.vertices, a_pose)[a.faces]
    return min(carom.distance(carom.Convex(each), b.at(b_pose)).distance for each in triangles)


def test_triangles_match_the_hull_of_their_differences():
    for p, q in np.random.default_rng(0).normal(size=(150, 2, 3, 3)):
        assert carom.distance(surface(p), surface(q)).distance == pytest.approx(
            max(signed_gap(p, q), 0), abs=1e-12
        )


def test_the_hard_cases():
    prism, needle = carom.Mesh(*l_prism()), np.array([[0, 0, 0], [1, 1, 0], [2, 2, 0]])
    inner = box((0.25, 0.75, 0.75), (0.75, 1.25, 1.25))
    held = carom.distance(prism, inner)
    assert (held.distance, held.face_a, held.point_a.tolist()) == (0, -1, [0.25, 0.75, 0.75])
    assert carom.distance(carom.Mesh(*l_prism(), solid=False), inner).distance == pytest.approx(
        0.25
    )
    assert carom.distance(prism, box((2.5, 2.75, 0.5), (3.5, 3.5, 1.5))).distance == pytest.approx(
        0.5
    )
    assert carom.distance(box((0, 0, 0), (2, 2, 2)), box((-1, 0, 2), (2, 2, 4))).distance == 0
    assert carom.distance(surface(needle), surface(needle + [1, 0, 0])).distance == pytest.approx(
        0.5**0.5
    )
    for size in (2.0**-10, 2.0**-30, 2.0**-600):
        found = carom.distance(surface(np.eye(3) * size), surface(np.eye(3) * size / 2))
        assert found.distance / size == pytest.approx(0.5 / 3**0.5)
    nothing = carom.distance(carom.Mesh([], []), box())
    assert (nothing.distance, nothing.face_b, np.isnan(nothing.point_a).all()) == (np.inf, -1, True)


def test_between_meshes_zero_means_exactly_colliding():
    assert carom.distance(box(), box().at(position=[1, 0, 0])).distance == 0
    assert 0 < carom.distance(box(), box().at(position=[1 + 2.0**-51, 0, 0])).distance < 1e-15


OTHERS = [
    carom.Mesh(*sphere(1), solid=False),
    carom.Sphere(0.3),
    carom.Capsule(0.2, 2),
    carom.Box([3, 0.2, 1]),
]
OTHERS += [carom.Cylinder(0.5, 0.2), carom.Convex(CLOUD), carom.HalfSpace([0, 0, 1], -1)]


@pytest.mark.parametrize("other", OTHERS, ids=repr)
@pytest.mark.parametrize("linear", [np.eye(3), [[3, 1, 0], [0, -0.2, 0], [0, 0, 1]]])
def test_the_tree_finds_the_nearest_face(other, linear):
    ring, poses = carom.Mesh(*torus(6), solid=False), scattered(6, 2)
    a, b = ring.at(pose(linear)), other.at(poses)
    found = carom.distance(a, b)
    assert found.distance == pytest.approx(
        [by_every_face(ring, pose(linear), other, x) for x in poses], abs=1e-9
    )
    assert carom.distance(b, a).distance == pytest.approx(found.distance, abs=1e-9)
    for point, face in zip(found.point_a, found.face_a, strict=True):
        assert to_triangles(point, posed(ring.vertices, pose(linear))[ring.faces[[face]]]) < 1e-9


@pytest.mark.parametrize("other", [RING, *OTHERS], ids=repr)
@pytest.mark.parametrize("method", ["tree", "brute"])
def test_margin_and_max_distance_agree_with_the_distance(other, method):
    b = other.at(scattered(60, 1.5))
    gaps = carom.distance(RING, b).distance
    assert np.array_equal(carom.collides(RING, b, method=method), gaps == 0)
    assert np.array_equal(carom.collides(b, RING, margin=0.4, method=method), gaps <= 0.4)
    assert carom.collides(RING, b, margin=gaps, method=method).all()
    assert np.array_equal(
        carom.collides(RING, b, margin=gaps * (1 - 1e-6), method=method), gaps == 0
    )
    assert carom.distance(RING, b, max_distance=0.4).distance == pytest.approx(
        np.where(gaps <= 0.4, gaps, np.inf)
    )


@pytest.mark.parametrize("far", [1e3, 1e7, 1e20])
def test_distant_meshes(far):
    vertices, faces = torus(60)
    ring = carom.Mesh(vertices, faces) if far < 1e10 else RING
    found = carom.distance(ring, ring.at(position=[far, 0, 0]))
    assert found.distance == pytest.approx(far - np.ptp(ring.vertices[:, 0]), rel=1e-14)


def test_a_convex_shape_and_a_solid_mesh_hold_each_other():
    assert carom.collides(box(), carom.Cylinder(0.1, 0.1))
    assert carom.distance(carom.Sphere(0.1), box()).distance == 0
    assert carom.collides(carom.Sphere(9), box(solid=False))
    assert carom.distance(box(solid=False), carom.Sphere(0.125)).distance == pytest.approx(0.375)


def test_bunny_and_armadillo(public_mesh):
    first, second = (
        workloads.unit_diagonal(public_mesh(x)) for x in ("stanford-bunny", "armadillo")
    )
    poses = workloads.matrices(workloads.near_contact_poses(first[0], second[0]))
    a, b = carom.Mesh(*first), carom.Mesh(*second).at(poses)
    found = carom.distance(a, b)
    assert found.distance.sum() == pytest.approx(25.7433838667892, abs=1e-9)
    assert np.array_equal(carom.distance(a, b, workers=1).face_b, found.face_b)


def test_a_result_pickles():
    found = pickle.loads(pickle.dumps(carom.distance(box(), box().at(position=[3, 0, 0]))))
    assert (found.distance, found.point_a[0], found.body_a) == (2, 0.5, -1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: carom.distance(box(), b, max_distance=[1, -1]), "max_distance: row 1 is -1"),
        (lambda b: carom.collides(box(), b, margin=[1, 1, 1]), "one number or 2"),
        (lambda b: carom.collides(box(), b, margin=np.nan), "margin is nan"),
        (lambda b: carom.collides(b, margin=1), "use contacts"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(carom.InputError, match=message):
        call(box().at(scattered(2)))


def test_zero_means_colliding_among_subnormal_coordinates_too():
    pairs = np.random.default_rng(0).integers(-40, 40, (300, 2, 3, 3)) * 2.0**-1074
    meet = carom.elementary.triangles(pairs[:, 0], pairs[:, 1])
    assert [carom.distance(*map(surface, pair)).distance == 0 for pair in pairs] == meet.tolist()
    assert 30 < meet.sum() < 270


def test_within_a_scene_it_is_between_the_nearest_bodies_that_may_meet():
    scene, places = carom.Scene(), [0, 7, 3, 9.5, 20]
    assert carom.distance(scene).distance == np.inf
    for k, x in enumerate(places):
        scene.add((box() if k % 2 else carom.Sphere(0.5)).at(position=[x, 0, 0]))
        assert (carom.distance(scene).distance == np.inf) == (k == 0)
    found = carom.distance(scene)
    assert (found.distance, found.body_a, found.body_b) == (pytest.approx(1.5), 1, 3)
    scene.ignore(3, 1)
    scene.remove(0)
    found = carom.distance(scene)
    assert (found.distance, found.body_a, found.body_b) == (pytest.approx(3), 1, 2)
    assert carom.distance(scene, max_distance=2).distance == np.inf
    poses = np.tile(np.eye(4), (2, 4, 1, 1))
    poses[1, :, 0, 3] = [0, 10, 20, 22]
    assert carom.distance(scene.at(poses)).distance == pytest.approx([0, 1])
    with pytest.raises(carom.InputError, match=r"b is missing.*only a scene"):
        carom.distance(box())
