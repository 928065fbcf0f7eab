"""Wavefront OBJ. Only positions and faces are read, so material files are never opened."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from carom.io.checks import check_indices
from carom.io.encoding import narrowed, plain_text
from carom.io.messages import quoted
from carom.io.model import Geometry, Instance, Model
from carom.io.polygons import triangulate
from carom.io.ragged import runs
from carom.io.words import Words
from carom.runtime.arrays import Int64Array
from carom.runtime.errors import InputError

_STATEMENT = re.compile(rb"[a-z][a-z_]+\d?|[a-z]")


def read_obj(data: bytes) -> Model:
    """An instance for each object, or for each group if the file names no object."""
    # With no counts and no end mark, nothing else would show that a crash has blanked the end.
    if narrowed(data).endswith(b"\0\0"):
        raise InputError("the file ends in zero bytes: it is binary or damaged")
    words = Words(plain_text(data))
    keywords = words.keywords()
    vertex_lines, face_lines = np.flatnonzero(keywords == b"v"), np.flatnonzero(keywords == b"f")
    _check_statements(words, keywords)
    vertices = words.vertices(vertex_lines, skip=1)
    corners = _corners(words, face_lines, vertex_lines)
    _check_last_line(words, keywords)
    sizes = words.sizes[face_lines] - 1
    whole = Geometry(vertices, triangulate(vertices, corners, sizes))
    parts = _parts(words, keywords, np.repeat(face_lines, np.maximum(sizes - 2, 0)))
    return Model([Instance(name, whole.subset(faces)) for name, faces in parts], whole=whole)


def _check_statements(words: Words, keywords: NDArray[np.bytes_]) -> None:
    """Exporters add statements of their own, but skipping a damaged line would renumber faces."""
    others = np.flatnonzero(~np.isin(keywords, [b"v", b"f", b"vt", b"vn"]))
    distinct, firsts = np.unique(keywords[others], return_index=True)
    for line, keyword in sorted(zip(others[firsts], distinct, strict=True)):
        word = words.firsts[line]
        if keyword == b"surf":
            raise InputError(f"{words.where(word)}: free-form surfaces are not read; export a mesh")
        if not _STATEMENT.fullmatch(keyword):
            raise InputError(f"{words.where(word)}: {quoted(words[word])} is not an OBJ statement")


def _corners(words: Words, face_lines: Int64Array, vertex_lines: Int64Array) -> Int64Array:
    """The vertex numbers of all faces, from 0 and end to end."""
    words.require(face_lines, 2, "the corners of a face")
    sizes = words.sizes[face_lines] - 1
    places = runs(words.firsts[face_lines] + 1, sizes)
    corners = words.numbers(places, np.int64, until=b"/")
    if (corners < 0).any():
        # -1 is the last vertex before the face. One that reaches too far is left for the message.
        earlier = np.repeat(np.searchsorted(vertex_lines, face_lines), sizes)
        corners = np.where((corners < 0) & (corners >= -earlier), corners + earlier + 1, corners)
    check_indices(corners, len(vertex_lines), lambda row: words.where(places[row]), base=1)
    return corners - 1


def _check_last_line(words: Words, keywords: NDArray[np.bytes_]) -> None:
    """OBJ has no counts and no end mark: only an unfinished last line shows a cut."""
    if not len(keywords) or words.text[-1:] == b"\n":
        return
    first, size = words.firsts[-1], words.sizes[-1]
    if keywords[-1] == b"f" and size >= 4:
        start, end = (words[word].rstrip("/").count("/") for word in (first + 1, first + size - 1))
        unfinished = end < start
    else:
        unfinished = size < {b"f": 4, b"vt": 2, b"vn": 4}.get(keywords[-1], 0)
    if unfinished:
        raise InputError(f"{words.where(first)}: the file is cut off in the middle of this line")


def _parts(
    words: Words, keywords: NDArray[np.bytes_], line_of_face: Int64Array
) -> list[tuple[str, Int64Array]]:
    """The name and the face numbers of each part that has faces."""
    has_objects = (keywords == b"o").any()
    headings = np.flatnonzero(keywords == (b"o" if has_objects else b"g"))
    names = ["", *map(words.name_after, words.firsts[headings])]
    faces = np.split(np.arange(len(line_of_face)), np.searchsorted(line_of_face, headings))
    parts = [(name, run) for name, run in zip(names, faces, strict=True) if len(run)]
    if has_objects:
        return parts
    # Naming a group again adds to it, whereas two objects may share a name.
    groups = defaultdict(list)
    for name, run in parts:
        groups[name].append(run)
    return [(name, np.concatenate(group)) for name, group in groups.items()]
