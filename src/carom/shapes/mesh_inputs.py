"""Check the vertices and faces of a mesh, in main memory or on a device."""

from typing import Any

import numpy as np

from carom.bvh.build import MAX_ELEMENTS
from carom.gpu.device import Device
from carom.gpu.inputs import checked_extent, floats, integers
from carom.gpu.select import check_device
from carom.runtime.arrays import Array, Float64Array, IndexArray
from carom.runtime.checks import (
    check_coordinates,
    first_row,
    float_array,
    integer_array,
    real_array,
    with_shape,
)
from carom.runtime.errors import InputError

_MAX_VERTICES = 2**30 - 1  # so that a place in the table that welds them fits in 32 bits


def read_vertices(
    vertices: Any, name: str, device: Device | None = None
) -> tuple[Float64Array, float]:
    """A checked copy of the vertices, and their extent: the largest magnitude of a coordinate."""
    check_device(vertices, name, device, "the mesh")
    if device is None:
        given = _rows(real_array(vertices, name), name)
        points = float_array(given, name)
        points = points.copy() if points is given else points
        return points, check_coordinates(points, name, "vertex")
    points = _rows(floats(device, vertices, name, copy=True), name)
    return points, checked_extent(device, points, name, "vertex")


def _rows(points: Array, name: str) -> Array:
    points = with_shape(points, name, 3)
    if len(points) > _MAX_VERTICES:
        raise InputError(f"{name} has {len(points)} rows; the limit is {_MAX_VERTICES}")
    return points


def _face_rows(corners: Array) -> Array:
    corners = with_shape(corners, "faces", 3)
    if len(corners) > MAX_ELEMENTS:
        raise InputError(f"faces has {len(corners)} rows; the limit is {MAX_ELEMENTS}")
    return corners


def read_faces(faces: Any, vertex_count: int, device: Device | None = None) -> IndexArray:
    if device is None:
        corners = integer_array(_face_rows(real_array(faces, "faces")), "faces", 3)
    else:
        corners = _face_rows(integers(device, faces, "faces", 3))
    if corners.size and int(corners.view(np.uint64).max()) >= vertex_count:
        row = first_row((corners < 0) | (corners >= vertex_count))
        raise InputError(
            f"faces: face {row} is {corners[row].tolist()}, but there are {vertex_count} vertices,"
            " numbered from 0"
        )
    return corners.astype(np.uint32)
