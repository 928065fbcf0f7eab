"""The triangles of a glTF mesh as a node shows them: morphed by its weights, posed by its skin."""

from collections.abc import Sequence

import numpy as np

from carom.io.checks import check_finite, check_indices
from carom.io.formats.gltf_document import Document, Json
from carom.io.messages import quoted
from carom.io.model import Geometry
from carom.io.polygons import fan_triangles, strip_triangles
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.errors import InputError

TRIANGLES, STRIP, FAN = 4, 5, 6  # The modes below these are points and lines.


def is_skinned(mesh: Json) -> bool:
    return all("JOINTS_0" in each["attributes"] for each in _surfaces(mesh))


def read_mesh(
    document: Document, index: int, weights: Sequence[float], joints: Float64Array | None
) -> Geometry | None:
    """The triangles of a mesh's primitives in turn. Those that share positions go on sharing.

    `joints` has the (k, 4, 4) matrix by which each joint of a skin moves the vertices bound to it.
    """
    where = f"mesh {index}"
    # By the accessors that make them: the first vertex, and the positions.
    blocks: dict[str, tuple[int, Float64Array]] = {}
    total = 0
    faces = []
    for primitive in _surfaces(document.item("meshes", index)):
        attributes = primitive["attributes"]
        morphs = [
            (weight, target["POSITION"])
            for weight, target in zip(weights, primitive.get("targets", []), strict=False)
            if weight and "POSITION" in target
        ]
        key = repr((attributes["POSITION"] if joints is None else attributes, morphs))
        if key not in blocks:
            vertices = document.array(attributes["POSITION"], "VEC3").astype(np.float64)
            for weight, target in morphs:
                vertices += weight * document.array(target, "VEC3").astype(np.float64)
            if joints is not None:
                vertices = _skinned(document, attributes, vertices, joints, where)
            blocks[key] = total, vertices
            total += len(vertices)
        first, vertices = blocks[key]
        if "indices" in primitive:
            corners = document.array(primitive["indices"], "SCALAR").ravel()
            corners = corners.astype(np.int64, casting="same_kind")
            check_indices(corners, len(vertices), lambda _: where)
        else:
            corners = np.arange(len(vertices))
        faces.append(first + _triangles(corners, primitive.get("mode", TRIANGLES), where))
    if not sum(map(len, faces)):
        return None
    vertices = np.concatenate([block for _, block in blocks.values()])
    check_finite(vertices, lambda row: f"{where}, vertex {row}")
    return Geometry(vertices, np.concatenate(faces))


def _surfaces(mesh: Json) -> list[Json]:
    return [
        primitive
        for primitive in mesh["primitives"]
        if primitive.get("mode", TRIANGLES) not in range(TRIANGLES)
        and primitive["attributes"].get("POSITION") is not None
    ]


def _skinned(
    document: Document, attributes: Json, vertices: Float64Array, joints: Float64Array, where: str
) -> Float64Array:
    """Each vertex as the weighted mean of where its joints take it."""
    sets = range(sum(name.startswith("JOINTS_") for name in attributes))
    numbers = np.hstack([document.array(attributes[f"JOINTS_{k}"], "VEC4") for k in sets])
    shares = np.hstack([document.array(attributes[f"WEIGHTS_{k}"], "VEC4") for k in sets])
    shares = shares.astype(np.float64)
    shares[~shares.any(axis=1), 0] = 1  # as viewers take a vertex that has no weights
    # The weights should add up to 1, but were rounded.
    shares /= shares.sum(axis=1, keepdims=True)
    numbers = np.where(shares == 0, 0, numbers).astype(np.int64, casting="same_kind")
    if (unknown := numbers[(numbers < 0) | (numbers >= len(joints))]).size:
        raise InputError(f"{where}: joint {unknown[0]} is out of range for {len(joints):,} joints")
    posed, points = np.zeros_like(vertices), np.c_[vertices, np.ones(len(vertices))]
    for joint, share in zip(numbers.T, shares.T, strict=True):
        posed += share[:, None] * (joints[joint, :3] * points[:, None]).sum(axis=2)
    return posed


def _triangles(corners: Int64Array, mode: int, where: str) -> Int64Array:
    if mode == TRIANGLES:
        if len(corners) % 3:
            raise InputError(f"{where}: {len(corners):,} corners do not make whole triangles")
        return corners.reshape(-1, 3)
    if mode == STRIP:
        return strip_triangles(corners)
    if mode == FAN:
        return fan_triangles(corners)
    raise InputError(f"{where}: unknown primitive mode {quoted(mode)}")
