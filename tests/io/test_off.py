import pytest
from numpy.testing import assert_array_equal

from tests.io.samples import TRIANGLES, counted_rows, off, triangles


@pytest.mark.parametrize("header", ["OFF 5 5 0", "OFF5 5 0", "5 5", "# a\nCOFF\n# b\n5 5 0 # c"])
def test_headers_and_colours(opened, header):
    rows = counted_rows().replace("\n", " 255 0 0 255\n")
    assert_array_equal(triangles(opened("a.off", f"{header}\n{rows}")), TRIANGLES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("OFF", "4OFF", "line 1: expected 3D OFF as text"),
        ("5 5 8", "5 4 8", "line 12: more lines than the header declares"),
        ("3 0 3 4", "3 0 3 5", "line 12: vertex index 5 is out of range"),
        ("3 1 0 4", "9000000000 1 0 4", "line 9: expected as many corners"),
        ("3 1 0 4", "-3 1 0 4", "line 9: a face has a negative size"),
    ],
)
def test_refusals(refusal, old, new, cause):
    assert refusal("a.off", off().replace(old, new)).startswith(cause)


def test_indices_may_run_across_lines(opened):
    text = off().replace("4 0 1 2 3", "4\n0 1\n2 3 255 0 0").replace("3 0 3 4", "3 0\n3 4")
    assert text.count("\n") == off().count("\n") + 3
    assert_array_equal(triangles(opened("a.off", text)), TRIANGLES)
