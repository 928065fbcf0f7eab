"""The box of each face of a mesh."""

import numpy as np

from carom.geometry.vectors import triangle_at, triangle_bounds
from carom.runtime.arrays import Float64Array, IndexArray
from carom.runtime.compile.jit import kernel


def face_boxes(vertices: Float64Array, faces: IndexArray) -> Float64Array:
    """(faces, 6): the lower, then the upper corner."""
    boxes = np.empty((len(faces), 6))
    _bound_faces(vertices, faces, boxes)
    return boxes


@kernel
def _bound_faces(vertices: Float64Array, faces: IndexArray, boxes: Float64Array) -> None:
    for face in range(len(faces)):
        lower, upper = triangle_bounds(triangle_at(vertices, faces, face))
        boxes[face, 0], boxes[face, 1], boxes[face, 2] = lower
        boxes[face, 3], boxes[face, 4], boxes[face, 5] = upper
