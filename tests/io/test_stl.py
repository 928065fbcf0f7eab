import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.io.samples import TRIANGLES, binary_stl, names, text_stl, triangles


def test_each_solid_is_an_instance_and_no_vertex_is_merged(opened):
    text = text_stl("vertex one") + "solid none\nendsolid\n" + text_stl("").upper()
    model = opened("a.stl", text)
    assert names(model) == ["vertex one", ""]
    assert_array_equal(model.merged().faces.ravel(), np.arange(36))
    assert_array_equal(triangles(model), [*TRIANGLES, *TRIANGLES])


def test_normals_and_padding_are_ignored(opened):
    text = text_stl().replace("normal 0 0 0", "normal nan -1.#IND 0")
    assert_array_equal(triangles(opened("a.stl", text)), TRIANGLES)
    assert_array_equal(triangles(opened("a.stl", binary_stl(b"solid") + bytes(99))), TRIANGLES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (binary_stl(count=4), "the file holds more than the 4 triangles"),
        (binary_stl(corners=[*TRIANGLES[:5], np.full(9, np.nan)]), "triangle 5: a coordinate is"),
        (text_stl().replace("endloop\n", "", 1), "line 7: expected 'vertex' or 'endloop'"),
        (text_stl().replace("vertex 0.0 0.0 0.0\n", ""), "line 6: a facet has fewer than 3"),
        (text_stl() + "solid next\n", "line 45: the file is cut off"),
        (text_stl() + "facet\n", "line 45: expected 'solid'"),
        ("<html>\n", "line 1: expected 'solid', found '<html>'"),
    ],
    ids=range(7),
)
def test_refusals(refusal, content, cause):
    assert refusal("a.stl", content).startswith(cause)
