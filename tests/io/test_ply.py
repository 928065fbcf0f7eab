import struct

import pytest
from numpy.testing import assert_array_equal

import carom
from tests.io.samples import (
    FACES,
    POLYGONS,
    TRIANGLES,
    VERTICES,
    binary_ply,
    lines,
    text_ply,
    triangles,
)

RICH_HEADER = """ply
format {} 1.0
comment naïve end_header
element edge 1
property list uint short ends
element face 6
property uchar flags
property list ushort uint vertex_index
property list uchar float texcoord
element vertex 5
property double z
property uchar red
property float x
property float y
end_header
"""


@pytest.mark.parametrize("order", [None, "<", ">"])
def test_extra_properties_and_elements_in_any_order(opened, order):
    rows = [("I2h", [2, 0, 1])]
    for i, corners in enumerate([*POLYGONS, [0, 1]]):
        rows.append((f"BH{len(corners)}IB{i}f", [7, len(corners), *corners, i, *[0.5] * i]))
    rows += [("dBff", [z, 9, x, y]) for x, y, z in VERTICES]
    if order:
        encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
        body = b"".join(struct.pack(order + layout, *row) for layout, row in rows)
    else:
        encoding, body = "ascii", lines(row for _, row in rows).encode()
    merged = opened("a.ply", RICH_HEADER.format(encoding).encode("latin-1") + body).merged()
    assert_array_equal(merged.vertices, VERTICES)
    assert_array_equal(merged.faces, FACES)


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_line_endings_of_a_binary_header(opened, ending):
    assert_array_equal(
        triangles(opened("a.ply", binary_ply().replace(b"\n", ending, 9))), TRIANGLES
    )


def test_a_triangle_before_a_quad(opened):
    model = opened("a.ply", binary_ply(polygons=POLYGONS[1:] + POLYGONS[:1]))
    assert_array_equal(model.merged().faces, [*FACES[2:], *FACES[:2]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (binary_ply(polygons=[[0, 1, 2, 3], [5, 0, 1]]), "face 1: vertex index 5 is out of range"),
        (binary_ply().replace(b"face 5", b"face 4"), "the file holds more data"),
        (text_ply().replace("3 0 3 4", "3 0 3 -1"), "line 19: vertex index -1 is out of range"),
        (text_ply().replace("3 1 0 4", "3 1 0 4 2"), "line 16: more than the numbers"),
        (text_ply().replace("face 5", "face 4"), "line 19: more lines than the header declares"),
        (text_ply().replace("float y", "real y"), "line 5: cannot read 'property real y'"),
        (text_ply().replace("float y", "float w"), "the header declares no vertices with"),
        (text_ply().replace("vertex_indices", "corners"), "the faces have no list"),
        (text_ply().replace("face", "tristrips"), "triangle strips are not read"),
    ],
    ids=range(9),
)
def test_refusals(refusal, content, cause):
    assert refusal("a.ply", content).startswith(cause)


def test_a_file_of_meshlab_whose_rows_have_more_colours_than_its_header(data):
    mesh = carom.load(data / "cad/fuze_ascii.ply")
    assert (len(mesh.vertices), len(mesh.faces), mesh.closed) == (502, 1000, True)
