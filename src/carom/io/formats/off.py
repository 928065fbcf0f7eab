"""The Object File Format of Geomview, as text. Colours and normals are skipped."""

import bisect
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
_LONGEST_COUNT = 20  # digits: more than any file has room for


def read_off(data: bytes) -> Model:
    """The file's one mesh."""
    text = plain_text(data)
    if keyword := _KEYWORD.match(text):
        text = text[: keyword.start(1)] + text[keyword.end(1) :]
    words = Words(text)
    lines, (vertex_count, face_count, *edges) = len(words.firsts), _counts(words)
    check_count("vertices", vertex_count, lines - 1)
    check_count("faces", face_count, lines - 1 - vertex_count)
    end = 1 + vertex_count + face_count
    vertices, face_lines = (
        words.vertices(np.arange(1, 1 + vertex_count)),
        np.arange(1 + vertex_count, end),
    )
    if end < lines and (wrapped := _wrapped_faces(words, 1 + vertex_count, face_count)):
        face_lines, end = wrapped
    else:
        stated = np.minimum(words.numbers(words.firsts[face_lines], np.int64), len(text))
        words.require(face_lines, stated + 1, "as many corners as the face states")
    # A list of edges may follow. Anything else would be faces that the counts leave out.
    if end < lines and [lines - end] != edges:
        raise InputError(f"{words.where(words.firsts[end])}: more lines than the header declares")

    firsts = words.firsts[face_lines]
    sizes = words.numbers(firsts, np.int64)
    if (sizes < 0).any():
        raise InputError(f"{words.where(firsts[sizes < 0][0])}: a face has a negative size")
    places = runs(firsts + 1, sizes)
    corners = words.numbers(places, np.int64)
    check_indices(corners, len(vertices), lambda row: words.where(places[row]))
    return Model.of(Geometry(vertices, triangulate(vertices, corners, sizes)))


def _counts(words: Words) -> list[int]:
    """The numbers of vertices, faces and perhaps edges, from the first line."""
    if not len(words.firsts):
        raise InputError("the file is cut off before its counts of vertices and faces")
    if words[0][0].isalpha() or words[0].endswith("OFF"):
        raise InputError(f"{words.where(0)}: expected 3D OFF as text, found {quoted(words[0])}")
    words.require(np.array([0]), 2, "the counts of vertices and faces")
    return words.numbers(np.arange(min(words.sizes[0], 3)), np.int64).tolist()


def _wrapped_faces(words: Words, line: int, count: int) -> tuple[Int64Array, int] | None:
    """The line on which each face begins, and the line after the last, if corners run across lines.

    A face begins a line, and its colour may follow on the line of its last corner. None is for a
    file that ends too soon to be read that way.
    """
    firsts, starts = words.firsts.tolist(), []
    total = firsts[-1] + int(words.sizes[-1])
    for _ in range(count):
        if line == len(firsts) or not words[firsts[line]].isdecimal():
            return None
        last = firsts[line] + int(words[firsts[line]][:_LONGEST_COUNT])
        if last >= total:
            return None
        starts.append(line)
        line = bisect.bisect_right(firsts, last, line)
    return np.array(starts, np.int64), line
