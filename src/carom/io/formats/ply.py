"""The Stanford PLY format. Other properties and elements than positions and faces are skipped."""

import numpy as np

from carom.io.checks import check_finite, check_indices
from carom.io.encoding import narrowed, plain_text
from carom.io.formats.ply_body import BinaryBody, Column, TextBody
from carom.io.formats.ply_header import Property, read_header
from carom.io.model import Geometry, Model
from carom.io.polygons import triangulate
from carom.io.ragged import row_of, runs
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.errors import InputError

PlyBody = TextBody | BinaryBody
PlyTable = dict[str, tuple[Property, Column]]


def read_ply(data: bytes) -> Model:
    """The file's one mesh."""
    body, tables = _read_tables(data, True)
    if "face" not in tables:
        return Model([])
    vertices = _vertices(body, tables.get("vertex", {}))
    positions, _ = tables["vertex"]["z"][1]
    check_finite(vertices, lambda row: body.where(positions[row], f"vertex {row}"))
    return Model.of(Geometry(vertices, _faces(body, tables["face"], vertices)))


def read_ply_vertices(data: bytes) -> Float64Array:
    """The file's vertices, which need not be finite."""
    body, tables = _read_tables(data, False)
    return _vertices(body, tables["vertex"]) if "vertex" in tables else np.empty((0, 3))


def _read_tables(data: bytes, needs_faces: bool) -> tuple[PlyBody, dict[str, PlyTable]]:
    """The elements that have rows, by name."""
    data = narrowed(data)
    header = read_header(data)
    body: PlyBody
    if header.is_text:
        body = TextBody(plain_text(data[header.size :]), len(data[: header.size].splitlines()))
    else:
        body = BinaryBody(data, header.size)

    tables: dict[str, PlyTable] = {}
    for element in header.elements:
        if element.name == "tristrips" and element.rows and needs_faces:
            raise InputError("triangle strips are not read; save the mesh with faces")
        if element.name in ("vertex", "face") and element.name in tables:
            raise InputError(f"the header declares {element.name!r} elements twice")
        if element.properties and element.rows:
            columns = zip(element.properties, body.take(element), strict=True)
            tables[element.name] = {each.name: (each, column) for each, column in columns}
    body.finish()
    return body, tables


def _vertices(body: PlyBody, table: PlyTable) -> Float64Array:
    axes = []
    for name in "xyz":
        if name not in table or table[name][0].size_type is not None:
            raise InputError(f"the header declares no vertices with a number {name!r}")
        axis, (positions, _) = table[name]
        axes.append(body.numbers(positions, axis.type))
    return np.stack(axes, axis=1, dtype=np.float64)


def _faces(body: PlyBody, table: PlyTable, vertices: Float64Array) -> Int64Array:
    match table.get("vertex_indices") or table.get("vertex_index"):
        case indices, (firsts, sizes) if sizes is not None and indices.type.kind != "f":
            positions = runs(firsts, sizes, body.width(indices.type))
        case _:
            raise InputError("the faces have no list of whole numbers named 'vertex_indices'")
    corners = body.numbers(positions, indices.type).astype(np.int64)
    check_indices(
        corners, len(vertices), lambda row: body.where(positions[row], f"face {row_of(row, sizes)}")
    )
    return triangulate(vertices, corners, sizes)
