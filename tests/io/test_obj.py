import pytest
from numpy.testing import assert_array_equal

from tests.io.samples import TRIANGLES, VERTICES, lines, names, obj, triangles

POINTS = lines(VERTICES, "v ")


def test_everything_but_positions_and_faces_is_skipped(opened):
    model = opened(
        "a.obj",
        "# from C:\\models\\\nmtllib gone.mtl\nv 0 0 0 1\nv 1 0 0 .5 .5 .5\nv +0 1E0 \\\n 0# top\n"
        "vt 0 0\nvn 0 0 1\nusemtl red\ns off\np 1\nl 1 2\n"
        "f 1/1 2/1 3/1\nf 3//1 2//1 1//1\nf 2/1/1 \\\n3/1/1 1/1/1 # last\n",
    )
    assert model.merged().vertices.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
    assert model.merged().faces.tolist() == [[0, 1, 2], [2, 1, 0], [1, 2, 0]]


def test_negative_indices_count_back_from_their_line(opened):
    model = opened("a.obj", POINTS + "f -3 -2 -1\n" + POINTS + "f -1 1 -10\n")
    assert model.merged().faces.tolist() == [[2, 3, 4], [9, 0, 0]]


def test_objects_hold_only_their_vertices_and_the_whole_keeps_all(opened):
    faces = "f 1 2 3\no none\no bolt # M4\ng x\nf 5 2 3\ng y\nf 2 3 5\no bolt\nf 1 2 5\n"
    model = opened("a.obj", POINTS + faces)
    assert names(model) == ["", "bolt", "bolt"]
    bolt = model.instances[1].geometry
    assert_array_equal(bolt.vertices, VERTICES[[1, 2, 4]])
    assert bolt.faces.tolist() == [[2, 0, 1], [0, 1, 2]]
    assert_array_equal(model.merged().vertices, VERTICES)
    assert model.merged().faces.tolist() == [[0, 1, 2], [4, 1, 2], [1, 2, 4], [0, 1, 4]]


def test_a_group_named_again_is_one_instance(opened):
    model = opened("a.obj", POINTS + "g a\nf 1 2 3 4\ng b\nf 1 2 5\ng a\nf 2 3 5\n")
    assert names(model) == ["a", "b"]
    assert [len(each.geometry.faces) for each in model.instances] == [3, 1]
    assert model.merged().faces[2:].tolist() == [[0, 1, 4], [1, 2, 4]]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("f 1 2 6\n", "vertex index 6 is out of range"),
        ("f 0 1 2\n", "vertex index 0 is out of range"),
        ("f 1 2 -6\n", "vertex index -6 is out of range"),
        ("f 1 2 3.5\n", "expected a whole number"),
        ("f 1 2 " + "9" * 30 + "\n", "expected a whole number"),
        ("f 1 2", "cut off"),
        ("f 1/1/1 2/2/2 3/3", "cut off"),
        ("f 1/1 2/2 3/", "cut off"),
        ("vn 0 0", "cut off"),
        ("v1.0 2 3\n", "not an OBJ statement"),
        ("surf 0 1 0 1 1 2 3 4\n", "free-form surfaces"),
    ],
)
def test_refusals(refusal, ending, cause):
    message = refusal("a.obj", POINTS + "f 1 2 3\n" + ending)
    assert message.startswith("line 7: ")
    assert cause in message


def test_a_face_of_two_corners_adds_no_triangle(opened):
    assert_array_equal(triangles(opened("a.obj", obj() + "f 1 2\n")), TRIANGLES)


def test_a_name_that_ends_in_the_byte_of_a_backslash_keeps_the_next_line(opened):
    text = obj().encode().replace(b"f ", "usemtl 表\nf ".encode("shift_jis"), 1)
    assert b"\\\n" in text
    assert_array_equal(triangles(opened("a.obj", text)), TRIANGLES)
