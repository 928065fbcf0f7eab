"""The Object File Format of Geomview, as text. Colours and normals are skipped."""

import re

import numpy as np

from carom.io.checks import check_count, check_indices
from carom.io.encoding import plain_text
from carom.io.messages import quoted
from carom.io.model import Geometry, Model
from carom.io.polygons import triangulate
from carom.io.ragged import runs
from carom.io.words import Words
from carom.runtime.arrays import Int64Array
from carom.runtime.errors import InputError

# The keyword is optional, and some data sets run it into the counts: "OFF490 518 0".
_KEYWORD = re.compile(rb"(?:\s|#.*)*+((?:ST)?C?N?OFF)", re.IGNORECASE)


def read_off(data: bytes) -> Model:
    """The file's one mesh."""
    text = plain_text(data)
    if keyword := _KEYWORD.match(text):
        text = text[: keyword.start(1)] + text[keyword.end(1) :]
    words = Words(text)
    vertex_lines, face_lines = _sections(words)
    vertices = words.vertices(vertex_lines)

    firsts = words.firsts[face_lines]
    sizes = words.numbers(firsts, np.int64)
    if (sizes < 0).any():
        raise InputError(f"{words.where(firsts[sizes < 0][0])}: a face has a negative size")
    words.require(
        face_lines, np.minimum(sizes, len(text)) + 1, "as many corners as the face states"
    )
    places = runs(firsts + 1, sizes)
    corners = words.numbers(places, np.int64)
    check_indices(corners, len(vertices), lambda row: words.where(places[row]))
    return Model.of(Geometry(vertices, triangulate(vertices, corners, sizes)))


def _sections(words: Words) -> tuple[Int64Array, Int64Array]:
    """The lines of the vertices and those of the faces, as the first line counts them."""
    lines = len(words.firsts) - 1
    if lines < 0:
        raise InputError("the file is cut off before its counts of vertices and faces")
    if words[0][0].isalpha() or words[0].endswith("OFF"):
        raise InputError(f"{words.where(0)}: expected 3D OFF as text, found {quoted(words[0])}")
    words.require(np.array([0]), 2, "the counts of vertices and faces")
    vertices, faces, *edges = words.numbers(np.arange(min(words.sizes[0], 3)), np.int64).tolist()
    check_count("vertices", vertices, lines)
    check_count("faces", faces, lines - vertices)
    end = 1 + vertices + faces
    # A list of edges may follow. Anything else would be faces that the counts leave out.
    if end <= lines and [lines + 1 - end] != edges:
        raise InputError(f"{words.where(words.firsts[end])}: more lines than the header declares")
    return np.arange(1, 1 + vertices), np.arange(1 + vertices, end)
