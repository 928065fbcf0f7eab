"""What all of `carom.torch` does with its arguments."""

import sys

import numpy as np
import pytest

import carom
from carom.torch import contact_distances, signed_distance, untangling_loss
from tests.samples import run_python
from tests.torch.samples import TANGLES

torch = pytest.importorskip("torch")

VERTICES, FACES = TANGLES["boxes"]
every_call = pytest.mark.parametrize(
    "call",
    [
        lambda vertices, faces=FACES: signed_distance(vertices, faces, VERTICES * 0.9 + 0.03),
        lambda vertices, faces=FACES: contact_distances(vertices, faces, 0.35),
        lambda vertices, faces=FACES: untangling_loss(vertices, faces),
    ],
    ids=["signed_distance", "contact_distances", "untangling_loss"],
)


def test_pytorch_is_imported_only_by_a_call(monkeypatch):
    script = "import sys, carom; carom.torch.signed_distance; print('torch' in sys.modules)"
    assert run_python("-c", script).stdout == "False\n"
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="needs PyTorch"):
        untangling_loss(VERTICES, FACES)


@every_call
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_narrow_dtype_is_kept_and_only_the_results_are_rounded(call, dtype):
    narrow = torch.tensor(np.array([VERTICES] * 2)).to(dtype).requires_grad_()
    wide = narrow.detach().double().requires_grad_()
    with torch.autocast("cpu"):
        found = call(narrow)
    expected = call(wide)
    for result in (found, expected):
        result.sum().backward()
    assert found.dtype == narrow.grad.dtype == dtype
    assert torch.equal(found, expected.to(dtype))
    assert torch.equal(narrow.grad, wide.grad.to(dtype))
    assert narrow.grad.any()


def test_two_dtypes_give_the_wider():
    vertices = torch.tensor(VERTICES)
    assert signed_distance(vertices.half(), FACES, vertices.float()).dtype == torch.float32


@every_call
def test_layout_and_the_type_of_the_faces_change_nothing(call):
    vertices = torch.tensor(VERTICES)
    for faces in (FACES.tolist(), torch.tensor(FACES).int(), torch.tensor(FACES).T.contiguous().T):
        assert torch.equal(call(vertices.T.contiguous().T, faces), call(vertices))
    with torch.inference_mode():
        found = call(vertices.clone())
    assert torch.equal(found, call(vertices))


@every_call
def test_bad_input_is_named(call):
    vertices = torch.tensor(VERTICES)
    spoiled = torch.stack([vertices, vertices])
    spoiled[1, 3, 0] = torch.nan
    for given, faces, message in (
        (VERTICES, FACES, "must be a tensor of floating-point"),
        (vertices.long(), FACES, "must be a tensor of floating-point"),
        (vertices[:, :2], FACES, r"vertices must have shape .* not \(16, 2\)"),
        (vertices[None, None], FACES, "vertices must have shape"),
        (vertices.to_sparse(), FACES, "vertices must be a dense tensor"),
        (vertices.to("meta"), FACES, "vertices is on meta"),
        (spoiled, FACES, "row 1 of the batch, vertices: vertex 3"),
        (vertices, FACES + 1, "faces: face"),
        (vertices, FACES[None], "faces must have shape"),
    ):
        with pytest.raises(carom.InputError, match=message):
            call(given, faces)


def test_bad_options_are_named():
    vertices = torch.tensor(VERTICES)
    with pytest.raises(carom.InputError, match="batch of 2 and points is one of 3"):
        signed_distance(vertices.expand(2, -1, -1), FACES, vertices.expand(3, -1, -1))
    with pytest.raises(carom.InputError, match="within"):
        contact_distances(vertices, FACES, -1)
    with pytest.raises(carom.TooManyPairs):
        untangling_loss(vertices, FACES, max_pairs=1)
