"""Check the operands of a query about vertex-face and edge-edge pairs, and run its search."""

from typing import Any, NamedTuple, cast

import numpy as np

from carom.methods.brute import Brute
from carom.methods.catalog import method_for
from carom.methods.element_search import Elements, ElementSearch, Part
from carom.methods.method import ELEMENTS_BETWEEN, ELEMENTS_WITHIN, Method
from carom.queries.groups import narrowed_labels, read_groups
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError
from carom.shapes.deformation import Deformation
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_operand
from carom.shapes.owners import owners_of, parted
from carom.shapes.poses import posed_vertices
from carom.shapes.shape import Operand, Placed
from carom.shapes.topology import join_vertices

_FACES_WORTH_THREADS = 5000


class Sweep(NamedTuple):
    """A mesh, with its vertices in the world at the start and at the end of a step."""

    at_start: Operand
    snapshot: Any  # a `Snapshot`, or a `DeviceSnapshot`
    start: Float64Array
    end: Float64Array


def read_still(value: Any, name: str) -> Sweep:
    """A mesh, placed or not."""
    operand = as_operand(value, name)
    mesh = operand._shape if isinstance(operand, Placed) else operand
    if not isinstance(mesh, Mesh):
        raise InputError(f"{name} must be a mesh here, not {operand!r}")
    mesh = cast(Mesh, mesh._frozen())  # an update meanwhile must not mix two states
    operand = Placed(mesh, operand._poses, operand._batch) if isinstance(operand, Placed) else mesh
    snapshot = mesh._state
    vertices = snapshot.vertices
    if isinstance(operand, Placed):
        if operand._batch is not None:
            raise InputError(f"{name} must be at one pose here, not {operand!r}")
        if mesh._device is None:
            vertices, _ = posed_vertices(vertices, operand._poses, 0)
        else:
            from carom.shapes.device_poses import posed_frames

            vertices = posed_frames(mesh._device, vertices, operand._poses)[0]
    return Sweep(operand, snapshot, vertices, vertices)


def read_sweep(value: Any, name: str) -> Sweep:
    """A deforming mesh, or one that stands still."""
    if isinstance(value, Deformation):
        return read_still(value._start, name)._replace(end=value._end)
    return read_still(value, name)


def gather_elements(sweeps: list[Sweep], groups: Any) -> Elements:
    labels = narrowed_labels(read_groups(groups, [len(x.start) for x in sweeps], "vertices"))
    parts, first = [], 0
    for _, snapshot, start, end in sweeps:
        span, joined = slice(first, first + len(start)), join_vertices(start)
        # One vertex can stand for another only if it goes the same way and is in the same group.
        joined = parted(joined, end)
        joined = parted(joined, labels[span]) if len(labels) else joined
        parts.append(Part(snapshot, owners_of(snapshot.layout, joined), span, joined))
        first = span.stop
    _, _, start, end = sweeps[0]
    if len(sweeps) > 1:
        start, end = np.vstack([start, sweeps[1].start]), np.vstack([end, sweeps[1].end])
    reach = max(max(points.max(initial=0), -points.min(initial=0)) for points in (start, end))
    return Elements(tuple(parts), start, end, labels, float(reach))


def element_method(method: Any, meshes: int) -> Method:
    return method_for(ELEMENTS_WITHIN if meshes == 1 else ELEMENTS_BETWEEN, method)


def run_search(search: ElementSearch, method: Any, workers: int | None) -> None:
    chosen = element_method(method, len(search.elements.parts))
    counts = [len(part.snapshot.faces) for part in search.elements.parts]
    if min(counts):
        small = sum(counts) < _FACES_WORTH_THREADS and not isinstance(chosen, Brute)
        chosen._search_elements(search, 1 if small else workers)
