import itertools

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.spatial import ConvexHull

import carom
from carom.clash import thickness
from carom.cli.models import torus
from tests.parts import saved, scene_of, some_pose, tube
from tests.samples import l_prism, pose

EVERYWHERE = np.array([[-500.0] * 3, [500.0] * 3])


def ball(a, b, least=1e-6):
    table = scene_of(a, b)._table()
    return thickness.largest_ball(thickness.with_skins(table.bodies, 0, 1), EVERYWHERE, least)


@pytest.mark.parametrize("seed", range(40))
def test_hulls_against_a_linear_program(seed):
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-3 * (seed % 2), 0, (2, 3))
    clouds = [
        random.normal(size=(20, 3)) * size @ some_pose(2 * seed + k)[:3, :3]
        + random.normal(size=3) / 2
        for k, size in enumerate(sizes)
    ]
    hulls = [ConvexHull(cloud) for cloud in clouds]
    planes = np.vstack([hull.equations for hull in hulls])
    rows = np.column_stack([planes[:, :3], np.ones(len(planes))])
    radius = linprog([0, 0, 0, -1], rows, -planes[:, 3], bounds=(None, None)).x[3]
    for shapes in ([(h.points, h.simplices) for h in hulls], map(carom.Convex, clouds)):
        found = ball(*shapes)
        assert (found is None) == (radius <= 1e-6)
        assert found is None or 0.99 * radius <= found.radius <= radius + 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_no_climb_finds_a_larger_ball_in_shapes_with_hollows(seed):
    parts = [l_prism(), torus(12), tube(1, 2, -1, 1, 9)]
    a, b = (
        carom.Mesh(*part).at(some_pose(2 * seed + k, 0.5))
        for k, part in enumerate(list(itertools.combinations_with_replacement(parts, 2))[seed % 6])
    )

    def height(points):
        return np.maximum(carom.signed_distance(a, points), carom.signed_distance(b, points))

    points = np.random.default_rng(seed).uniform(-4, 4, (20_000, 3))
    starts = points[np.argsort(height(points))[:2]]
    best = -min(minimize(lambda x: height(x)[0], x, method="Nelder-Mead").fun for x in starts)
    found = ball(a, b)
    assert (0 if found is None else found.radius) >= 0.99 * best
    assert found is None or -height(found.center)[0] == pytest.approx(found.radius)


def test_a_ball_that_rests_on_a_hollow_edge():
    tall = carom.Mesh(*l_prism()).at(pose(np.diag([1, 1, 50])))
    assert ball(tall, tall).radius == pytest.approx(2 * 2**0.5 / (1 + 2**0.5), rel=0.01)


def test_the_work_does_not_grow_as_the_overlap_thins():
    hole, visits = carom.Mesh(*tube(5, 9, 0, 20, 16)).at(some_pose(0)), []
    for depth in (1e-1, 1e-3, 1e-5):
        visits.append(
            ball(hole, carom.Mesh(*tube(0, 5 + depth, -5, 30, 16)).at(some_pose(0))).visits
        )
    assert max(visits) < 2_000


def test_a_touch_is_proved_without_the_shrunk_meshes_too():
    parts = (saved(part, some_pose(5)) for part in (tube(5, 9, 0, 20), tube(0, 5, -5, 30)))
    assert ball(*parts, least=5e-5) is None


def test_a_full_pool_grows(monkeypatch):
    parts = torus(), torus()
    expected = ball(*parts)
    monkeypatch.setattr(thickness, "_FIRST_CELLS", 2)
    assert repr(ball(*parts)) == repr(expected)
