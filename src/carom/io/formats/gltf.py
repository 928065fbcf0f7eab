"""glTF 2.0 and GLB: the meshes of the default scene, without animation, in metres."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from carom.io.formats.gltf_document import Document, Json
from carom.io.formats.gltf_mesh import is_skinned, read_mesh
from carom.io.hierarchy import Node, NodeLink, flatten
from carom.io.messages import quoted
from carom.io.model import Geometry, Model
from carom.io.names import real_name
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError

_TRANSFORM_SIZES = {"translation": 3, "rotation": 4, "scale": 3, "matrix": 16}
_INSTANCING = "EXT_mesh_gpu_instancing"
_COMPRESSION = re.compile("draco|meshopt")
# Extensions that are read here, or that change only how a surface looks.
_HARMLESS = re.compile(f"{_INSTANCING}|KHR_mesh_quantization|material|texture|light|technique")


def read_gltf(data: bytes, folder: Path) -> Model:
    """An instance for each node with triangles. Buffer files are looked for in `folder`."""
    try:
        return _Scene(Document(data, folder)).model()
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

    def __init__(self, document: Document) -> None:
        self._document = document
        # By the mesh, the weights of its morph targets, and its skin.
        self._geometries: dict[tuple[int, tuple[float, ...], int | None], Geometry | None] = {}
        self._parents: dict[int, int] = {}
        self._nodes: dict[str, Node] = {}

    def model(self) -> Model:
        root = self._document.root
        _check_requirements(root)
        # A file without nodes is a library of meshes, each of which stands where it is.
        meshes = range(len(root.get("meshes", [])))
        nodes = root["nodes"] = root.get("nodes") or [{"mesh": mesh} for mesh in meshes]
        self._parents = {x: k for k, node in enumerate(nodes) for x in node.get("children", [])}
        for index, node in enumerate(nodes):
            self._add(f"node {index}", node)
        if root.get("scenes"):
            tops = self._document.item("scenes", root.get("scene", 0)).get("nodes", [])
        else:
            tops = [index for index in range(len(nodes)) if index not in self._parents]
        return Model(flatten(self._nodes, [self._link(top) for top in tops]), "m")

    def _add(self, label: str, node: Json) -> None:
        # The mesh gets a node of its own, so that children inherit neither its name nor its copies.
        children = []
        if "mesh" in node:
            mesh = self._document.item("meshes", node["mesh"])
            skin = node.get("skin") if is_skinned(mesh) else None
            key = node["mesh"], tuple(node.get("weights") or mesh.get("weights") or ()), skin
            if key not in self._geometries:
                joints = None if skin is None else self._joints(skin)
                self._geometries[key] = read_mesh(self._document, *key[:2], joints)
            name = real_name(str(node.get("name") or "")) or str(mesh.get("name") or "")
            own = f"the mesh of {label}"
            self._nodes[own] = Node(name, self._geometries[key], [], in_world=skin is not None)
            children = [NodeLink(own, pose) for pose in self._copies(node)]
        children += [self._link(child) for child in node.get("children", [])]
        self._nodes[label] = Node("", None, children)

    def _joints(self, index: int) -> Float64Array:
        """The matrix by which each joint of a skin takes a vertex from its mesh to the world."""
        skin = self._document.item("skins", index)
        poses = np.array([self._world_pose(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" not in skin:
            return poses
        unbound = self._document.array(skin["inverseBindMatrices"], "MAT4").reshape(-1, 4, 4)
        if len(unbound) < len(poses):
            raise InputError(f"skin {index} has fewer inverse bind matrices than joints")
        return poses @ unbound[: len(poses)].mT

    def _world_pose(self, index: int) -> Float64Array:
        pose, seen = self._link(index).pose, {index}
        while index in self._parents:
            index = self._parents[index]
            if index in seen:
                raise InputError(f"node {index} contains itself: the hierarchy is cyclic")
            seen.add(index)
            pose = self._link(index).pose @ pose
        return pose

    def _link(self, index: int) -> NodeLink:
        node = self._document.item("nodes", index)
        for key, size in _TRANSFORM_SIZES.items():
            if len(node.get(key, ())) > size:
                raise InputError(
                    f"node {index}: its {key} has {len(node[key])} numbers, not {size};"
                    " if it has decimal commas, save with decimal points"
                )
        name = str(node.get("name") or "")
        if "matrix" not in node:
            return NodeLink(f"node {index}", _compose(node), name)
        pose = np.array(node["matrix"], np.float64).reshape(4, 4).T
        if not np.allclose(pose[3], [0, 0, 0, 1], rtol=0, atol=1e-6):  # float32 rounding
            raise InputError(f"node {index}: the last row of its matrix is not 0 0 0 1")
        pose[3] = 0, 0, 0, 1
        return NodeLink(f"node {index}", pose, name)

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
