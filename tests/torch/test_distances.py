import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import carom
from carom.cli.models import sphere, torus
from carom.torch import contact_distances, signed_distance
from tests.queries.point_samples import RIGID, TURN, every_scale
from tests.samples import box_arrays, joined, posed
from tests.torch.samples import sheet

torch = pytest.importorskip("torch")

RNG = np.random.default_rng(0)
CUBE, CUBE_FACES = box_arrays([-1] * 3, [1] * 3)
POINTS = RNG.uniform(-1.4, 1.4, (12, 3))


def rough(vertices, faces):
    return vertices + np.random.default_rng(1).normal(0, 0.05, vertices.shape), faces


def leaf(array):
    return torch.tensor(array, dtype=torch.float64, requires_grad=True)


def check_two_orders(function, *inputs):
    assert torch.autograd.gradcheck(function, inputs, atol=1e-7, rtol=1e-5, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, atol=1e-6, rtol=1e-4, fast_mode=True)


@pytest.mark.parametrize(
    ("vertices", "faces", "solid"),
    [
        (*rough(*torus(5)), None),
        (*rough(CUBE, CUBE_FACES[:, ::-1].copy()), None),
        (*rough(CUBE, CUBE_FACES[2:]), None),
        (*rough(CUBE, CUBE_FACES[2:]), True),
    ],
    ids=["ring", "wound inward", "open", "open solid"],
)
def test_signed_distances_and_two_derivatives(vertices, faces, solid):
    points = RNG.uniform(-1.6, 1.6, (200, 3))
    mesh = carom.Mesh(vertices, faces, solid=solid)
    corners_used = (carom.closest_points(mesh, points).barycentric > 0).sum(axis=1)
    assert set(corners_used) == {1, 2, 3}
    found = signed_distance(leaf(vertices), faces, leaf(points), solid=solid)
    assert_array_equal(found.detach(), carom.signed_distance(mesh, points))
    check_two_orders(
        lambda v, p: signed_distance(v, faces, p, solid=solid), leaf(vertices), leaf(points)
    )


def test_the_way_out_of_overlapping_shells_may_end_on_a_crease_or_a_corner():
    halves = [np.roll([2, 1.5, 0.5], k) for k in range(3)]
    vertices, faces = rough(*joined(*(box_arrays(-half, half) for half in halves)))
    points, mesh = RNG.uniform(-0.8, 0.8, (200, 3)), carom.Mesh(vertices, faces)
    expected, near = carom.signed_distance(mesh, points), carom.closest_points(mesh, points)
    ends = (points - expected[:, None] * near.gradient)[-expected > near.distance]
    shells = [carom.Mesh(vertices[8 * k : 8 * k + 8], CUBE_FACES) for k in range(3)]
    assert set(sum(carom.closest_points(x, ends).distance < 1e-12 for x in shells)) == {1, 2, 3}
    assert_array_equal(signed_distance(leaf(vertices), faces, points).detach(), expected)
    check_two_orders(lambda v, p: signed_distance(v, faces, p), leaf(vertices), leaf(points))


def test_between_blocks_that_share_a_face_the_gradient_leads_out():
    vertices, faces = joined(box_arrays([0, 0, 0], [4, 4, 4]), box_arrays([4, 0, 0], [8, 4, 4]))
    points = leaf([[4, 2, 3], [3.75, 1, 2], [4, 2, 3]])
    signed_distance(vertices, faces, points).sum().backward()
    assert_allclose(points.grad, [[0, 0, 1], [0, -1, 0], [0, 0, 1]], atol=1e-15)


@pytest.mark.parametrize("matrix", [np.eye(4), RIGID], ids=["upright", "slanted"])
def test_where_ways_out_are_equally_long_the_gradient_follows_one(matrix):
    rng = np.random.default_rng(0)
    blocks = [box_arrays(x, x + rng.integers(1, 3, 3)) for x in rng.integers(0, 4, (14, 3))]
    (vertices, faces), points = joined(*blocks), posed(rng.integers(0, 15, (2000, 3)) / 3, matrix)
    vertices, given = posed(vertices, matrix), leaf(points)
    signed_distance(vertices, faces, given).sum().backward()
    expected = carom.closest_points(carom.Mesh(vertices, faces), points).gradient
    assert_allclose(given.grad, expected, atol=1e-12)


def test_on_the_surface_the_gradient_is_a_normal():
    vertices = leaf(posed(CUBE, RIGID))
    points = leaf(posed(np.vstack([[1, 0.3, 0.1], [1, 0, 0], [1, 1, 0], CUBE]), RIGID))
    signed_distance(vertices, CUBE_FACES, points).sum().backward()
    own = points.grad.numpy() @ TURN
    assert_allclose(own[:2], [[1, 0, 0]] * 2, atol=1e-14)
    assert_allclose((own[3:] * CUBE).sum(axis=1), 1, atol=1e-14)
    assert_allclose(vertices.grad.sum(dim=0), -points.grad.sum(dim=0), atol=1e-14)


def test_faces_of_no_area_have_finite_derivatives():
    vertices, faces = leaf([[0, 0, 0], [1, 1, 0], [2, 2, 0], [5, 0, 0]]), [[0, 1, 2], [3, 3, 3]]
    points = leaf([[2, 0, 0], [5, 0, 1], [1, 1, 0]])
    total = signed_distance(vertices, faces, points).sum()
    slopes = torch.autograd.grad(total, (vertices, points), create_graph=True)
    assert_allclose(slopes[1].detach(), [[0.5**0.5, -(0.5**0.5), 0], [0, 0, 1], [0, 0, 0]])
    assert torch.autograd.grad(slopes[0].square().sum(), vertices)[0].isfinite().all()


