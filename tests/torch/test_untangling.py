import numpy as np
import pytest
from numpy.testing import assert_allclose

import carom
from carom.cli.models import torus
from carom.torch import untangling_loss
from tests.queries.point_samples import RIGID
from tests.samples import box_arrays, joined, posed, soup
from tests.torch.samples import TANGLES, ball_and, sheet

torch = pytest.importorskip("torch")

every_tangle = pytest.mark.parametrize(("vertices", "faces"), TANGLES.values(), ids=TANGLES)
STEP = 0.05  # as the docs advise


def crossings(vertices, faces):
    return len(carom.self_intersections(carom.Mesh(vertices, faces)))


def gradient(vertices, faces):
    vertices = torch.tensor(vertices, requires_grad=True)
    return torch.autograd.grad(untangling_loss(vertices, faces), vertices)[0].numpy()


def descended(vertices, faces, steps=300):
    for _ in range(steps):
        slopes = gradient(vertices, faces)
        if not slopes.any():
            break
        vertices = vertices - STEP * slopes
    return vertices


@every_tangle
def test_gradient_descent_frees_the_mesh_and_moves_only_what_is_near(vertices, faces):
    assert crossings(vertices, faces)
    freed = descended(vertices, faces)
    assert not crossings(freed, faces)
    assert np.linalg.norm(freed - vertices, axis=1).max() < 3**0.5  # the deepest of the overlaps
    assert len(vertices) < 100 or (freed == vertices).all(axis=1).mean() > 0.5


def test_a_rigid_ball_is_pushed_out_even_from_past_its_middle():
    vertices, faces = TANGLES["a ball sunk past its middle"]
    is_ball, moved = np.arange(len(vertices)) >= len(vertices) // 2, vertices.copy()
    for _ in range(100):
        moved[is_ball] -= 0.005 * gradient(moved, faces)[is_ball].sum(axis=0)
    assert not crossings(moved, faces)
    assert 1.35 < np.linalg.norm(moved[is_ball].mean(axis=0)) < 1.5


def test_a_large_face_that_many_edges_pierce_takes_the_same_step():
    floor = np.array([[-3.0, -2, 0], [3, -2, 0], [0, 4, 0]]), np.array([[0, 1, 2]])
    vertices, faces = joined(floor, sheet(40, lambda x, y: (x, y, 0.04 + 0.05 * np.sin(9 * x))))
    freed = descended(vertices, faces)
    assert not crossings(freed, faces)
    assert abs(freed - vertices).max() < 0.1


@every_tangle
def test_two_derivatives(vertices, faces):
    vertices = vertices + np.random.default_rng(0).normal(0, 1e-3, vertices.shape)
    given = torch.tensor(vertices, requires_grad=True)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(
            lambda x: untangling_loss(x, faces), given, eps=1e-7, atol=1e-7, fast_mode=True
        )


def test_the_loss_is_positive_exactly_where_faces_cross():
    rng, faces = np.random.default_rng(0), [[0, 1, 2], [1, 0, 3], [2, 4, 5], [6, 7, 8]]
    batch = torch.tensor(rng.integers(0, 3, (80, 9, 3)), dtype=torch.float64, requires_grad=True)
    losses = untangling_loss(batch, faces)
    crossed = [crossings(x, faces) > 0 for x in batch]
    assert 0 < sum(crossed) < len(crossed)
    assert (losses > 0).tolist() == crossed
    assert torch.autograd.grad(losses.sum(), batch)[0].isfinite().all()
    assert losses[:9].tolist() == [untangling_loss(x, faces).item() for x in batch[:9]]


@pytest.mark.parametrize(
    ("vertices", "faces"),
    [torus(8), ball_and(1, 0.3, [0, 0, 0]), (np.empty((0, 3)), [])],
    ids=["ring", "a ball within a ball", "empty"],
)
def test_without_crossings_the_loss_and_its_gradient_are_zero(vertices, faces):
    assert untangling_loss(torch.tensor(vertices), faces).tolist() == 0
    assert not gradient(vertices, faces).any()


@pytest.mark.parametrize("name", ["a ball sunk past its middle", "a dent through a sheet"])
def test_winding_seams_place_and_scale_change_nothing(name):
    vertices, faces = TANGLES[name]
    vertices = vertices + np.random.default_rng(0).normal(0, 1e-3, vertices.shape)  # no ties
    expected = untangling_loss(torch.tensor(vertices), faces).item()
    for other in (
        (vertices, faces[:, ::-1]),
        soup(vertices[faces]),
        (posed(vertices, RIGID) + 1e6, faces),
    ):
        assert untangling_loss(torch.tensor(other[0]), other[1]).item() == pytest.approx(expected)
    for scale in (2.0**-400, 2.0**90):
        assert_allclose(gradient(vertices * scale, faces) / scale, gradient(vertices, faces))


def test_a_part_that_crosses_nothing_is_left_alone():
    vertices, faces = joined(TANGLES["boxes"], box_arrays([5] * 3, [6] * 3))
    slopes = gradient(vertices, faces)
    assert slopes[:16].any()
    assert not slopes[16:].any()
