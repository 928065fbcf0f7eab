"""Propose the vertex-face and edge-edge pairs of one or two meshes on a device.

A pair is known by its key, as in `element_keys`. The search is for faces whose swept boxes meet,
and two faces then pair the elements that they own.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from carom.backends.arguments import ElementQuery
from carom.backends.cuda.elements.boxes import Sweep, plan_sweep, swept_box, swept_face_boxes
from carom.backends.cuda.elements.owners import (
    EDGES,
    STALE,
    VERTICES,
    Owners,
    Traits,
    check_owners,
    find_owners,
)
from carom.backends.element_keys import element_key, key_elements
from carom.geometry.element_pairs import PAIR_FACE, TWO_EDGES
from carom.gpu.boxes import boxes_meet
from carom.gpu.device import Device, per_thread
from carom.gpu.morton_tree.search import Search
from carom.gpu.workspace import Listing, Workspace, append, listed
from carom.results.element_pairs import EDGE_EDGE, FACE_VERTEX, VERTEX_FACE
from carom.runtime.arrays import Float64Array, Int32Array, Int64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64, lowest_bit
from carom.search.elements.search import is_excluded
from carom.shapes.device.face_index import face_index

# It launches the exact stage on a listing of keys, as a `Test` of a `Search` does.
TestKeys = Callable[[Listing, Sweep], None]


class DevicePart(NamedTuple):
    faces: Int64Array
    edges: Int64Array
    first_vertex: int


class DeviceElements(NamedTuple):
    """The vertices of `a`, followed by those of `b` unless it is `alone`."""

    start: Float64Array
    end: Float64Array
    groups: Int64Array  # a label for each vertex, or empty
    a: DevicePart
    b: DevicePart
    alone: bool


def gather_device_elements(device: Device, query: ElementQuery) -> DeviceElements:
    xp, meshes, labels, parts = device.xp, query.meshes, query.groups, []
    for mesh, first_vertex in zip(meshes, (0, len(meshes[0].start)), strict=False):
        connectivity = mesh.snapshot.inherited
        parts.append(DevicePart(connectivity.wide_faces, connectivity.edges, first_vertex))
    start, end = meshes[0].start, meshes[0].end
    if len(meshes) == 2:
        start, end = xp.vstack([start, meshes[1].start]), xp.vstack([end, meshes[1].end])
    return DeviceElements(start, end, xp.maximum(labels, -1), parts[0], parts[-1], len(meshes) == 1)


def search_elements(
    work: Workspace,
    query: ElementQuery,
    elements: DeviceElements,
    tolerance: float | None,
    test: TestKeys,
) -> Iterator[Sweep]:
    """Test each pair that counts and may come within the distance and the tolerance, once.

    It yields as `Search.run` does. The owners are those of the meshes' last search, unless the
    first read-back shows that other vertices are welded now.
    """
    if not (len(elements.a.faces) and len(elements.b.faces)):
        return
    for may_reuse in (True, False):
        work.begin()
        work.counter(STALE)
        for sweep in _search(work, query, elements, tolerance, test, may_reuse):
            if work.count(STALE):
                break
            yield sweep
        else:
            return


def _search(
    work: Workspace,
    query: ElementQuery,
    elements: DeviceElements,
    tolerance: float | None,
    test: TestKeys,
    may_reuse: bool,
) -> Iterator[Sweep]:
    meshes, owned, boxes = query.meshes, [], []
    sweep = plan_sweep(work, meshes, elements.start, elements.end, query.distance, tolerance)
    job = "contacts" if elements.start is elements.end else "impacts"
    for side, (mesh, part) in enumerate(zip(meshes, (elements.a, elements.b), strict=False)):
        faces, edges, first = part
        traits = Traits(mesh.start, mesh.end, elements.groups[first : first + len(mesh.start)])
        kept, key = mesh.snapshot.inherited.kept, (Owners, job, side)
        if may_reuse and (owners := kept.get(key)):
            check_owners(work, traits, owners)
        else:
            owners = find_owners(work.device, traits, faces, edges)
            work.device.wait()  # another thread may find them, and read them on its own stream
            kept[key] = owners
        owned.append(owners.owned)
        boxes.append(swept_face_boxes(work, f"faces of mesh {side}", sweep, faces, first))

    def expand(faces: Listing) -> None:
        keys, threads = work.listing("keys", 1, len(faces.rows)), len(faces.rows)
        arguments = elements, sweep.setting, owned[0], owned[-1], faces, keys
        work.device.launch(_pair_elements, threads, *arguments)
        test(keys, sweep)

    search = Search(work, boxes[-1], None if elements.alone else boxes[0])
    index = face_index(meshes[-1].snapshot, job if elements.alone else f"{job} between")
    return (sweep for _ in index.run(search, expand))


@inline
def pair_of(elements: DeviceElements, key: int) -> Any:
    """The five numbers of a pair as a tuple, with the vertex first."""
    (kind, first, second), a, b = key_elements(key), elements.a, elements.b
    if kind == EDGE_EDGE:
        p, q, shift = a.edges[first], b.edges[second], b.first_vertex
        return p[0], p[1], q[0] + shift, q[1] + shift, int64(TWO_EDGES)
    vertex, face = (first, second) if kind == VERTEX_FACE else (second + b.first_vertex, first)
    faces, _, shift = b if kind == VERTEX_FACE else a
    return vertex, faces[face, 0] + shift, faces[face, 1] + shift, faces[face, 2] + shift, face


@inline
def _owned_bits(owned: Int32Array, face: int, column: int) -> int:
    bits = 0
    for k in range(3):
        bits |= int64(owned[face, column + k] >= 0) << k
    return bits


@inline
def _key_at(place: int, of_a: Int32Array, of_b: Int32Array, i: int, j: int, alone: bool) -> int:
    """The places are the vertices of face i, those of face j, and the nine pairs of their edges."""
    if place < 3:
        return element_key(VERTEX_FACE, int64(of_a[i, VERTICES + place]), j)
    if place < 6:
        vertex = int64(of_b[j, VERTICES + place - 3])
        return element_key(VERTEX_FACE, vertex, i) if alone else element_key(FACE_VERTEX, i, vertex)
    p, q = int64(of_a[i, EDGES + place // 3 - 2]), int64(of_b[j, EDGES + place % 3])
    return element_key(EDGE_EDGE, q, p) if alone and q < p else element_key(EDGE_EDGE, p, q)


@per_thread
def _pair_elements(
    k: int,
    elements: DeviceElements,
    setting: Float64Array,
    of_a: Int32Array,
    of_b: Int32Array,
    faces: Listing,
    keys: Listing,
) -> None:
    if k >= listed(faces):
        return
    i, j, sweep = faces.rows[k, 0], faces.rows[k, 1], Sweep(elements.start, elements.end, setting)
    places = _owned_bits(of_a, i, VERTICES) | _owned_bits(of_b, j, VERTICES) << 3
    for edge in range(3):
        if of_a[i, EDGES + edge] >= 0:
            places |= _owned_bits(of_b, j, EDGES) << 6 + 3 * edge
    while places:
        key = _key_at(lowest_bit(places), of_a, of_b, i, j, elements.alone)
        pair, places = pair_of(elements, key), places & (places - 1)
        if not is_excluded(elements.start, elements.groups, elements.alone, pair):
            a, b, c, d = pair[0], pair[1], pair[2], pair[3]
            mine, theirs = (b, c) if pair[PAIR_FACE] == TWO_EDGES else (a, b)
            if boxes_meet(swept_box(sweep, a, a, mine), swept_box(sweep, theirs, c, d)):
                append(keys, (key,))
