"""The storage of glTF 2.0: the JSON, its buffers, and the arrays that accessors describe."""

import base64
import json
import os
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np

from carom.io.checks import check_count
from carom.io.encoding import decoded, narrowed
from carom.io.files import contents
from carom.io.messages import blaming, quoted
from carom.runtime.arrays import Array
from carom.runtime.errors import InputError

Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_GLB_HEADER = struct.Struct("<4sII")  # magic, version, size of the file
_GLB_CHUNK = struct.Struct("<I4s")  # size, kind


class Document:
    """A .gltf or .glb file. Buffers are opened only when geometry needs them, and images never."""

    def __init__(self, data: bytes, folder: Path) -> None:
        text, self._attached = _chunks(data) if data.startswith(b"glTF") else (data, None)
        self.root = _parse(text)
        self._folder = folder
        self._buffers: dict[int, memoryview] = {}

    def item(self, kind: str, index: Any) -> Json:
        """An entry of one of the top-level lists, such as "meshes"."""
        items = self.root.get(kind, [])
        if not isinstance(index, int):
            raise InputError(f"expected a number as an index of {kind}, found {quoted(index)}")
        if not 0 <= index < len(items):
            raise InputError(f"index {index} is out of range for {len(items):,} {kind}")
        return items[index]

    def array(self, index: int, shape: str) -> Array:
        """The rows of an accessor, which must have a `shape` such as "VEC3"."""
        accessor = self.item("accessors", index)
        if accessor["type"] != shape:
            raise InputError(
                f"accessor {index}: expected {shape}, found {quoted(accessor['type'])}"
            )
        component, width = accessor["componentType"], _WIDTHS[shape]
        if "bufferView" in accessor:
            rows = self._rows(accessor, accessor["count"], component, width)
        elif not accessor.get("sparse"):
            raise InputError(
                f"accessor {index} has no data: it is compressed, or the file is damaged"
            )
        if sparse := accessor.get("sparse"):
            indices, count = sparse["indices"], sparse["count"]
            replaced = self._rows(indices, count, indices["componentType"], 1).ravel()
            values = self._rows(sparse["values"], count, component, width)
            if "bufferView" not in accessor:
                # The other rows are zeros. To be of use, each takes some byte elsewhere.
                room = sum(map(len, self._buffers.values()))
                check_count("elements in an accessor", accessor["count"], room)
                rows = np.zeros((accessor["count"], width), values.dtype)
            if count and not 0 <= replaced.min() <= replaced.max() < len(rows):
                raise InputError(f"accessor {index}: a sparse index is out of range")
            rows = rows.copy()
            rows[replaced] = values
        if accessor.get("normalized") and rows.dtype.kind != "f":
            return np.maximum(rows / np.iinfo(rows.dtype).max, -1)
        return rows

    def _rows(self, source: Json, count: int, component: int, width: int) -> Array:
        view = self.item("bufferViews", source["bufferView"])
        if component not in _COMPONENTS:
            raise InputError(f"unknown component type {quoted(component)}")
        dtype = np.dtype(_COMPONENTS[component])
        size = width * dtype.itemsize
        stride = view.get("byteStride") or size
        start, length = view.get("byteOffset", 0), view["byteLength"]
        skip = source.get("byteOffset", 0)
        if min(start, length, skip, stride - size) < 0:
            raise InputError(
                f"buffer view {source['bufferView']} has an impossible offset or stride"
            )
        buffer = self._buffer(view["buffer"])
        check_count("bytes in a buffer view", length, len(buffer) - start)
        check_count("elements in an accessor", count, (length - skip - size) // stride + 1)
        return np.ndarray((count, width), dtype, buffer, start + skip, (stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        buffer = self.item("buffers", index)
        if index not in self._buffers:
            data = self._fetch(buffer["uri"]) if "uri" in buffer else self._attached
            if data is None or (index > 0 and "uri" not in buffer):
                raise InputError(f"buffer {index} has no data")
            check_count(f"bytes in buffer {index}", buffer["byteLength"], len(data))
            self._buffers[index] = data
        return self._buffers[index]

    def _fetch(self, uri: str) -> memoryview:
        """Embedded data, or a file in or below the model's folder. Nothing else is ever opened."""
        if uri.startswith("data:"):
            kind, _, payload = uri.partition(",")
            raw = unquote_to_bytes(payload)
            return memoryview(base64.b64decode(raw + b"==") if kind.endswith(";base64") else raw)
        name = os.path.normpath(unquote(uri).replace("\\", "/"))
        if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:|[/\\]|\.\.[/\\]", name):
            raise InputError(f"the buffer {quoted(uri)} is not a file in the model's folder")
        with blaming(f"its buffer {quoted(name)}"):
            return memoryview(contents(self._folder / name))


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """The JSON and the binary chunk of a GLB file."""
    if len(data) < _GLB_HEADER.size:
        raise InputError("the file is cut off in its header")
    _, version, size = _GLB_HEADER.unpack_from(data)
    if version != 2:
        raise InputError(f"expected glTF version 2, found {version}")
    check_count("bytes", size, len(data))
    chunks: dict[bytes, memoryview] = {}
    position = _GLB_HEADER.size
    while position + _GLB_CHUNK.size <= size and len(chunks) < 2:
        length, kind = _GLB_CHUNK.unpack_from(data, position)
        position += _GLB_CHUNK.size
        check_count("bytes in a chunk", length, size - position)
        chunks.setdefault(kind, memoryview(data)[position : position + length])
        position += length
    if b"JSON" not in chunks:
        raise InputError("the file has no JSON chunk")
    return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")


def _parse(data: bytes) -> Json:
    text = decoded(narrowed(data)).rstrip("\0").rstrip()
    if not text.lstrip().startswith("{"):
        raise InputError("not a glTF file: it begins with neither 'glTF' nor a JSON object")
    try:
        return json.loads(text, parse_float=_number)
    except json.JSONDecodeError as error:
        cause = f"invalid JSON ({error.msg})"
        if text.count("{") > text.count("}"):
            cause = "the file is cut off"
        elif re.search(r"\d,\d", text[max(error.pos - 3, 0) : error.pos + 1]):
            cause = "a number has a decimal comma; save with decimal points"
        raise InputError(f"line {error.lineno}: {cause}") from None


def _number(text: str) -> float:
    """glTF lets an index or a count be written as 3.0."""
    number = float(text)
    return int(number) if number.is_integer() else number
