"""Thin adapters over other libraries: NumPy in, sorted unique (k, 2) pairs out.

A peer is imported when it is first used. Where it keeps a structure, the adapter builds it and
returns the function to time. The longer adapters are in the `peers_*` modules.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.workloads import Array, Boxes, Mesh, Poses


def normalise(pairs: Any, within: bool = True) -> Array:
    """Sorted unique pairs; `within` also orders each pair and drops (i, i)."""
    i, j = np.asarray(pairs, np.int64).reshape(-1, 2).T
    if within:
        i, j = np.minimum(i, j)[i != j], np.maximum(i, j)[i != j]
    key = np.sort(i << 32 | j)
    key = key[np.r_[True, key[1:] != key[:-1]][: len(key)]]
    return np.c_[key >> 32, key & 0xFFFFFFFF]


# ---- boxes and spheres
def boxes_ipctk(boxes: Boxes) -> Array:
    """A box is a vertex that moves from one corner to the other. ipctk pads it a little."""
    import ipctk

    phase = ipctk.LBVH()
    phase.build(*boxes, np.zeros((0, 2), np.int32), np.zeros((0, 3), np.int32))
    found = phase.detect_vertex_vertex_candidates()
    return normalise(np.c_[[c.vertex0_id for c in found], [c.vertex1_id for c in found]])


def boxes_shapely(boxes: Boxes) -> Array:
    import shapely

    shapes = shapely.box(*boxes[0].T, *boxes[1].T)
    return normalise(shapely.STRtree(shapes).query(shapes).T)


def spheres_scipy(centres: Array, radius: float) -> Array:
    from scipy.spatial import cKDTree

    tree = cKDTree(centres, balanced_tree=False, compact_nodes=False)
    return normalise(tree.query_pairs(2 * radius, output_type="ndarray"))


def spheres_vesin(radius: float, side: float, periodic: bool) -> Callable[[Array], Array]:
    """Unsorted pairs of centres in a cube, as a view of a buffer that the next call uses again."""
    import vesin

    finder = vesin.NeighborList(cutoff=2 * radius, full_list=False, n_threads=1)
    return lambda centres: finder.compute(centres, side * np.eye(3), periodic, "P", copy=False)[0]


def neighbors_vesin(cutoff: float, half: bool, copy: bool) -> Callable[..., list[Array]]:
    """Unsorted pairs, shifts, vectors and distances. Only with `copy` do they outlast a call."""
    import vesin

    finder = vesin.NeighborList(cutoff=cutoff, full_list=not half, n_threads=1)
    return functools.partial(finder.compute, quantities="PSDd", copy=copy)


@functools.cache
def _warp() -> Any:
    import warp as wp

    wp.config.log_level = wp.LOG_ERROR
    wp.init()
    wp.set_module_options({"enable_backward": False})
    return wp


def _warp_points(points: Array) -> Any:
    return _warp().array(points.astype(np.float32), dtype=_warp().vec3, device="cpu")


@functools.cache
def _warp_query_kernel() -> Any:
    wp = _warp()
    points, integers, table = wp.array(dtype=wp.vec3), wp.array(dtype=int), wp.array2d(dtype=int)

    @wp.kernel
    def boxes(tree: wp.uint64, lo: points, hi: points, count: integers, out: table) -> None:
        i = wp.tid()
        query = wp.bvh_query_aabb(tree, lo[i], hi[i])
        j = int(0)  # noqa: UP018, RUF046 - the call is what makes it a variable in Warp
        while wp.bvh_query_next(query, j):
            k = wp.atomic_add(count, 0, 1)
            if k < out.shape[0]:
                out[k, 0] = i
                out[k, 1] = j

    return boxes


def boxes_warp(queries: Boxes, boxes: Boxes) -> Array:
    """In float32, so pairs within rounding of touching may be added."""
    wp, rows = _warp(), len(queries[0])
    tree = wp.Bvh(*map(_warp_points, boxes), constructor="sah")
    count = wp.zeros(1, dtype=int, device="cpu")
    out = wp.empty((16 * rows, 2), dtype=int, device="cpu")
    inputs = [tree.id, *map(_warp_points, queries), count, out]
    wp.launch(_warp_query_kernel(), rows, inputs, device="cpu")
    return normalise(out.numpy()[: count.numpy()[0]], False)


# ---- convex shapes


def convex_coal(first: tuple[str, Any], second: tuple[str, Any]) -> Callable[[Poses], list[float]]:
    """Signed distances. A shape is a name such as "box" with coal's numbers, or a hull's points."""
    import coal

    def make(kind: str, numbers: Any) -> Any:
        if not kind.endswith("hull"):
            return getattr(coal, kind.title())(*numbers)
        points = coal.StdVec_Vec3s()
        points.extend(list(numbers))
        return coal.Convex.convexHull(points, True, "Qt")

    shapes, origin = (make(*first), make(*second)), coal.Transform3s()
    call = coal.ComputeDistance(*shapes)
    request, result = coal.DistanceRequest(), coal.DistanceResult()

    def signed(rotation: Array, shift: Array, _keep_alive: Any = shapes) -> float:
        result.clear()
        return call(origin, coal.Transform3s(rotation, shift), request, result)

    return lambda poses: list(map(signed, *poses))


# ---- points and rays


def distances_igl(mesh: Mesh) -> Callable[[Array], Array]:
    import igl

    tree = igl.AABB()
    tree.init(*mesh)
    return lambda points: np.sqrt(tree.squared_distance(*mesh, points)[0])


def distances_embree(mesh: Mesh) -> Callable[[Array, Array], Array]:
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, mesh[0].astype(np.float32), mesh[1].astype(np.int32))

    def distances(origins: Array, directions: Array) -> Array:
        hits = scene.run(origins.astype(np.float32), directions.astype(np.float32), output=1)
        return np.where(hits["primID"] >= 0, hits["tfar"].astype(np.float64), np.inf)

    return distances


# ---- deforming meshes
def self_pairs_igl(mesh: Mesh) -> Array:
    """Exact, with carom's definition."""
    from igl.copyleft import cgal

    return normalise(cgal.remesh_self_intersections(*mesh, detect_only=True)[2])


def refit_warp(mesh: Mesh) -> Callable[[Array], None]:
    wp = _warp()
    corners = wp.array(mesh[1].astype(np.int32).ravel(), dtype=int, device="cpu")
    built = wp.Mesh(_warp_points(mesh[0]), corners)

    def update(vertices: Array) -> None:
        built.points.numpy()[:] = vertices
        built.refit()

    return update
