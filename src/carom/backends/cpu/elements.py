"""Set up and run a search for the pairs of elements of meshes, curves and points."""

import numpy as np

from carom.backends.arguments import ElementQuery, SweptMesh
from carom.bvh.labels import labels_to_int32
from carom.bvh.swept import NO_RADII
from carom.methods.brute import Brute
from carom.methods.method import Method
from carom.runtime.arrays import Array, IndexArray
from carom.runtime.checks import largest_magnitude
from carom.search.elements.nearby import Nearby
from carom.search.elements.owners import owners_of, paired_with, unweld_unequal
from carom.search.elements.search import Elements, ElementSearch, MeshPart
from carom.shapes.topology.welding import weld_vertices

_FACES_WORTH_THREADS = 5000


def welding_of(mesh: SweptMesh, labels: Array) -> IndexArray:
    """For each vertex, the one that stands for it. Two points at one position stay two."""
    if not mesh.dimension:
        return np.arange(len(mesh.start), dtype=np.uint32)
    # One vertex can stand for another only if it goes the same way and is in the same group.
    welded = unweld_unequal(weld_vertices(mesh.start), mesh.end)
    return unweld_unequal(welded, labels) if len(labels) else welded


def gather_elements(query: ElementQuery) -> Elements:
    meshes, labels = query.meshes, labels_to_int32(query.groups)
    parts, first = [], 0
    for mesh, other in zip(meshes, meshes[::-1], strict=True):
        span = slice(first, first + len(mesh.start))
        welded = welding_of(mesh, labels[span])
        owners = paired_with(
            owners_of(mesh.snapshot.layout, welded), mesh.dimension, other.dimension
        )
        parts.append(MeshPart(mesh.snapshot, owners, span, welded, mesh.dimension))
        first = span.stop
    _, snapshot, start, end, dimension, radius = meshes[0]
    if len(meshes) > 1:
        start, end = np.vstack([start, meshes[1].start]), np.vstack([end, meshes[1].end])
    extent = max(largest_magnitude(start.reshape(-1)), largest_magnitude(end.reshape(-1)))
    thickness, radii, nearby = 0.0, NO_RADII, None
    if isinstance(radius, float) and isinstance(meshes[-1].radius, float):
        thickness = radius + meshes[-1].radius
    else:
        radii = np.concatenate([np.full(len(mesh.start), mesh.radius) for mesh in meshes])
        extent += float(radii.max(initial=0))
    if len(meshes) == 1 and dimension == 1 and radius:
        nearby = Nearby(snapshot.faces, parts[0].welded, start, end, radius)
    return Elements(tuple(parts), start, end, labels, extent, thickness, radii, nearby)


def run_search(search: ElementSearch, method: Method, workers: int | None) -> None:
    counts = [len(part.snapshot.faces) for part in search.elements.parts]
    if min(counts):
        small = sum(counts) < _FACES_WORTH_THREADS and not isinstance(method, Brute)
        method._search_elements(search, 1 if small else workers)
