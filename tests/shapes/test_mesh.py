import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest

import carom
from carom.runtime.stored import FORMAT_VERSION
from tests.samples import box, box_arrays, joined, l_prism, soup

VERTICES, FACES = box_arrays((0, 0, 0), (1, 2, 3))


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "column slice": lambda array: np.hstack([array, array])[:, 3:],
    "negative stride": lambda array: array[::-1].copy()[::-1],
    "read-only": frozen,
    "float16": lambda array: array.astype(np.float16),
    "float32": lambda array: array.astype(np.float32),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "uint8": lambda array: array.astype(np.uint8),
    "uint64": lambda array: array.astype(np.uint64),
    "fractions": lambda array: [[Fraction(x) for x in row] for row in array.tolist()],
    "dlpack": OnlyDLPack,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_mesh(layout):
    mesh = carom.Mesh(LAYOUTS[layout](VERTICES), LAYOUTS[layout](FACES))
    assert np.array_equal(mesh.vertices, VERTICES)
    assert np.array_equal(mesh.faces, FACES)
    assert (mesh.vertices.dtype, mesh.faces.dtype) == (np.float64, np.int64)
    assert carom.collides(mesh, mesh.at(position=[[1, 0, 0], [1.5, 0, 0]])).tolist() == [
        True,
        False,
    ]


def test_the_input_is_copied_and_the_arrays_are_read_only():
    vertices, faces = VERTICES.copy(), FACES.copy()
    mesh = carom.Mesh(vertices, faces)
    vertices[:], faces[:] = 7, 0
    assert np.array_equal(mesh.vertices, VERTICES)
    assert np.array_equal(mesh.faces, FACES)
    for array in (mesh.vertices, mesh.faces, mesh.edges, mesh.bounds):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_edges_and_bounds():
    mesh = carom.Mesh(
        [[0, 0, 0], [1, 0, 0], [0, 2, 0], [1, 2, -1], [9, 9, 9]], [[2, 1, 0], [1, 3, 2], [3, 3, 1]]
    )
    assert mesh.edges.tolist() == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]
    assert mesh.bounds.tolist() == [[0, 0, -1], [1, 2, 0]]


@pytest.mark.parametrize(
    ("arrays", "closed"),
    [
        ((VERTICES, FACES), True),
        ((VERTICES, FACES[1:]), False),
        (soup(VERTICES[FACES]), True),
        (
            soup(
                np.where(np.arange(12)[:, None, None] % 2, -(0 - VERTICES[FACES]), VERTICES[FACES])
            ),
            True,
        ),
        ((VERTICES, np.vstack([FACES[:1, ::-1], FACES[1:]])), True),
        ((VERTICES, np.vstack([FACES, [[0, 0, 7], [3, 3, 3]]])), True),
        ((VERTICES, np.vstack([FACES, FACES[:1]])), False),
        (joined((VERTICES, FACES), (VERTICES + [1, 2, 0], FACES)), True),
    ],
    ids=["box", "hole", "soup", "signed zeros", "flipped", "collapsed", "doubled", "shared edge"],
)
def test_closed_means_an_even_number_of_faces_at_each_edge(arrays, closed):
    mesh = carom.Mesh(*arrays)
    assert (mesh.closed, mesh.solid) == (closed, closed)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_answers_as_the_original(clone):
    small = box((0.25,) * 3, (0.75,) * 3)
    assert carom.collides(clone(carom.Mesh(*l_prism())), small)
    assert not carom.collides(clone(carom.Mesh(*l_prism(), solid=False)), small)
    placed = clone(small.at(position=[[0, 0, 0], [2.5, 2.5, 0]]))
    assert carom.collides(carom.Mesh(*l_prism()), placed).tolist() == [True, False]


def test_a_pickle_holds_the_inputs_and_a_version():
    state = box().__getstate__()
    assert state["version"] == FORMAT_VERSION
    assert len(pickle.dumps(box())) < 1000
    with pytest.raises(carom.InputError, match="format version 99"):
        box().__setstate__(state | {"version": 99})


def changed(array, row, value):
    array = array.astype(type(value))
    array[row, 1] = value
    return array


@pytest.mark.parametrize(
    ("vertices", "faces", "message"),
    [
        (changed(VERTICES, 3, np.nan), FACES, "vertex 3 .*finite"),
        (changed(VERTICES, 5, -np.inf), FACES, "vertex 5 .*finite"),
        (changed(VERTICES, 2, 1e31), FACES, "vertex 2 .*1e\\+30"),
        (VERTICES, changed(FACES, 4, 8), "face 4 .*8 vertices"),
        (VERTICES, changed(FACES, 6, -1), "face 6 .*8 vertices"),
        (VERTICES, changed(FACES, 1, 2**32), "face 1 .*8 vertices"),
        (VERTICES, changed(FACES, 7, 0.5), "faces: row 7 .*integers"),
        (VERTICES, changed(FACES, 7, np.nan), "faces: row 7 .*integers"),
        (VERTICES[:, :2], FACES, r"vertices must have shape \(n, 3\), not \(8, 2\)"),
        (VERTICES, FACES.ravel(), r"faces must have shape \(n, 3\)"),
        ([[0, 0, 0], [1, 0]], FACES, "vertices cannot be read as an array"),
        (VERTICES * 1j, FACES, "vertices must be an array of real numbers"),
        (None, FACES, "vertices must be an array of real numbers, not NoneType"),
        ([["0", "0", "0"]], [], "vertices must be an array of real numbers"),
        (np.ma.masked_greater(VERTICES, 2), FACES, "masked"),
        ([], FACES, "face 0 .*0 vertices"),
    ],
)
def test_bad_input_is_named(vertices, faces, message):
    with pytest.raises(carom.InputError, match=message):
        carom.Mesh(vertices, faces)


def test_solid_must_be_a_bool():
    with pytest.raises(carom.InputError, match="solid must be True or False"):
        box(solid="no")


def test_a_trimesh_is_accepted_and_its_changes_are_seen():
    trimesh = pytest.importorskip("trimesh")
    theirs = trimesh.creation.box()
    probe = box().at(position=[3, 0, 0])
    assert not carom.collides(theirs, probe)
    theirs.vertices[:, 0] *= 5
    assert carom.collides(probe, theirs)


def test_vertices_without_faces_get_a_warning_once():
    with pytest.warns(UserWarning, match="only its faces.*spheres") as caught:
        cloud = carom.Mesh(np.eye(3), [])
    assert caught[0].filename == __file__
    pickle.loads(pickle.dumps(cloud)).update(2 * np.eye(3))
    with pytest.warns(UserWarning, match="no faces"):
        cloud.update(np.eye(3), [])
