"""Check the operands of a query about vertex-face and edge-edge pairs, and run its search."""

from typing import Any, NamedTuple

import numpy as np

from carom.methods.brute import Brute
from carom.methods.catalog import method_for
from carom.methods.element_search import (
    Elements,
    ElementSearch,
    Part,
)
from carom.methods.method import ELEMENTS_BETWEEN, ELEMENTS_WITHIN, Method
from carom.runtime.arrays import Float64Array, Int32Array
from carom.runtime.checks import integer_array
from carom.runtime.errors import InputError
from carom.shapes.deformation import Deformation
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_operand
from carom.shapes.owners import owners_of, parted
from carom.shapes.poses import posed_vertices
from carom.shapes.shape import Operand, Placed
from carom.shapes.snapshot import Snapshot
from carom.shapes.topology import join_vertices

_FACES_WORTH_THREADS = 5000


class Sweep(NamedTuple):
    """A mesh, with its vertices in the world at the start and at the end of a step."""

    at_start: Operand
    snapshot: Snapshot
    start: Float64Array
    end: Float64Array


def read_still(value: Any, name: str) -> Sweep:
    """A mesh, placed or not."""
    operand = as_operand(value, name)
    mesh = operand._shape if isinstance(operand, Placed) else operand
    if not isinstance(mesh, Mesh):
        raise InputError(f"{name} must be a mesh here, not {operand!r}")
    snapshot = mesh._snapshot
    vertices = snapshot.vertices
    if isinstance(operand, Placed):
        if operand._batch is not None:
            raise InputError(f"{name} must be at one pose here, not {operand!r}")
        vertices, _ = posed_vertices(vertices, operand._poses, 0)
    return Sweep(operand, snapshot, vertices, vertices)


def read_sweep(value: Any, name: str) -> Sweep:
    """A deforming mesh, or one that stands still."""
    if isinstance(value, Deformation):
        return read_still(value._start, name)._replace(end=value._end)
    return read_still(value, name)


def gather_elements(sweeps: list[Sweep], groups: Any) -> Elements:
    labels = _read_groups(groups, [len(sweep.start) for sweep in sweeps])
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


def _read_groups(groups: Any, counts: list[int]) -> Int32Array:
    """Labels for all the vertices, renumbered from 0, with -1 for none."""
    if groups is None:
        return np.empty(0, np.int32)
    if len(counts) == 2 and isinstance(groups, tuple | list) and _is_two_arrays(groups):
        given = [(f"groups[{k}]", groups[k], counts[k]) for k in range(2)]
    else:
        given = [("groups", groups, sum(counts))]
    pieces = []
    for name, value, count in given:
        pieces.append(integer_array(value, name))
        if len(pieces[-1]) != count:
            raise InputError(f"{name} has {len(pieces[-1])} labels for {count} vertices")
    labels = np.concatenate(pieces)
    return np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1]).astype(np.int32)


def _is_two_arrays(groups: Any) -> bool:
    return len(groups) == 2 and hasattr(groups[0], "__len__")
