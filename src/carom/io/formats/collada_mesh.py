"""One geometry of a COLLADA file: its positions, and the triangles of its primitives."""

import numpy as np

from carom.io.checks import check_count, check_finite, check_indices
from carom.io.markup import Element
from carom.io.messages import blaming, quoted
from carom.io.model import Geometry
from carom.io.polygons import fan_triangles, strip_triangles, triangulate
from carom.runtime.arrays import Float64Array, Int64Array

_SURFACES = "triangles", "polylist", "polygons", "tristrips", "trifans"
# No file has this many inputs or values in a row, and it keeps the products of sizes in range.
_LARGEST_SIZE = 2**31


def read_geometry(geometry: Element) -> Geometry | None:
    """The triangles of each primitive in turn, or None if there are only lines and curves."""
    if geometry.every("spline"):
        return None
    mesh = geometry.child("mesh")
    primitives = [x for x in mesh.every("*") if x.tag in _SURFACES and not _is_empty(x)]
    if not primitives:
        return None
    vertices = _positions(mesh)
    faces = np.concatenate([_triangles(each, vertices) for each in primitives])
    return Geometry(vertices, faces) if len(faces) else None


def _is_empty(primitive: Element) -> bool:
    indices = "".join(each.text or "" for each in primitive.every(".//p"))
    return not indices.strip() and _size(primitive, "count", 0) == 0


def _size(element: Element, key: str, default: int) -> int:
    if key not in element.attrib:
        return default
    values = element.numbers(key, dtype=np.int64)
    if len(values) != 1 or not 0 <= values[0] < _LARGEST_SIZE:
        raise element.fault(f"its {key} is {quoted(element.get(key))}, which is out of range")
    return int(values[0])


def _check_declared(element: Element, found: int, what: str) -> None:
    declared = _size(element, "count", found)
    if declared != found:
        raise element.fault(f"it declares {declared:,} {what} and holds {found:,}")


def _positions(mesh: Element) -> Float64Array:
    reference = mesh.child("vertices/input[@semantic='POSITION']")
    wanted = reference.attribute("source").removeprefix("#")
    source = next((each for each in mesh.every("source") if each.get("id") == wanted), None)
    if source is None:
        raise reference.fault(f"the mesh does not define the source {quoted(wanted)}")
    array, accessor = source.child("float_array"), source.child("technique_common/accessor")
    values = array.numbers()
    _check_declared(array, len(values), "numbers")

    # A parameter without a name stands for a value to pass over.
    columns = [k for k, each in enumerate(accessor.every("param")) if each.get("name")][:3]
    columns = columns or [0, 1, 2]
    stride, offset = _size(accessor, "stride", 1), _size(accessor, "offset", 0)
    if len(columns) < 3 or stride <= columns[-1]:
        raise accessor.fault("expected positions with 3 coordinates")
    room = (len(values) - offset - columns[-1] - 1) // stride + 1
    count = _size(accessor, "count", room)
    with blaming(accessor.where):
        check_count("vertices", count, room)
    vertices = values[offset + stride * np.arange(count)[:, None] + columns]
    check_finite(vertices, lambda row: f"{array.where}, vertex {row}")
    return vertices


def _triangles(primitive: Element, vertices: Float64Array) -> Int64Array:
    if primitive.every("ph"):
        raise primitive.fault("polygons with holes are not read; export the mesh as triangles")
    lists = _corner_lists(primitive)
    corners = np.concatenate(lists)
    check_indices(corners, len(vertices), lambda _: primitive.where)
    if primitive.tag == "triangles":
        if len(corners) % 3:
            raise primitive.fault(f"{len(corners):,} corners do not make whole triangles")
        _check_declared(primitive, len(corners) // 3, "triangles")
        return corners.reshape(-1, 3)
    if primitive.tag == "polylist":
        sizes = primitive.child("vcount").numbers(dtype=np.int64)
        if ((sizes < 0) | (sizes > len(corners))).any() or sizes.sum() != len(corners):
            raise primitive.fault(f"<vcount> does not add up to its {len(corners):,} corners")
    else:
        sizes = np.array([len(each) for each in lists])
    _check_declared(primitive, len(sizes), "primitives")
    if primitive.tag in ("polylist", "polygons"):
        return triangulate(vertices, corners, sizes)
    split = strip_triangles if primitive.tag == "tristrips" else fan_triangles
    return np.concatenate([split(each) for each in lists])


def _corner_lists(primitive: Element) -> list[Int64Array]:
    """The vertex numbers in each <p>, where they alternate with those of normals and the like."""
    column = _size(primitive.child("input[@semantic='VERTEX']"), "offset", 0)
    stride = 1 + max(_size(each, "offset", 0) for each in primitive.every("input"))
    lists = []
    for each in primitive.every("p") or [primitive.child("p")]:
        indices = each.numbers(dtype=np.int64)
        if len(indices) % stride:
            raise each.fault(f"{len(indices):,} indices do not make corners of {stride} each")
        lists.append(indices[column::stride])
    return lists
