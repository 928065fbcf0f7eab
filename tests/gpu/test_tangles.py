"""The part of `carom.torch` that needs no tensors, and the rest where there is a real GPU."""

import numpy as np
import pytest

import carom
from carom.torch.tangles import find_springs
from tests.gpu.conftest import ON_A_GPU
from tests.torch.samples import TANGLES

VERTICES, FACES = TANGLES["a ball sunk past its middle"]


def test_a_mesh_on_the_device_has_the_same_springs(gpu):
    mesh = carom.Mesh(VERTICES, FACES)
    found, expected = (
        find_springs(x, carom.self_intersections(x).pairs, 1) for x in (gpu(mesh), mesh)
    )
    assert len(expected.depths)
    np.testing.assert_equal(found, expected)


@pytest.mark.skipif(not ON_A_GPU, reason="PyTorch has no stand-in for a GPU")
def test_tensors_stay_on_the_device():
    torch = pytest.importorskip("torch")
    for call in (
        lambda x: carom.torch.signed_distance(x, FACES, 0.9 * x),
        lambda x: carom.torch.contact_distances(x, FACES, 0.02),
        lambda x: carom.torch.untangling_loss(x, FACES),
    ):
        given = [torch.tensor(VERTICES, device=x, requires_grad=True) for x in ("cuda", "cpu")]
        found, expected = map(call, given)
        assert found.device == given[0].device
        torch.testing.assert_close(found.cpu(), expected)
        (found.sum().cpu() + expected.sum()).backward()
        torch.testing.assert_close(given[0].grad.cpu(), given[1].grad)
