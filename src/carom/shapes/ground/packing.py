"""Build the BVH and the record of points, voxels or a height field, by the steps of a mesh's."""

from typing import Any

import numpy as np

from carom.bvh.build import EMPTY, MAX_ELEMENTS, Hierarchy, build_hierarchy
from carom.bvh.labels import NO_LABEL
from carom.runtime.arrays import Array, Float64Array, IndexArray, Int32Array, Int64Array, address
from carom.runtime.checks import MAX_COORDINATE, largest_magnitude, real_array
from carom.runtime.errors import InputError
from carom.shapes.poses import IDENTITY
from carom.shapes.shape import Shape
from carom.shapes.snapshot import Snapshot, first_fit
from carom.shapes.store.indexed import LONE_HEADER
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.welding import Topology

_LEAST_STEP = 1e-300  # so that its fractions are normal numbers
_UNCONNECTED = Topology(False, False, np.empty(0, np.uint32))
# The field of a record that counts the rows of an array.
_COUNTS = {
    "vertices": "vertex_count",
    "faces": "face_count",
    "components": "component_count",
    "details": "details_bytes",
}


class Packed:
    """A record that never changes, and the memory that it points to."""

    def __init__(self, kind: int, fitted: Snapshot, **arrays: Array) -> None:
        """The record is that of `fitted`, except for the fields that `arrays` names."""
        self.fitted, self.arrays, self.record = fitted, arrays, fitted.record.copy()
        self.address = address(self.record)
        self.kept: dict[Any, Any] = {}  # as in a `Snapshot`
        self.record["kind"] = kind
        for name, array in arrays.items():
            self.record[name] = address(array)
            if name in _COUNTS:
                self.record[_COUNTS[name]] = array.nbytes if name == "details" else len(array)


class PackedShape(Shape):
    _is_portable = True
    _packed: Packed

    def _record(self) -> tuple[Array, object]:
        packed = self._packed
        return packed.record, packed

    def _handle(self, of_scene: bool = True) -> Any:
        packed = self._packed
        return packed.address, IDENTITY, LONE_HEADER, False, packed


def check_count(count: int, name: str, noun: str) -> None:
    if count > MAX_ELEMENTS:
        raise InputError(f"{name} has {count} {noun}; the limit is {MAX_ELEMENTS}")


def read_step(value: Any, name: str) -> float:
    """The value as the one length between the lines of a grid."""
    array = real_array(value, name)
    if array.ndim or not _LEAST_STEP <= float(array) <= MAX_COORDINATE:
        raise InputError(
            f"{name} must be one number from {_LEAST_STEP:g} to {MAX_COORDINATE:g}, not {value!r}"
        )
    return float(array)


def fit_unwelded(
    vertices: Float64Array, faces: IndexArray, hierarchy: Hierarchy, workers: int | None
) -> Snapshot:
    """A BVH round faces whose connections nothing will ask for."""
    connectivity = Connectivity(faces, np.arange(len(vertices), dtype=np.uint32), _UNCONNECTED)
    extent = largest_magnitude(vertices.reshape(-1))
    return first_fit(vertices, extent, False, connectivity, hierarchy, workers)


def fit_boxes(boxes: Float64Array, workers: int | None, rows: Int64Array | None = None) -> Snapshot:
    """A BVH round (n, 6) boxes, or some rows of them. Each is a needle from corner to corner."""
    hierarchy = build_hierarchy(boxes if rows is None else boxes.take(rows, axis=0), workers)
    if rows is not None:
        children = hierarchy.children
        np.copyto(children, (~rows).take(~children, mode="clip"), where=children < EMPTY)
    needles = np.arange(0, 6 * len(boxes), 2, dtype=np.uint32).reshape(-1, 3)
    needles //= 3  # which makes row k (2k, 2k, 2k + 1)
    return fit_unwelded(boxes.reshape(-1, 3), needles, hierarchy, workers)


def marks_of_all(fitted: Snapshot, vertices_each: int) -> Int32Array:
    """`component_marks` where each element is a component, with so many vertices in a row."""
    children = fitted.tree.children
    return np.where(children == EMPTY, NO_LABEL, np.maximum(~children, 0) * vertices_each)
