import importlib.util
import re
from pathlib import Path

import pytest

from tests.gpu.conftest import ON_A_GPU
from tests.samples import run_python

EXAMPLE = Path(__file__).parents[2] / "examples/penetration_loss.py"


@pytest.mark.large
@pytest.mark.parametrize("device", ["cpu", "cuda"] if ON_A_GPU else ["cpu"])
def test_the_loss_pushes_the_fold_apart(device):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    result = run_python(EXAMPLE, "--device", device)
    assert result.stdout.endswith(", and 0 pairs of faces cross.\n"), result.stderr
    before, after = map(float, re.findall(r"at (0\.\d+)", result.stdout))
    assert before < 0.01 < 0.04 < after
