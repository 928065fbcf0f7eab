"""The data of a PLY file, as text or binary, behind one interface.

A position counts words in text and bytes in binary. Elements are taken in order.
"""

import struct
from typing import Any

import numpy as np

from carom.io.checks import check_count
from carom.io.formats.ply_header import Element
from carom.io.messages import quoted
from carom.io.words import Words
from carom.runtime.arrays import Array, Int64Array
from carom.runtime.errors import InputError

# The positions of a property's first number in each row, and for a list how many it has.
Column = tuple[Int64Array, Int64Array | None]


class TextBody:
    """Data with one row on each line."""

    def __init__(self, text: bytes, header_lines: int) -> None:
        self._words = Words(b"\n" * header_lines + text)
        self._line = 0

    def width(self, dtype: np.dtype[Any]) -> int:
        return 1

    def where(self, position: int, row: str) -> str:
        return self._words.where(position)

    def numbers(self, positions: Int64Array, dtype: np.dtype[Any]) -> Array:
        return self._words.numbers(positions, np.float64 if dtype.kind == "f" else np.int64)

    def take(self, element: Element) -> list[Column]:
        """Find each property of the next element."""
        words = self._words
        check_count(_rows_of(element), element.rows, len(words.firsts) - self._line)
        lines = np.arange(self._line, self._line + element.rows)
        self._line += element.rows
        firsts, available = words.firsts[lines], words.sizes[lines]
        used = np.zeros(element.rows, np.int64)
        expected = f"the numbers that the header declares for a {quoted(element.name)}"
        columns: list[Column] = []
        for each in element.properties:
            words.require(lines, used + 1, expected)
            sizes = None
            if each.size_type is not None:
                sizes = words.numbers(firsts + used, np.int64)
                # An impossible size becomes one that is too long for its line.
                sizes = np.where(sizes < 0, available, np.minimum(sizes, available))
                used += 1
            columns.append((firsts + used, sizes))
            used += 1 if sizes is None else sizes
        words.require(lines, used, expected)
        if (used < available).any() and not _has_undeclared_colours(element, available - used):
            raise InputError(f"{words.where(firsts[used < available][0])}: more than {expected}")
        return columns

    def finish(self) -> None:
        if self._line < len(self._words.firsts):
            where = self._words.where(self._words.firsts[self._line])
            raise InputError(f"{where}: more lines than the header declares")


class BinaryBody:
    """Data packed with no gaps."""

    def __init__(self, data: bytes, start: int) -> None:
        self._data = data
        self._position = start

    def width(self, dtype: np.dtype[Any]) -> int:
        return dtype.itemsize

    def where(self, position: int, row: str) -> str:
        return row

    def numbers(self, positions: Int64Array, dtype: np.dtype[Any]) -> Array:
        count = len(self._data) - dtype.itemsize + 1
        return np.ndarray(count, dtype, self._data, strides=1)[positions]

    def take(self, element: Element) -> list[Column]:
        """Find each property of the next element."""
        least = sum(
            (each.type if each.size_type is None else each.size_type).itemsize
            for each in element.properties
        )
        room = len(self._data) - self._position
        check_count(_rows_of(element), element.rows, room // least)
        # Rows nearly always have one length. If the sizes at those strides agree, they do.
        stride = self._walk(element, min(element.rows, 1))[-1] - self._position or least
        if stride * element.rows <= room:
            bounds = self._position + stride * np.arange(element.rows + 1)
            if (columns := self._columns(element, bounds)) is not None:
                return columns
        columns = self._columns(element, np.array(self._walk(element, element.rows)))
        if columns is None:
            raise InputError(f"a list in the {_rows_of(element)} has a negative size")
        return columns

    def finish(self) -> None:
        if self._data[self._position :].strip(b"\0 \r\n"):
            raise InputError("the file holds more data than its header declares")

    def _columns(self, element: Element, bounds: Int64Array) -> list[Column] | None:
        """The columns of the rows between `bounds`, or None if those are not where rows end."""
        positions, ends = bounds[:-1], bounds[1:]
        columns: list[Column] = []
        for each in element.properties:
            sizes = None
            if each.size_type is not None:
                if (positions + each.size_type.itemsize > ends).any():
                    return None
                sizes = self.numbers(positions, each.size_type).astype(np.int64)
                if ((sizes < 0) | (sizes > len(self._data))).any():
                    return None
                positions = positions + each.size_type.itemsize
            columns.append((positions, sizes))
            positions = positions + each.type.itemsize * (1 if sizes is None else sizes)
        if (positions != ends).any():
            return None
        self._position = int(bounds[-1])
        return columns

    def _walk(self, element: Element, rows: int) -> list[int]:
        """The bounds of the next rows, found one by one: each depends on the sizes before it."""
        steps = [(each.type.itemsize, _size_format(each.size_type)) for each in element.properties]
        data, position = self._data, self._position
        bounds = [position]
        for row in range(rows):
            for width, size in steps:
                if size is None:
                    position += width
                elif position + size.size <= len(data):
                    position += size.size + width * size.unpack_from(data, position)[0]
                else:
                    position += size.size
            if position > len(data):
                check_count(_rows_of(element), element.rows, row)
            bounds.append(position)
        return bounds


def _has_undeclared_colours(element: Element, surplus: Int64Array) -> bool:
    """Whether all faces have the same surplus of words, after properties that are not read.

    MeshLab declares one colour for a face, and writes a list with one for each corner.
    """
    first, *rest = element.properties
    follows_indices = element.name == "face" and first.name.startswith("vertex_ind") and bool(rest)
    return follows_indices and bool((surplus == surplus[0]).all())


def _size_format(dtype: np.dtype[Any] | None) -> struct.Struct | None:
    """How to unpack a list's size: unsigned, so that the walk only ever moves forward."""
    if dtype is None:
        return None
    order = ">" if dtype.str[0] == ">" else "<"
    return struct.Struct(order + {1: "B", 2: "H", 4: "I", 8: "Q"}[dtype.itemsize])


def _rows_of(element: Element) -> str:
    return f"{quoted(element.name)} elements"
