import importlib.util
import re
from pathlib import Path

import pytest

from tests.gpu.conftest import ON_A_GPU
from tests.samples import run_python

EXAMPLE = Path(__file__).parents[2] / "examples/penetration_loss.py"


@pytest.mark.large
@pytest.mark.parametrize("device", ["cpu", "cuda"] if ON_A_GPU else ["cpu"])
def test_the_losses_free_the_limb(device):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    result = run_python(EXAMPLE, "--device", device)
    lines = re.findall(r"(\d+) pairs of faces cross, and no gap is under (0\.\d+)", result.stdout)
    assert len(lines) == 3, result.stderr
    assert int(lines[0][0]) > 20
    assert [(int(pairs), float(gap) >= 0.01) for pairs, gap in lines[1:]] == [(0, True)] * 2
