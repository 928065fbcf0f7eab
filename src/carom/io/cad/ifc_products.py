"""The products of an IFC file as instances. `ifc.py` runs this module in a process of its own."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import ifcopenshell
import ifcopenshell.geom
import numpy as np
from ifcopenshell.util.element import get_parent
from ifcopenshell.util.unit import calculate_unit_scale

from carom.io.cad.process import serve
from carom.io.messages import some
from carom.io.model import Geometry, Instance, Model
from carom.io.units import MICROMETRES, factor
from carom.runtime.errors import InputError

_DEVIATION = 0.001  # in metres: how far a facet may lie from its surface
_NOT_BUILT = (
    *("IfcFeatureElement", "IfcSpace", "IfcSpatialZone", "IfcExternalSpatialElement"),
    *("IfcAnnotation", "IfcGrid", "IfcVirtualElement", "IfcPort", "IfcStructuralItem"),
)
_LEVELS = (
    "IfcProject",
    "IfcSite",
    "IfcBuilding",
    "IfcBuildingStorey",
    "IfcFacility",
    "IfcFacilityPart",
)
# What IfcOpenShell logs, and goes on from, when it cannot parse an instance.
_DAMAGE = re.compile(r"^\[error\](?: \[[^\]]*\])* (.*)", re.IGNORECASE | re.MULTILINE)
_MISCOUNT = re.compile(r"Expected (\d+) attribute values, found (\d+) for instance #(\d+)")


def read_products(path: str) -> Model:
    file = ifcopenshell.open(path)
    _check_log(file, ifcopenshell.get_log())
    products = [x for x in file.by_type("IfcProduct") if not any(map(x.is_a, _NOT_BUILT))]
    products.sort(key=lambda product: product.id())
    made = dict(_instances(file, [product for product in products if product.Representation]))
    shapeless = [_name(x) for x in products if x.id() not in made and _should_have_shape(x)]
    warnings = (f"no geometry, so not checked: {some(shapeless)}",) if shapeless else ()
    instances = [made[product.id()] for product in products if product.id() in made]
    metres = calculate_unit_scale(file)
    units = next(
        (x for x in MICROMETRES if math.isclose(metres, factor(x, "m"), rel_tol=1e-6)), "m"
    )
    model = Model(instances, deviation=_DEVIATION, warnings=warnings)
    return replace(model.scaled(factor("m", units)), units=units)


def _check_log(file: Any, log: str) -> None:
    if damage := _DAMAGE.search(log):
        raise InputError(f"the file is damaged: {damage[1]}")
    for expected, found, number in (map(int, x) for x in _MISCOUNT.findall(log)):
        # A product may have the attributes of a later schema, which change no shape.
        if found > expected and not file.by_id(number).is_a("IfcRoot"):
            raise InputError(
                f"the file is damaged: #{number} has {found} values, not {expected};"
                " if it has decimal commas, save with decimal points"
            )


def _instances(file: Any, products: list[Any]) -> Iterator[tuple[int, Instance]]:
    """Each product that has faces, by its number in the file, in metres and with openings cut."""
    settings = ifcopenshell.geom.settings()
    settings.set("mesher-linear-deflection", _DEVIATION)
    geometries: dict[str, Geometry] = {}
    for shape in ifcopenshell.geom.iterate(settings, file, include=products) if products else ():
        product, mesh = file.by_id(shape.id), shape.geometry
        if mesh.id not in geometries:
            vertices, faces = np.array(mesh.verts, np.float64), np.array(mesh.faces, np.int64)
            geometries[mesh.id] = Geometry(vertices.reshape(-1, 3), faces.reshape(-1, 3))
        if len(geometries[mesh.id].faces):
            pose = np.reshape(shape.transformation.matrix, (4, 4)).T.copy()
            instance = Instance(_name(product), geometries[mesh.id], pose, _path(product))
            yield shape.id, replace(instance, guid=product.GlobalId)


def _should_have_shape(product: Any) -> bool:
    """A storey has none, and a stair may have only that of its flights and railings."""
    return product.is_a("IfcElement") and not (
        product.IsDecomposedBy and not product.Representation
    )


def _name(product: Any) -> str:
    return str(product.Name or product.is_a())


def _path(product: Any) -> str:
    """The project, the site, the building and the storey, then the class and the name."""
    steps, seen = [_name(product), product.is_a()], {product.id()}
    while (product := get_parent(product)) is not None and product.id() not in seen:
        seen.add(product.id())
        if any(map(product.is_a, _LEVELS)):
            steps.append(_name(product))
    return "/".join(reversed(steps))


if __name__ == "__main__":
    serve(read_products)
