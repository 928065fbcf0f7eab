"""The LBVH of a mesh's faces, which a search refits to their boxes until it has grown loose."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from carom.geometry.vectors import triangle_at, triangle_bounds
from carom.gpu.boxes import put_box
from carom.gpu.device import Device, DeviceArray, per_thread
from carom.gpu.morton import Curve
from carom.gpu.morton_tree.fit import fit_lbvh
from carom.gpu.morton_tree.search import Search, Test
from carom.runtime.arrays import Float64Array, IndexArray

# A new tree costs less than one search, so it is built once searches are some way slower.
_MOST_LOOSENING = 1.5


class FaceIndex:
    """The order of the faces along a curve, as the first search finds it. Threads may share it."""

    def __init__(self) -> None:
        self.known: tuple[Curve, int] | None = None  # with the fewest node tests that it has taken

    def run(self, search: Search, test: Test) -> Iterator[None]:
        """As `search.run`, for a search whose boxes are those of the faces."""
        known = self.known
        tree = known and fit_lbvh(search.work, known[0], search.boxes, len(search.boxes))
        for _ in search.run(test, tree):
            curve, tests = search.tree.curve, search.volume_tests - search.wasted_tests
            fewest = min(known[1], tests) if known and known[0] is curve else tests
            self.known = (curve, fewest) if tests <= _MOST_LOOSENING * fewest else None
            yield


def face_index(snapshot: Any, job: str) -> FaceIndex:
    """The index that outlasts the mesh's updates. Jobs differ in their boxes, so each has one."""
    return snapshot.inherited.kept.setdefault((FaceIndex, job), FaceIndex())


def device_face_boxes(device: Device, frames: DeviceArray, faces: DeviceArray) -> DeviceArray:
    """(frames * faces, 6), for (frames, vertices, 3) positions."""
    boxes = device.xp.empty((len(frames) * len(faces), 6), np.float64)
    device.launch(_bound_face, len(boxes), frames, faces, boxes)
    return boxes


@per_thread
def _bound_face(row: int, frames: Float64Array, faces: IndexArray, boxes: Float64Array) -> None:
    frame = row // len(faces)
    triangle = triangle_at(frames[frame], faces, row - frame * len(faces))
    put_box(boxes, row, triangle_bounds(triangle))
