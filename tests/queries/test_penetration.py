import numpy as np
import pytest
from scipy.spatial import ConvexHull

import carom
from carom.backends.cpu.distance import penetration as back_end
from carom.cli.models import sphere, torus
from tests.queries.test_convex import scattered
from tests.samples import box, box_arrays, joined, l_prism, pose

PRISM = carom.Mesh(*l_prism())


def test_the_hard_cases():
    walls = carom.penetration(box((0, 0, 0), (4, 0.5, 3)), box((3.984375, 0, 0), (8, 0.5, 3)))
    assert (walls.depth, *walls.normal) == pytest.approx((1 / 64, 1, 0, 0), abs=1e-12)
    corner = carom.penetration(
        box((-1,) * 3, (1,) * 3), box((-0.25,) * 3, (0.25,) * 3).at(position=[1, 1, 1])
    )
    assert (corner.depth, *sorted(corner.normal)) == pytest.approx((0.25, 0, 0, 1), abs=1e-12)
    stretched = carom.penetration(
        box().at(pose(np.diag([8, 1, 1]))), box((3.75, -0.25, -0.125), (4.25, 0.25, 0.125))
    )
    assert stretched.depth == pytest.approx(0.25)
    assert carom.penetration(
        box((0, 0, 0), (2, 2, 2)), box((-1, 0, 2), (2, 2, 4))
    ).depth == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("other", "way"),
    [
        (box((4 - 1 / 64, 0, 0), (8, 2, 2)), (1 / 64, 0, 0)),
        (box((1.9, 1.8, 0.5), (3, 3, 1.5)), (0.1, 0.2, 0)),
        (carom.Sphere(0.5).at(position=[2.4, 2.3, 1]), (0.1, 0.2, 0)),
        (box((0.25, 0.75, 0.75), (0.75, 1.25, 1.25)), (-0.75, 0, 0)),
        (box((4, 0, 0), (8, 2, 2)), (0, 0, 0)),
    ],
    ids=["wall", "in the notch", "ball in the notch", "held", "touching"],
)
def test_known_ways_out_of_a_shape_that_is_not_convex(other, way):
    found = carom.penetration(PRISM, other)
    assert found.depth * found.normal == pytest.approx(way, abs=1e-8)
    assert found.point_a - found.point_b == pytest.approx(way, abs=1e-8)


def test_a_mesh_of_two_pieces_is_not_taken_for_its_hull():
    pair = carom.Mesh(
        *joined(box_arrays((-3, -1, -1), (-1, 1, 1)), box_arrays((1, -1, -1), (3, 1, 1)))
    )
    assert carom.penetration(pair, box()).depth == 0
    assert carom.penetration(pair, box().at(position=[0.6, 0, 0])).depth == pytest.approx(0.1)


@pytest.mark.parametrize("other", [carom.Mesh(*torus(12)), carom.Cylinder(0.5, 1), PRISM], ids=repr)
def test_the_way_out_separates_and_is_a_local_minimum(other):
    ring, poses, rng = carom.Mesh(*torus(12)), scattered(8, 0.6), np.random.default_rng(0)
    found = carom.penetration(ring, other.at(poses))
    assert np.array_equal(found.depth > 0, carom.collides(ring, other.at(poses)))
    assert (found.depth > 0).sum() > 3
    for start, depth, normal in zip(poses, found.depth, found.normal, strict=True):
        if depth:
            freed = other.at(position=start[:3, 3] + depth * normal, rotation=start[:3, :3])
            assert 0 < carom.distance(ring, freed).distance < 1e-8
            nearby = normal + rng.normal(size=(200, 3)) * 1e-4
            nearby *= depth * (1 - 1e-6) / np.linalg.norm(nearby, axis=1, keepdims=True)
            assert carom.collides(
                ring, other.at(position=start[:3, 3] + nearby, rotation=start[:3, :3])
            ).all()


