"""Set up and run a search for the vertex-face and edge-edge pairs of one or two meshes."""

import numpy as np

from carom.backends.arguments import ElementQuery
from carom.bvh.labels import labels_to_int32
from carom.methods.brute import Brute
from carom.methods.method import Method
from carom.search.elements.owners import owners_of, unweld_unequal
from carom.search.elements.search import Elements, ElementSearch, MeshPart
from carom.shapes.topology.welding import weld_vertices

_FACES_WORTH_THREADS = 5000


def gather_elements(query: ElementQuery) -> Elements:
    meshes, labels = query.meshes, labels_to_int32(query.groups)
    parts, first = [], 0
    for _, snapshot, start, end in meshes:
        span, welded = slice(first, first + len(start)), weld_vertices(start)
        # One vertex can stand for another only if it goes the same way and is in the same group.
        welded = unweld_unequal(welded, end)
        welded = unweld_unequal(welded, labels[span]) if len(labels) else welded
        parts.append(MeshPart(snapshot, owners_of(snapshot.layout, welded), span, welded))
        first = span.stop
    _, _, start, end = meshes[0]
    if len(meshes) > 1:
        start, end = np.vstack([start, meshes[1].start]), np.vstack([end, meshes[1].end])
    extent = max(max(points.max(initial=0), -points.min(initial=0)) for points in (start, end))
    return Elements(tuple(parts), start, end, labels, float(extent))


def run_search(search: ElementSearch, method: Method, workers: int | None) -> None:
    counts = [len(part.snapshot.faces) for part in search.elements.parts]
    if min(counts):
        small = sum(counts) < _FACES_WORTH_THREADS and not isinstance(method, Brute)
        method._search_elements(search, 1 if small else workers)
