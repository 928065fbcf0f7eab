"""STEP, which Open CASCADE facets for us."""

import re
from dataclasses import replace

from carom.io.cad.exchange import exchange_text
from carom.io.cad.process import Faceter, faceted
from carom.io.model import Model
from carom.io.units import factor

_FACETER = Faceter("carom.io.cad.step_parts", "Open CASCADE", "OCP", "step")
_HEADER = re.compile(r"HEADER\s*;.*?(?=ENDSEC\s*;\s*(?:/\*.*?\*/\s*)*DATA\b)", re.DOTALL)
_PLAIN_HEADER = (
    "HEADER;FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');"
    "FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
)
_UNITS = {
    "um": r"\.MICRO\.,\.METRE\.",
    "mm": r"\.MILLI\.,\.METRE\.|'MILLIMET",
    "cm": r"\.CENTI\.,\.METRE\.|'CENTIMET",
    "m": r"\$,\.METRE\.|'MET",
    "in": "'INCH",
    "ft": "'FOOT",
}


def read_step(data: bytes) -> Model:
    """An instance for each placed part, named as the part is, in the file's own units."""
    text = exchange_text(data, "a STEP file")
    # A flaw in the header changes no shape, but Open CASCADE would report it like one that does.
    text = _HEADER.sub(lambda header: _PLAIN_HEADER + "\n" * header[0].count("\n"), text, count=1)
    units = _stated_units(text)
    return replace(faceted(text, _FACETER).scaled(factor("mm", units)), units=units)


def _stated_units(text: str) -> str:
    """The unit of all the file's parts, or else millimetres."""
    text = "".join(text.upper().split())
    lists = re.findall(r"GLOBAL_UNIT_ASSIGNED_CONTEXT\(\(([^)]*)", text)
    used = {label for labels in lists for label in labels.split(",")}
    found = {
        next((unit for unit, pattern in _UNITS.items() if re.search(pattern, entity)), "mm")
        for label, entity in re.findall(r"(#\d+)=(\([^;]*LENGTH_UNIT[^;]*)", text)
        if label in used
    }
    return found.pop() if len(found) == 1 else "mm"