@every_scale
def test_scale_changes_no_gradient(scale):
    def gradients(scale):
        vertices, points = leaf(rough(CUBE, None)[0] * scale), leaf(POINTS * scale)
        total = signed_distance(vertices, CUBE_FACES, points).sum()
        total += contact_distances(vertices, CUBE_FACES, 2 * scale).sum()
        return torch.cat(torch.autograd.grad(total, (vertices, points)))

    assert_allclose(gradients(scale), gradients(1), atol=1e-13)


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")  # within PyTorch
def test_forward_mode_and_the_transforms_of_torch_func():
    def total(points):
        return signed_distance(CUBE, CUBE_FACES, points).sum()

    point = torch.tensor([[4.0, 5, 0.3]], dtype=torch.float64)  # 5 from an edge along z
    curvature = np.outer([4, -3, 0], [4, -3, 0]) / 125
    assert_allclose(torch.func.grad(total)(point), [[0.6, 0.8, 0]], atol=1e-15)
    assert_allclose(
        torch.autograd.functional.hessian(total, point).squeeze(), curvature, atol=1e-15
    )
    assert_allclose(torch.func.hessian(total)(point).squeeze(), curvature, atol=1e-15)
    with pytest.raises(carom.InputError, match="leading axis"):
        torch.vmap(total)(point[None])


def test_batches_of_meshes_and_of_points():
    meshes, clouds = leaf(np.array([CUBE, CUBE / 2])), leaf(np.array([POINTS, -POINTS]))
    table = [[signed_distance(v, CUBE_FACES, p).tolist() for p in clouds] for v in meshes]
    assert signed_distance(meshes, CUBE_FACES, clouds).tolist() == [table[0][0], table[1][1]]
    for mesh, cloud in ((meshes[0], clouds[0]), (meshes[:1], clouds[:1])):
        assert signed_distance(mesh, CUBE_FACES, clouds).tolist() == table[0]
        assert signed_distance(meshes, CUBE_FACES, cloud).tolist() == [table[0][0], table[1][0]]
    check_two_orders(
        lambda v, p: signed_distance(v, CUBE_FACES, p),
        leaf(rough(meshes.detach().numpy(), None)[0]),
        clouds,
    )


def two_sheets(gap):
    return joined(sheet(4, lambda x, y: (x, y, 0 * x)), sheet(4, lambda x, y: (x, y, gap + 0 * x)))


def test_contact_distances_and_two_derivatives():
    vertices, faces = rough(*two_sheets(0.3))
    near = carom.contacts(carom.Mesh(vertices, faces), within=0.5)
    assert (
        len({(kind, n) for kind, n in zip(near.kind, (near.weights != 0).sum(axis=1), strict=True)})
        == 6
    )
    assert_array_equal(contact_distances(leaf(vertices), faces, 0.5).detach(), near.distance)
    check_two_orders(lambda v: contact_distances(v, faces, 0.5), leaf(vertices))


def test_parallel_edges_push_straight_apart():
    vertices, faces = two_sheets(0.125)
    vertices = leaf(posed(vertices, RIGID))
    distances = contact_distances(vertices, faces, 0.2)
    distances.sum().backward()
    assert_allclose(vertices.grad[16:].sum(dim=0), len(distances) * TURN[:, 2], atol=1e-9)


def test_a_pair_that_touches_has_no_gradient():
    vertices = leaf([[0, 0, 0], [4, 0, 0], [0, 4, 0], [1, 1, 0], [1, 2, 3], [2, 1, 3]])
    distances = contact_distances(vertices, [[0, 1, 2], [3, 4, 5]], 0.5)
    assert distances.tolist() == [0]
    assert not torch.autograd.grad(distances.sum(), vertices)[0].any()


def test_short_rows_of_contacts_are_filled_up_with_the_limit():
    faces, batch = (
        two_sheets(1)[1],
        leaf(np.array([rough(*two_sheets(x))[0] for x in (0.3, 0.2, 9)])),
    )
    found = contact_distances(batch, faces, 0.25)
    rows = [contact_distances(x, faces, 0.25).tolist() for x in batch]
    assert 0 == len(rows[2]) < len(rows[0]) < len(rows[1])
    assert found.tolist() == [row + [0.25] * (len(rows[1]) - len(row)) for row in rows]
    check_two_orders(lambda v: contact_distances(v, faces, 0.25), batch)


def test_empty_input_gives_an_empty_result_that_can_be_differentiated():
    cube, nothing, no_batch = leaf(CUBE), leaf(np.empty((0, 3))), leaf(np.empty((0, 8, 3)))
    for found, shape in (
        (signed_distance(cube, CUBE_FACES, nothing), (0,)),
        (signed_distance(no_batch, CUBE_FACES, POINTS), (0, 12)),
        (contact_distances(leaf(sphere(1)[0]), sphere(1)[1], 0.01), (0,)),
        (contact_distances(no_batch, CUBE_FACES, 1), (0, 0)),
    ):
        assert found.shape == shape
        found.sum().backward()
    assert signed_distance(nothing, [], cube).tolist() == [np.inf] * 8
