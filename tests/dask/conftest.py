import pytest

dask = pytest.importorskip("dask")


@pytest.fixture(autouse=True)
def _one_thread():
    """Tests that want a cluster pass it to `compute`."""
    with dask.config.set(scheduler="synchronous"):
        yield
