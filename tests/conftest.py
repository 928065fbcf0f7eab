import contextlib
import functools
import os

import pytest

from benchmarks import workloads

with contextlib.suppress(ImportError):  # the tests for a GPU run without it
    from hypothesis import settings

    # The first example of a test may compile kernels.
    settings.register_profile("carom", derandomize=True, deadline=None, database=None)
    settings.load_profile("carom")


@pytest.fixture(scope="session")
def data():
    """The folder of the public data. The test is skipped without it."""
    if "CAROM_DATA" not in os.environ or not (workloads.DATA / "meshes").is_dir():
        pytest.skip("CAROM_DATA does not name the public data")
    return workloads.DATA


@pytest.fixture(scope="session")
def public_mesh(data):
    """A function from a name to (vertices, faces)."""
    return functools.cache(workloads.load_mesh)
