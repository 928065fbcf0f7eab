import pytest

trimesh = pytest.importorskip("trimesh")


@pytest.fixture
def cube():
    return trimesh.creation.box()


@pytest.fixture
def ring():
    return trimesh.creation.torus(1, 0.3, major_sections=16, minor_sections=8)
