import json

import numpy as np
import pytest

from tests.cli.conftest import _no_word_of_waiting  # noqa: F401
from tests.cli.test_commands import run
from tests.io.samples import model_part, package
from tests.samples import box_arrays


def assembly(*parts, unit="millimeter"):
    """A 3MF file of boxes, each given as (path, lower, upper)."""
    objects, children = [], {}
    for path, lower, upper in parts:
        corners, faces = box_arrays(lower, upper)
        vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in corners)
        triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces)
        group, _, name = path.rpartition("/")
        objects.append(
            f'<object id="{len(objects) + 1}" name="{name}"><mesh><vertices>{vertices}</vertices>'
            f"<triangles>{triangles}</triangles></mesh></object>"
        )
        children.setdefault(group, []).append(len(objects))
    tops = children.pop("", [])
    for group, numbers in children.items():
        components = "".join(f'<component objectid="{k}"/>' for k in numbers)
        objects.append(
            f'<object id="{len(objects) + 1}" name="{group}">'
            f"<components>{components}</components></object>"
        )
        tops.append(len(objects))
    build = "".join(f'<item objectid="{k}"/>' for k in tops)
    return package(model_part("".join(objects), build, f'unit="{unit}"'))


def pin(path, x, depth):
    """A pin that is sunk so deep into the top of `PLATE`."""
    return path, np.array([x, 2, 10 - depth]), np.array([x + 6, 8, 20])


PLATE = "frame/plate", np.zeros(3), np.array([100.0, 10, 10])


@pytest.fixture
def check(tmp_path):
    """Write an assembly of boxes and check it."""

    def checked(parts, *options, unit="millimeter"):
        (path := tmp_path / "kit.3mf").write_bytes(assembly(*parts, unit=unit))
        return run("check", path, *options)

    return checked


@pytest.fixture
def report(check):
    return lambda parts, *options, **unit: json.loads(
        check(parts, "--json", *options, **unit).stdout
    )
