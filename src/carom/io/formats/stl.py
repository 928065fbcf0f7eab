"""STL, binary or text. Every facet keeps its own vertices, and its normal is ignored."""

import re

import numpy as np

from carom.io.checks import check_count, check_finite
from carom.io.encoding import narrowed, plain_text
from carom.io.messages import quoted
from carom.io.model import Geometry, Instance, Model
from carom.io.polygons import triangulate
from carom.io.words import Words
from carom.runtime.arrays import BoolArray
from carom.runtime.errors import InputError

HEADER_SIZE = 84  # 80 free bytes, then the count of facets
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])

# The keywords that may begin the line after each keyword of a text file.
_FOLLOWERS = {
    b"solid": (b"facet", b"endsolid", b"color"),
    b"color": (b"facet", b"endsolid"),
    b"facet": (b"outer",),
    b"outer": (b"vertex",),
    b"vertex": (b"vertex", b"endloop"),
    b"endloop": (b"endfacet",),
    b"endfacet": (b"facet", b"endsolid"),
    b"endsolid": (b"solid",),
}
_NOT_TEXT = re.compile(rb"[\0-\x08]")


def read_stl(data: bytes) -> Model:
    """One instance for a binary file, and one for each solid of a text file."""
    # The word "solid" decides nothing, because many binary files begin with it.
    count = int.from_bytes(data[HEADER_SIZE - 4 : HEADER_SIZE], "little")
    fits = len(data) == HEADER_SIZE + count * FACET.itemsize
    if fits or _NOT_TEXT.search(narrowed(data[: HEADER_SIZE + FACET.itemsize])):
        return _read_binary(data, count)
    return _read_text(Words(plain_text(data)))


def _read_binary(data: bytes, count: int) -> Model:
    if len(data) < HEADER_SIZE:
        raise InputError("the file is cut off in its header")
    check_count("triangles", count, (len(data) - HEADER_SIZE) // FACET.itemsize)
    surplus = data[HEADER_SIZE + count * FACET.itemsize :]
    if len(surplus) >= FACET.itemsize and surplus.strip(b"\0 \r\n"):
        raise InputError(f"the file holds more than the {count:,} triangles that it declares")
    facets = np.frombuffer(data, FACET, count, HEADER_SIZE)
    vertices = facets["corners"].astype(np.float64).reshape(-1, 3)
    check_finite(vertices, lambda row: f"triangle {row // 3}")
    return Model.of(Geometry(vertices, np.arange(len(vertices)).reshape(-1, 3)))


def _read_text(words: Words) -> Model:
    lines = _lines_by_keyword(words)
    vertex_lines = np.flatnonzero(lines[b"vertex"])
    vertices = words.vertices(vertex_lines, skip=1)
    loop_ends = np.flatnonzero(lines[b"endloop"])
    sizes = loop_ends - np.flatnonzero(lines[b"outer"]) - 1
    if (sizes < 3).any():
        where = words.where(words.firsts[loop_ends[sizes < 3][0]])
        raise InputError(f"{where}: a facet has fewer than 3 vertices")

    headings = np.flatnonzero(lines[b"solid"])
    solids = zip(
        words.firsts[headings],
        np.split(vertices, np.searchsorted(vertex_lines, headings))[1:],
        np.split(sizes, np.searchsorted(loop_ends, headings))[1:],
        strict=True,
    )
    instances = [
        Instance(
            words.name_after(heading),
            Geometry(points, triangulate(points, np.arange(len(points)), loops)),
        )
        for heading, points, loops in solids
        if len(loops)
    ]
    return Model(instances)


def _lines_by_keyword(words: Words) -> dict[bytes, BoolArray]:
    """A mask of the lines that begin with each keyword, once their order has been checked."""
    keywords = words.keywords()
    lines = {keyword: keywords == keyword for keyword in _FOLLOWERS}
    in_order = lines[b"solid"] & (np.arange(len(keywords)) == 0)
    for keyword, followers in _FOLLOWERS.items():
        for follower in followers:
            in_order[1:] |= lines[keyword][:-1] & lines[follower][1:]
    # The last line is judged apart, since a cut can leave half a keyword there.
    if not in_order[:-1].all() or (len(keywords) == 1 and not in_order[0]):
        raise _out_of_order(words, int(in_order.argmin()))
    if len(keywords) and not (in_order[-1] and lines[b"endsolid"][-1]):
        if lines[b"endsolid"][-2:].any() and not lines[b"solid"][-1]:
            raise _out_of_order(words, len(keywords) - 1)
        raise InputError(f"{words.where(words.firsts[-1])}: the file is cut off before 'endsolid'")
    return lines


def _out_of_order(words: Words, line: int) -> InputError:
    word = words.firsts[line]
    expected = _FOLLOWERS[words.keywords()[line - 1] if line else b"endsolid"]
    choices = " or ".join(quoted(keyword.decode()) for keyword in expected)
    return InputError(f"{words.where(word)}: expected {choices}, found {quoted(words[word])}")
