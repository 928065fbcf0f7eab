"""The parts of a STEP file as instances. `step.py` runs this module in a process of its own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from OCP.BRep import BRep_Builder
from OCP.collections import Sequence_TDF_Label
from OCP.IFSelect import IFSelect_RetDone
from OCP.STEPCAFControl import STEPCAFControl_Reader
from OCP.TCollection import TCollection_AsciiString, TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TDF import TDF_Label, TDF_Tool
from OCP.TDocStd import TDocStd_Document
from OCP.TopAbs import TopAbs_FACE, TopAbs_SHELL, TopAbs_SOLID
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS_Compound
from OCP.XCAFDoc import XCAFDoc_DocumentTool
from OCP.XCAFDoc import XCAFDoc_ShapeTool as Shapes

from carom.io.cad.faces import DEVIATION, matrix_of, subshapes
from carom.io.cad.process import serve
from carom.io.cad.solids import facet_solid
from carom.io.hierarchy import Node, NodeLink, flatten
from carom.io.messages import some
from carom.io.model import Geometry, Model, concatenate
from carom.io.names import real_name
from carom.runtime.errors import InputError


def read_parts(path: str) -> Model:
    """In millimetres, to which Open CASCADE converts every file."""
    reader, document = STEPCAFControl_Reader(), TDocStd_Document(TCollection_ExtendedString("XCAF"))
    reader.SetColorMode(False)
    if reader.ReadFile(path) != IFSelect_RetDone or not reader.Transfer(document):
        raise InputError("Open CASCADE could not facet the file (it found no shape)")
    tops = Sequence_TDF_Label()
    XCAFDoc_DocumentTool.ShapeTool_s(document.Main()).GetFreeShapes(tops)
    parts = _Parts(reader.Reader().WS().TransferReader())
    instances = flatten(parts.nodes, [parts.link(top) for top in tops])
    if parts.shapeless:
        parts.warnings.append(f"no geometry, so not checked: {some(parts.shapeless)}")
    return Model(instances, "mm", deviation=DEVIATION, warnings=tuple(parts.warnings))


class _Parts:
    """Turns the labels of Open CASCADE's document into a hierarchy, faceting each part once."""

    def __init__(self, transfer: Any) -> None:
        self._transfer = transfer
        self.nodes: dict[str, Node] = {}
        self.warnings: list[str] = []
        self.shapeless: list[str] = []

    def link(self, label: Any, around: str = "") -> NodeLink:
        """`around` is the nearest real name above the label."""
        part, key = TDF_Label(), TCollection_AsciiString()
        if not Shapes.GetReferredShape_s(label, part):
            part = label
        TDF_Tool.Entry_s(part, key)
        if key.ToCString() not in self.nodes:
            self.nodes[key.ToCString()] = self._node(part, around)
        if part is label:
            return NodeLink(key.ToCString(), np.eye(4))
        return NodeLink(key.ToCString(), matrix_of(Shapes.GetLocation_s(label)), _name(label))

    def _node(self, label: Any, around: str) -> Node:
        name, shape, components = _name(label), Shapes.GetShape_s(label), Sequence_TDF_Label()
        shown = real_name(name) or around
        Shapes.GetComponents_s(label, components)
        children = [self.link(each, shown) for each in components]
        has_parts = any(real_name(self.nodes[child.label].name) for child in children)
        if real_name(name) and not has_parts and not any(subshapes(shape, TopAbs_FACE)):
            self.shapeless.append(name)
        return Node(name, None if children else self._geometry(shape, shown or "a part"), children)

    def _geometry(self, shape: Any, name: str) -> Geometry | None:
        pieces = [(piece, facet_solid(piece)) for piece in _pieces(shape)]
        if unmade := sum(facets.unmade for _, facets in pieces):
            share = unmade / sum(facets.area for _, facets in pieces)
            self.warnings.append(
                f"{name}: {100 * share:.2g}% of its area could not be faceted to {DEVIATION} mm"
            )
        made = [(piece, facets.geometry) for piece, facets in pieces if len(facets.geometry.faces)]
        if not made:
            return None
        names = [self._solid_name(piece) if len(made) > 1 else "" for piece, _ in made]
        solids = tuple((x, len(y.faces)) for x, (_, y) in zip(names, made, strict=True))
        return replace(concatenate([geometry for _, geometry in made]), solids=solids)

    def _solid_name(self, solid: Any) -> str:
        entity = self._transfer.EntityFromShapeResult(solid.Located(TopLoc_Location()), 1)
        name = entity.Name() if hasattr(entity, "Name") else None
        return real_name(name.ToCString()) if name else ""


def _pieces(shape: Any) -> Iterator[Any]:
    """Each solid, each shell that is in none, and all the faces that are in no shell."""
    yield from subshapes(shape, TopAbs_SOLID)
    yield from subshapes(shape, TopAbs_SHELL, outside=TopAbs_SOLID)
    loose, builder = TopoDS_Compound(), BRep_Builder()
    builder.MakeCompound(loose)
    for face in subshapes(shape, TopAbs_FACE, outside=TopAbs_SHELL):
        builder.Add(loose, face)
    if loose.NbChildren():
        yield loose


def _name(label: Any) -> str:
    name, kind = TDataStd_Name(), TDataStd_Name.GetID_s()
    is_named = label.IsAttribute(kind) and label.FindAttribute(kind, name)
    return str(name.Get().ToExtString()) if is_named else ""


if __name__ == "__main__":
    serve(read_parts)
