"""STEP, which Open CASCADE facets for us through cascadio."""

import importlib.util
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from carom.io.encoding import decoded, plain_text
from carom.io.formats.gltf import read_gltf
from carom.io.messages import quoted
from carom.io.model import Model
from carom.io.units import factor
from carom.runtime.errors import InputError
from carom.runtime.extras import how_to_install

_DEVIATION = 0.01  # in mm: how far a facet may lie from its surface
_ANGLE = 0.3  # in radians: how far the surface may turn over one facet

# It runs in a process of its own, since it prints its errors and may crash on a damaged file.
_CONVERT = f"""
import cascadio, pathlib, sys
glb = cascadio.load(sys.stdin.buffer.read(), tol_linear={_DEVIATION}, tol_angular={_ANGLE})
pathlib.Path(sys.argv[1]).write_bytes(glb)
"""
_COMPLAINT = re.compile(r"ERR \w+ : (.*?)\s*\*\*\*")

_STRING_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?\*/", re.DOTALL)
# A real has a point, so a decimal comma shows as one value too many.
_DECIMAL_COMMA = re.compile(
    r"(?:CARTESIAN_POINT|DIRECTION)\(,\((?:[^,)]*,){3}[^)]*"
    r"|(?:CIRCLE|CYLINDRICAL_SURFACE|SPHERICAL_SURFACE)\(,#\d+,\d+,\d*"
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
    text = decoded(plain_text(data)).strip()
    _check_text(text)
    model, units = read_gltf(_faceted(text), Path(), node_names=False), _stated_units(text)
    model = model.scaled(factor("m", units))
    return replace(model, units=units, deviation=_DEVIATION * factor("mm", units))


def _check_text(text: str) -> None:
    """Refuse what Open CASCADE would pass over in silence."""
    bare = "".join(_STRING_OR_COMMENT.sub("", text).split())
    if not bare.startswith("ISO-10303-21"):
        raise InputError(f"expected a STEP file to begin with ISO-10303-21, found {quoted(text)}")
    if "END-ISO-10303-21;" not in bare:
        raise InputError("the file is cut off: END-ISO-10303-21 is missing")
    if found := _DECIMAL_COMMA.search(bare):
        raise InputError(f"{quoted(found[0])} has a decimal comma; save with decimal points")
    if "DOCUMENT_FILE(" in bare and (
        part := re.search(r"DOCUMENT_FILE\s*\(\s*'([^']*\.ste?p)'", text, re.IGNORECASE)
    ):
        raise InputError(f"parts are in other files, such as {quoted(part[1])}; export it as one")


def _faceted(text: str) -> bytes:
    if importlib.util.find_spec("cascadio") is None:
        raise InputError(f"reading STEP needs cascadio; {how_to_install('step')}")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "model.glb")
        command = [sys.executable, "-P", "-c", _CONVERT, str(target)]
        done = subprocess.run(command, input=text.encode(), capture_output=True)
        output = decoded(done.stdout + done.stderr).strip()
        if complaint := _COMPLAINT.search(output):
            raise InputError(f"the file is damaged: {complaint[1]}")
        if done.returncode or not target.stat().st_size:
            cause = output.splitlines()[-1] if output else f"exit code {done.returncode}"
            raise InputError(f"Open CASCADE could not facet the file ({cause})")
        return target.read_bytes()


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