def test_apart_or_empty():
    for a in (box(), PRISM, carom.Mesh([], [])):
        found = carom.penetration(a, carom.Sphere(1).at(position=[-9, 0, 0]))
        assert (found.depth, found.normal.tolist(), np.isnan(found.point_a).all()) == (
            0,
            [0, 0, 0],
            True,
        )
    with pytest.raises(carom.InputError, match="not a scene"):
        carom.penetration(carom.Scene(), box())


def test_a_concave_mesh_with_the_measures_of_its_hull_is_not_convex():
    dart = carom.Mesh(
        [[0, 0, 0], [2, 0, 0], [1, 2, 0], [1, 1, 0]], [[0, 3, 2], [3, 1, 2], [0, 2, 3], [3, 2, 1]]
    )
    assert carom.penetration(dart, carom.Sphere(0.1).at(position=[1, 0.3, 0])).depth == 0

    pit = 0.25 + 5e-6 * np.array([[-1, -1, 0], [2, -1, 0], [-1, 2, 0], [0, 0, 1]]) - [0, 0, 0.25]
    rim = [
        f
        for i, j in ((0, 1), (1, 2), (2, 0))
        for f in ([i, j, 3], [j, i, 4 + i], [j, 4 + i, 4 + j], [4 + j, 4 + i, 7])
    ]
    pitted = carom.Mesh(np.vstack([[0, 0, 0], np.eye(3), pit]), rim)
    assert pitted.closed
    assert carom.penetration(pitted, carom.Sphere(2e-7).at(position=[0.25, 0.25, 1e-6])).depth == 0


def roughened(points, noise, seed):
    """The faces of a hull, over corners that are moved a little, so that some edges are valleys."""
    faces = ConvexHull(points).simplices
    return carom.Mesh(points + np.random.default_rng(seed).normal(size=points.shape) * noise, faces)


@pytest.mark.parametrize("noise", [3e-8, 3e-4])
def test_nearly_convex_meshes_get_their_own_depths_and_not_their_hulls(noise, monkeypatch):
    mesh, poses = roughened(box().vertices * [1, 0.8, 1.2], noise, 0), scattered(300, 0.5)
    assert back_end.near_hull(mesh._snapshot).concavity > 0
    found = carom.penetration(mesh, mesh.at(poses))
    hull, deep = carom.Convex(mesh.vertices), found.depth > 0
    assert np.array_equal(deep, carom.collides(mesh, mesh.at(poses)))
    shortening = carom.penetration(hull, hull.at(poses)).depth - found.depth
    assert shortening.min() > -1e-9
    assert (shortening > noise / 10).sum() > 10
    poses, steps = poses[deep], (found.depth[:, None] * found.normal)[deep]
    for extra, expected in ((1e-9, False), (-1e-9, True)):
        places = poses[:, :3, 3] + steps + extra * found.normal[deep]
        moved = mesh.at(position=places, rotation=poses[:, :3, :3])
        assert (carom.collides(mesh, moved) == expected).all()
    monkeypatch.setattr(back_end, "near_hull", lambda _: None)
    searched = carom.penetration(mesh, mesh.at(poses[:10])).depth
    assert (found.depth[deep][:10] <= searched + 1e-8).all()


def test_a_thin_washer_and_a_hollow_ball_are_not_taken_for_their_hulls():
    vertices, faces = torus(12)
    assert (
        carom.penetration(carom.Mesh(vertices * [1, 1, 1e-6], faces), carom.Sphere(0.1)).depth == 0
    )
    shell = carom.Mesh(
        *joined(box_arrays((-1,) * 3, (1,) * 3), box_arrays((1 - 1e-5,) * 3, (1e-5 - 1,) * 3))
    )
    assert carom.penetration(shell, carom.Sphere(0.1)).depth == 0


def test_no_mesh_goes_to_qhull(monkeypatch):
    monkeypatch.setattr("scipy.spatial.ConvexHull", None)
    ball = carom.Mesh(*sphere(4))
    found = carom.penetration(ball, ball.at(position=[1.5, 0, 0]))
    assert found.depth == pytest.approx(0.5, abs=0.01)
