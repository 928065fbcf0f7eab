"""glTF 2.0 and GLB: the meshes of the default scene at rest, in metres."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from carom.io.checks import check_finite, check_indices
from carom.io.formats.gltf_document import Document, Json
from carom.io.hierarchy import Node, NodeLink, flatten
from carom.io.messages import quoted
from carom.io.model import Geometry, Model
from carom.io.polygons import fan_triangles, strip_triangles
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.errors import InputError

TRIANGLES, STRIP, FAN = 4, 5, 6  # The modes below these are points and lines.

_TRANSFORM_SIZES = {"translation": 3, "rotation": 4, "scale": 3, "matrix": 16}
_INSTANCING = "EXT_mesh_gpu_instancing"
_COMPRESSION = re.compile("draco|meshopt")
# Extensions that are read here, or that change only how a surface looks.
_HARMLESS = re.compile(f"{_INSTANCING}|KHR_mesh_quantization|material|texture|light|technique")


def read_gltf(data: bytes, folder: Path, *, node_names: bool = True) -> Model:
    """An instance for each node with triangles. Buffer files are looked for in `folder`.

    Without `node_names`, an instance always has its mesh's name.
    """
    try:
        return _Scene(Document(data, folder), node_names).model()
    except InputError:
        raise
    # Any JSON value may be missing or of the wrong type; checking each would bury the reader.
    except KeyError as error:
        raise InputError(f"invalid glTF: {quoted(error.args[0])} is missing") from None
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"invalid glTF: a value has the wrong type or size ({error})") from None


class _Scene:
    """Turns a document's nodes into a hierarchy, reading each mesh once."""

    def __init__(self, document: Document, node_names: bool) -> None:
        self._document, self._node_names = document, node_names
        self._geometries: dict[int, Geometry | None] = {}
        self._nodes: dict[str, Node] = {}

    def model(self) -> Model:
        root = self._document.root
        _check_requirements(root)
        # A file without nodes is a library of meshes, each of which stands where it is.
        meshes = range(len(root.get("meshes", [])))
        nodes = root["nodes"] = root.get("nodes") or [{"mesh": mesh} for mesh in meshes]
        for index, node in enumerate(nodes):
            self._add(f"node {index}", node)
        if root.get("scenes"):
            tops = self._document.item("scenes", root.get("scene", 0)).get("nodes", [])
        else:
            children = {child for node in nodes for child in node.get("children", [])}
            tops = [index for index in range(len(nodes)) if index not in children]
        return Model(flatten(self._nodes, [self._link(top) for top in tops]), "m")

    def _add(self, label: str, node: Json) -> None:
        # The mesh gets a node of its own, so that children inherit neither its name nor its copies.
        children = []
        if "mesh" in node:
            mesh = self._document.item("meshes", node["mesh"])
            if node["mesh"] not in self._geometries:
                self._geometries[node["mesh"]] = _geometry(self._document, node["mesh"])
            name = str((self._node_names and node.get("name")) or mesh.get("name") or "")
            self._nodes[f"the mesh of {label}"] = Node(name, self._geometries[node["mesh"]], [])
            children = [NodeLink(f"the mesh of {label}", pose) for pose in self._copies(node)]
        children += [self._link(child) for child in node.get("children", [])]
        self._nodes[label] = Node("", None, children)

    def _link(self, index: int) -> NodeLink:
        node = self._document.item("nodes", index)
        for key, size in _TRANSFORM_SIZES.items():
            if len(node.get(key, ())) > size:
                raise InputError(
                    f"node {index}: its {key} has {len(node[key])} numbers, not {size};"
                    " if it has decimal commas, save with decimal points"
                )
        if "matrix" not in node:
            return NodeLink(f"node {index}", _compose(node))
        pose = np.array(node["matrix"], np.float64).reshape(4, 4).T
        if not np.allclose(pose[3], [0, 0, 0, 1], rtol=0, atol=1e-6):  # float32 rounding
            raise InputError(f"node {index}: the last row of its matrix is not 0 0 0 1")
        pose[3] = 0, 0, 0, 1
        return NodeLink(f"node {index}", pose)

    def _copies(self, node: Json) -> list[Float64Array]:
        """The poses of a node's mesh within the node: one, unless the node is instanced."""
        attributes = node.get("extensions", {}).get(_INSTANCING, {}).get("attributes", {})
        columns = {
            key.lower(): self._document.array(attributes[key], shape)
            for key, shape in (("TRANSLATION", "VEC3"), ("ROTATION", "VEC4"), ("SCALE", "VEC3"))
            if key in attributes
        }
        rows = zip(*columns.values(), strict=True)
        return [_compose(dict(zip(columns, row, strict=True))) for row in rows] or [np.eye(4)]


def _check_requirements(root: Json) -> None:
    version = str(root["asset"]["version"])
    if version.partition(".")[0] != "2":
        raise InputError(f"expected glTF version 2, found {quoted(version)}")
    for name in root.get("extensionsRequired", []):
        if _COMPRESSION.search(name):
            raise InputError(f"the meshes are compressed ({quoted(name)}); export them without it")
        if not _HARMLESS.search(name):
            raise InputError(f"the file requires the extension {quoted(name)}, which is not read")


def _compose(parts: dict[str, Any]) -> Float64Array:
    """The matrix that scales, then rotates, then translates."""
    x, y, z, w = quaternion = np.array(parts.get("rotation", (0, 0, 0, 1)), np.float64)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    # Dividing by the squared norm keeps a quaternion that was rounded to float32 rigid.
    rotation = np.eye(3) + 2 * (w * cross + cross @ cross) / (quaternion @ quaternion)
    pose = np.eye(4)
    pose[:3, :3] = rotation * np.array(parts.get("scale", (1, 1, 1)), np.float64).reshape(3)
    pose[:3, 3] = np.array(parts.get("translation", (0, 0, 0)), np.float64).reshape(3)
    return pose


def _geometry(document: Document, index: int) -> Geometry | None:
    """The triangles of a mesh's primitives in turn. Those that share positions go on sharing."""
    where = f"mesh {index}"
    # By accessor: the first vertex, and the positions.
    blocks: dict[int, tuple[int, Float64Array]] = {}
    total = 0
    faces = []
    for primitive in document.item("meshes", index)["primitives"]:
        mode = primitive.get("mode", TRIANGLES)
        positions = primitive["attributes"].get("POSITION")
        if mode in range(TRIANGLES) or positions is None:
            continue
        if positions not in blocks:
            blocks[positions] = total, document.array(positions, "VEC3").astype(np.float64)
            total += len(blocks[positions][1])
        first, vertices = blocks[positions]
        if "indices" in primitive:
            corners = document.array(primitive["indices"], "SCALAR").ravel()
            corners = corners.astype(np.int64, casting="same_kind")
            check_indices(corners, len(vertices), lambda _: where)
        else:
            corners = np.arange(len(vertices))
        faces.append(first + _triangles(corners, mode, where))
    if not sum(map(len, faces)):
        return None
    vertices = np.concatenate([block for _, block in blocks.values()])
    check_finite(vertices, lambda row: f"{where}, vertex {row}")
    return Geometry(vertices, np.concatenate(faces))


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
