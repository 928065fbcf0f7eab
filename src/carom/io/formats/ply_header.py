"""The header of a PLY file: the elements that follow it, and the properties of each."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from carom.io.encoding import decoded
from carom.io.messages import quoted
from carom.runtime.errors import InputError

ByteOrder = Literal["=", "<", ">"]

_BYTE_ORDERS: dict[str, ByteOrder] = {
    "ascii": "=",
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
_TYPE_NAMES = {
    "i1": "char int8",
    "u1": "uchar uint8",
    "i2": "short int16",
    "u2": "ushort uint16",
    "i4": "int int32",
    "u4": "uint uint32",
    "i8": "int64",
    "u8": "uint64",
    "f2": "float16",
    "f4": "float float32",
    "f8": "double float64",
}
_TYPES = {name: np.dtype(code) for code, names in _TYPE_NAMES.items() for name in names.split()}

_START = re.compile(rb"\s*ply[ \t]*(\r\n|\r|\n|\Z)", re.IGNORECASE)


class Property(NamedTuple):
    """A number in each row, or, with a `size_type`, a list of numbers after its size."""

    name: str
    type: np.dtype[Any]
    size_type: np.dtype[Any] | None = None


class Element(NamedTuple):
    """A table of the file, such as its vertices."""

    name: str
    rows: int
    properties: list[Property]


class Header(NamedTuple):
    """What a header declares, and its own size in bytes."""

    is_text: bool
    elements: list[Element]
    size: int


def read_header(data: bytes) -> Header:
    """The header at the start of `data`."""
    start = _START.match(data)
    if not start:
        raise InputError("line 1: a PLY file begins with 'ply'")
    # Where lines end in a bare CR, a line feed after the last is the first byte of the data.
    ending = rb"\r" if start[1] == b"\r" else rb"\r?\n"
    end = re.search(rb"(?i)[\r\n][ \t]*end_header[ \t]*(?:%b|\Z)" % ending, data)
    if not end:
        raise InputError("the file is cut off before 'end_header'")

    order = None
    elements: list[Element] = []
    for number, line in enumerate(data[: end.start()].splitlines(), 1):
        match decoded(line).lower().split():
            case [] | ["ply"] | ["comment" | "obj_info", *_]:
                pass
            case ["format", encoding, _] if encoding in _BYTE_ORDERS:
                order = _BYTE_ORDERS[encoding]
            case ["element", name, rows] if order and re.fullmatch(r"-?[0-9]{1,30}", rows):
                elements.append(Element(name, int(rows), []))
            case ["property", *words] if order and elements and (new := _property(words, order)):
                elements[-1].properties.append(new)
            case ["format" | "element" | "property", *_]:
                raise InputError(f"line {number}: cannot read {quoted(decoded(line).strip())}")
            case _:
                pass  # Some exporters sign the header without the word "comment".
    return Header(order in ("=", None), elements, end.end())


def _property(words: list[str], order: ByteOrder) -> Property | None:
    match [_TYPES[word].newbyteorder(order) if word in _TYPES else word for word in words[:-1]]:
        case [np.dtype() as scalar]:
            return Property(words[-1], scalar)
        case [str("list"), np.dtype(kind="i" | "u") as size, np.dtype() as item]:
            return Property(words[-1], item, size)
    return None
