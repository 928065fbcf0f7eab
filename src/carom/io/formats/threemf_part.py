"""One model part of a 3MF package: its objects and its build, read as a stream of XML events."""

import re
from operator import itemgetter
from typing import IO
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np

from carom.io.checks import check_finite, check_indices, numbers
from carom.io.hierarchy import Node, NodeLink
from carom.io.messages import quoted
from carom.io.model import Geometry
from carom.io.units import canonical
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError

Attributes = dict[str, str]

_PATH = "http://schemas.microsoft.com/3dmanufacturing/production/2015/06 path"
# Extensions that are read here, or that leave the triangles as the whole shape.
_HARMLESS = re.compile("/(production|material|slice|trianglesets)/")
_XYZ, _CORNERS = itemgetter("x", "y", "z"), itemgetter("v1", "v2", "v3")


def part_name(target: str) -> str:
    """One spelling for a part, whose name may be escaped and in any case."""
    return unquote(target).replace("\\", "/").lstrip("/").lower()


def parse_xml(parser: expat.XMLParserType, stream: IO[bytes], name: str) -> None:
    """Run a parser whose handlers are set, and give its errors their place in the package."""

    def refuse_doctype(*_: object) -> None:
        # 3MF forbids one, and without it there are no entities to expand or to fetch.
        raise InputError("a document type declaration is not allowed")

    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.ParseFile(stream)
        return
    except InputError as error:
        cause = str(error)
    except KeyError as error:
        cause = f"the attribute {error} is missing"
    except expat.ExpatError as error:
        cause = f"the XML is invalid or cut off ({expat.ErrorString(error.code)})"
    raise InputError(f"{quoted(name)}, line {parser.CurrentLineNumber}: {cause}")


class ModelPart:
    """The `objects` of a model part by label, its `build`, and its `units` if it states any.

    `references` names the parts that its components and items point to.
    """

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.objects: dict[str, Node] = {}
        self.build: list[NodeLink] = []
        self.references: set[str] = set()
        self.units: str | None = None
        self._name = name
        self._namespaces: dict[str | None, str] = {}
        self._object: Attributes = {}
        self._coordinates: list[str] = []
        self._corners: list[str] = []
        self._components: list[NodeLink] = []
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartNamespaceDeclHandler = self._namespaces.__setitem__
        self._parser.StartElementHandler = self._start_model
        parse_xml(self._parser, stream, name)

    def _start_model(self, tag: str, attributes: Attributes) -> None:
        if tag.rpartition(" ")[2] != "model":
            raise InputError("expected a 3MF model")
        for prefix in attributes.get("requiredextensions", "").split():
            if not _HARMLESS.search(self._namespaces.get(prefix) or ""):
                extension = (self._namespaces.get(prefix) or prefix).rpartition("manufacturing/")[2]
                raise InputError(
                    f"the file requires the extension {quoted(extension)}, which is not read"
                )
        if "unit" in attributes:
            self.units = canonical(attributes["unit"])

        # Extensions reuse tags such as "vertex", so only the model's own namespace is followed.
        core = tag.removesuffix("model")
        vertex, triangle, resource = core + "vertex", core + "triangle", core + "object"
        add_coordinates, add_corners = self._coordinates.extend, self._corners.extend

        def start(tag: str, attributes: Attributes) -> None:
            if tag == triangle:
                add_corners(_CORNERS(attributes))
            elif tag == vertex:
                add_coordinates(_XYZ(attributes))
            elif tag == resource:
                self._object = attributes
            elif tag == core + "component":
                self._components.append(self._link(attributes))
            elif tag == core + "item":
                self.build.append(self._link(attributes))

        def end(tag: str) -> None:
            if tag == resource:
                self._end_object()

        self._parser.StartElementHandler, self._parser.EndElementHandler = start, end

    def _end_object(self) -> None:
        label = object_label(self._object["id"], self._name)
        if label in self.objects:
            raise InputError(f"{label} is defined twice")
        name = self._object.get("name", "")
        self.objects[label] = Node(name, self._geometry(label), list(self._components))
        for collected in (self._coordinates, self._corners, self._components):
            collected.clear()

    def _geometry(self, label: str) -> Geometry | None:
        def vertex(row: int) -> str:
            return f"{label}, vertex {row}"

        def corner(row: int) -> str:
            return f"{label}, triangle {row // 3}"

        vertices = numbers(self._coordinates, np.float64, lambda row: vertex(row // 3))
        vertices = vertices.reshape(-1, 3)
        check_finite(vertices, vertex)
        corners = numbers(self._corners, np.int64, corner)
        check_indices(corners, len(vertices), corner)
        return Geometry(vertices, corners.reshape(-1, 3)) if len(corners) else None

    def _link(self, attributes: Attributes) -> NodeLink:
        part = part_name(attributes[_PATH]) if _PATH in attributes else self._name
        self.references.add(part)
        return NodeLink(
            object_label(attributes["objectid"], part), _pose(attributes.get("transform", ""))
        )


def object_label(number: str, part: str) -> str:
    return f"object {number.strip()} of {part}"


def _pose(transform: str) -> Float64Array:
    """3MF lists the twelve numbers of a matrix that multiplies row vectors."""
    pose = np.eye(4)
    if words := transform.split():
        if len(words) != 12:
            raise InputError(f"expected a transform of 12 numbers, found {len(words)}")
        pose[:3] = numbers(words, np.float64, lambda _: "transform").reshape(4, 3).T
    return pose
