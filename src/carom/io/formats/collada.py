"""COLLADA: the meshes of the scene at rest, in the file's own axes, whichever it calls up.

pycollada is not used, since it rounds coordinates to float32, reads NaN as 0, and splits a concave
polygon into triangles that reach outside it.
"""

import math

import numpy as np

from carom.io.formats.collada_mesh import read_geometry
from carom.io.hierarchy import Node, NodeLink, flatten
from carom.io.markup import Element, read_xml
from carom.io.messages import quoted
from carom.io.model import Geometry, Instance, Model
from carom.io.units import MICROMETRES, factor
from carom.runtime.arrays import Float64Array

# Exporters write float32, so a centimetre may be 0.009999999776.
_ROUNDING = 1e-6
_TRANSFORM_SIZES = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9}
# The elements that can be placed, or can hold something that is.
_TARGETS = "visual_scene", "node", "geometry", "controller"
_LIBRARIES = "library_visual_scenes", "library_nodes", "library_geometries"


def read_collada(data: bytes) -> Model:
    """An instance for each geometry that a node places. A unit with no name here becomes metres."""
    root = read_xml(data, "COLLADA")
    metres, instances = _unit_length(root), _Scene(root).instances()
    for units in MICROMETRES:
        if math.isclose(metres, factor(units, "m"), rel_tol=_ROUNDING):
            return Model(instances, units)
    return Model(instances, "m").scaled(metres)


def _unit_length(root: Element) -> float:
    """The file's unit, in metres."""

    def length(unit: Element) -> float:
        values = unit.numbers("meter")
        if len(values) != 1 or not 0 < values[0] < math.inf:
            raise unit.fault(f"expected one length above 0, found {quoted(unit.get('meter'))}")
        return float(values[0])

    stated = root.first("asset/unit[@meter]")
    metres = 1.0 if stated is None else length(stated)
    for tag in _TARGETS + _LIBRARIES:
        for unit in root.every(f".//{tag}/asset/unit[@meter]"):
            if not math.isclose(length(unit), metres, rel_tol=_ROUNDING):
                raise unit.fault("this part has a unit of its own; export the file in one unit")
    return metres


class _Scene:
    """Turns the elements that the scene reaches into a hierarchy, reading each geometry once."""

    def __init__(self, root: Element) -> None:
        self._root = root
        # Ids should be unique in the file, but exporters give a node the id of its geometry.
        self._by_id = {
            (tag, "#" + each.attrib["id"]): each
            for tag in _TARGETS
            for each in reversed(root.every(f".//{tag}[@id]"))
        }
        self._geometries: dict[Element, Geometry | None] = {}
        self._labels: dict[Element, str] = {}
        self._waiting: list[Element] = []
        self._nodes: dict[str, Node] = {}

    def instances(self) -> list[Instance]:
        chosen = self._root.first("scene/instance_visual_scene")
        top = self._root.first("library_visual_scenes/visual_scene")
        if chosen is not None:
            top = self._target(chosen, "url", "visual_scene")
        if top is None:
            # A file without a scene is a library of meshes, each of which stands where it is.
            library = self._root.every("library_geometries/geometry")
            return [Instance(x.get("name", ""), y) for x in library if (y := read_geometry(x))]
        roots = [self._link(top)]
        while self._waiting:
            self._add(self._waiting.pop())
        return flatten(self._nodes, roots)

    def _target(self, reference: Element, key: str, *tags: str) -> Element:
        url = reference.attribute(key)
        for tag in tags:
            if (tag, url) in self._by_id:
                return self._by_id[tag, url]
        if not url.startswith("#"):
            raise reference.fault(f"{quoted(url)} is in another file; export everything as one")
        raise reference.fault(f"the file does not define the {tags[0]} {quoted(url)}")

    def _label(self, element: Element) -> str:
        # A whole file may be on one line, so the line alone would not do.
        return self._labels.setdefault(element, f"{element.where} (no. {len(self._labels)})")

    def _link(self, node: Element) -> NodeLink:
        if node not in self._labels:
            self._waiting.append(node)
        pose = np.eye(4)
        for each in node.every("*"):
            if each.tag == "skew":
                raise each.fault("a skew is not read; export the transforms as matrices")
            if each.tag in _TRANSFORM_SIZES:
                pose = pose @ _transform(each, each.tag)
        return NodeLink(self._label(node), pose)

    def _add(self, node: Element) -> None:
        name, meshes, children = node.get("name", "") if node.tag == "node" else "", [], []
        for each in node.every("*"):
            if each.tag in ("instance_geometry", "instance_controller"):
                meshes.append(self._mesh_link(each, name))
            elif each.tag == "instance_node":
                children.append(self._link(self._target(each, "url", "node")))
            elif each.tag == "node":
                children.append(self._link(each))
        self._nodes[self._label(node)] = Node(name, None, meshes + children)

    def _mesh_link(self, instance: Element, name: str) -> NodeLink:
        """A node for one placed geometry. A skin or a morph stands for the mesh that it deforms."""
        source = self._target(instance, "url", instance.tag.removeprefix("instance_"))
        pose, seen = np.eye(4), set()
        while source.tag == "controller":
            if source in seen:
                raise source.fault("it deforms itself")
            seen.add(source)
            if (bind := source.first("skin/bind_shape_matrix")) is not None:
                pose = pose @ _transform(bind, "matrix")
            deformer = source.child("skin" if source.every("skin") else "morph")
            source = self._target(deformer, "source", "geometry", "controller")
        if source not in self._geometries:
            self._geometries[source] = read_geometry(source)
        label = self._label(instance)
        self._nodes[label] = Node(name or source.get("name", ""), self._geometries[source], [])
        return NodeLink(label, pose)


def _transform(element: Element, kind: str) -> Float64Array:
    values, size, pose = element.numbers(), _TRANSFORM_SIZES[kind], np.eye(4)
    if len(values) != size:
        raise element.fault(f"expected {size} numbers, found {len(values)}")
    if kind == "matrix":
        if not np.allclose(values[12:], pose[3], rtol=0, atol=_ROUNDING):
            raise element.fault("its last row is not 0 0 0 1")
        pose[:3] = values[:12].reshape(3, 4)
    elif kind == "translate":
        pose[:3, 3] = values
    elif kind == "scale":
        pose[:3, :3] *= values
    elif kind == "lookat":
        eye, interest, up = values.reshape(3, 3)
        back = _direction(eye - interest)
        right = _direction(np.cross(up, back))
        pose[:3] = np.column_stack([right, np.cross(back, right), back, eye])
    elif values[3] != 0:  # Exporters write no turn as "0 0 0 0".
        # Rodrigues' formula, for an axis and an angle in degrees.
        cross, angle = np.cross(np.eye(3), _direction(values[:3])), np.radians(values[3])
        pose[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return pose


def _direction(vector: Float64Array) -> Float64Array:
    """Zero gives NaN, which is refused if it comes to place a mesh."""
    return vector / math.hypot(*vector)
