"""IFC, which IfcOpenShell facets for us."""

from carom.io.cad.exchange import exchange_text
from carom.io.cad.process import Faceter, faceted
from carom.io.model import Model

_FACETER = Faceter("carom.io.cad.ifc_products", "IfcOpenShell", "ifcopenshell", "ifc")


def read_ifc(data: bytes) -> Model:
    """An instance for each product that is built, in the file's own units."""
    return faceted(exchange_text(data, "an IFC file"), _FACETER)
