"""The picture of a check as a GLB file."""

import json
import struct
from typing import Any

import numpy as np

from carom.io.units import factor
from carom.runtime.arrays import Array, Float64Array
from carom.view.picture import BODY_OPACITY, GREY, RED, YELLOW, Colour, Picture

_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_LINES = 1
_BODY, _CLASH, _CURVE = range(3)  # materials


def glb_of(picture: Picture) -> bytes:
    """A node for each body and each clash's curve, in metres if the units are known."""
    scale, file = factor(picture.units, "m") if picture.units else 1.0, _Glb()
    for name, vertices, faces, red in picture.parts:
        primitives = [
            {"indices": file.add(faces[chosen].astype("<u4").ravel()), "material": material}
            for chosen, material in ((~red, _BODY), (red, _CLASH))
            if chosen.any()
        ]
        file.add_node(name, vertices * scale, primitives)
    for clash, _, curve in picture.marks:
        if len(curve):
            name = f"{clash.kind}: {clash.names[0]}, {clash.names[1]}"
            file.add_node(
                name, curve.reshape(-1, 3) * scale, [{"mode": _LINES, "material": _CURVE}]
            )
    return file.packed()


class _Glb:
    """A GLB file that is being put together in memory."""

    def __init__(self) -> None:
        self._lists: dict[str, list[Any]] = {
            key: [] for key in ("nodes", "meshes", "accessors", "bufferViews")
        }
        self._data = bytearray()

    def _append(self, key: str, **item: Any) -> int:
        self._lists[key].append(item)
        return len(self._lists[key]) - 1

    def add(self, array: Array) -> int:
        """Store (n, 3) float32 positions or (n,) uint32 indices, and return their accessor."""
        target, details = _INDEX_DATA, {"type": "SCALAR", "componentType": _UNSIGNED_INT}
        if array.ndim == 2:
            bounds = {"min": array.min(axis=0).tolist(), "max": array.max(axis=0).tolist()}
            target, details = _VERTEX_DATA, {"type": "VEC3", "componentType": _FLOAT, **bounds}
        place = {"byteOffset": len(self._data), "byteLength": array.nbytes}
        view = self._append("bufferViews", buffer=0, target=target, **place)
        self._data += array.tobytes()
        return self._append("accessors", bufferView=view, count=len(array), **details)

    def add_node(self, name: str, points: Float64Array, primitives: list[dict[str, int]]) -> None:
        center = points.mean(axis=0)  # so that float32 loses nothing far from the origin
        positions = {"attributes": {"POSITION": self.add((points - center).astype("<f4"))}}
        mesh = self._append("meshes", name=name, primitives=[x | positions for x in primitives])
        self._append("nodes", name=name, mesh=mesh, translation=center.tolist())

    def packed(self) -> bytes:
        document = {
            "asset": {"version": "2.0", "generator": "carom"},
            "scene": 0,
            "scenes": [{"nodes": list(range(len(self._lists["nodes"])))}],
            "materials": [
                _material("body", GREY, BODY_OPACITY),
                _material("clash", RED, 1.0),
                _material("curve", YELLOW, 1.0),
            ],
            "buffers": [{"byteLength": len(self._data)}],
            **self._lists,
        }
        text = json.dumps(document).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self._data)
        body = b"".join(struct.pack("<I4s", len(data), tag) + data for tag, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def _material(name: str, colour: Colour, opacity: float) -> dict[str, Any]:
    encoded = np.divide(colour, 255)
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    return {
        "name": name,
        "pbrMetallicRoughness": {"baseColorFactor": [*linear, opacity], "metallicFactor": 0},
        "alphaMode": "BLEND" if opacity < 1 else "OPAQUE",
        "doubleSided": True,
    }
