"""Thin adapters over other libraries: NumPy in, sorted unique (k, 2) pairs out.

A peer is imported when it is first used. Where it keeps a structure, the adapter builds it and
returns the function to time.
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
    count, out = (
        wp.zeros(1, dtype=int, device="cpu"),
        wp.empty((16 * rows, 2), dtype=int, device="cpu"),
    )
    wp.launch(
        _warp_query_kernel(), rows, [tree.id, *map(_warp_points, queries), count, out], device="cpu"
    )
    return normalise(out.numpy()[: count.numpy()[0]], False)


# ---- rigid meshes
def fcl_model(mesh: Mesh) -> Any:
    import fcl

    model = fcl.BVHModel()
    model.beginModel(len(mesh[1]), len(mesh[0]))
    model.addSubModel(*mesh)
    model.endModel()
    return model


class RigidFcl:
    """A fixed mesh, and another at a pose."""

    def __init__(self, fixed: Mesh, moving: Mesh) -> None:
        import fcl

        self._fcl = fcl
        self._a, self._b = (fcl.CollisionObject(fcl_model(mesh)) for mesh in (fixed, moving))

    def _collide(self, poses: Poses, contacts: int, read: Callable[[Any], Any]) -> list[Any]:
        fcl, found = self._fcl, []
        request = fcl.CollisionRequest(num_max_contacts=contacts)
        for pose in zip(*poses, strict=True):
            self._b.setTransform(fcl.Transform(*pose))
            found.append(read(fcl.collide(self._a, self._b, request, fcl.CollisionResult())))
        return found

    def collides(self, poses: Poses) -> list[bool]:
        return self._collide(poses, 1, bool)

    def pair_counts(self, poses: Poses) -> list[int]:
        """The pairs stay in FCL's own container: converting and sorting them is not charged."""
        return self._collide(poses, 10_000_000, int)

    def distances(self, poses: Poses) -> list[float]:
        fcl, request, found = self._fcl, self._fcl.DistanceRequest(), []
        for pose in zip(*poses, strict=True):
            self._b.setTransform(fcl.Transform(*pose))
            found.append(max(fcl.distance(self._a, self._b, request, fcl.DistanceResult()), 0))
        return found

    def impacts(self, starts: Poses, ends: Poses) -> list[float]:
        """The continuous query with its ten samples. Its other solver misses even cubes head on."""
        fcl, found = self._fcl, []
        request = fcl.ContinuousCollisionRequest(
            ccd_motion_type=fcl.CCDMotionType.CCDM_LINEAR,
            ccd_solver_type=fcl.CCDSolverType.CCDC_NAIVE,
        )
        for start, end in zip(zip(*starts, strict=True), zip(*ends, strict=True), strict=True):
            self._b.setTransform(fcl.Transform(*start))
            result = fcl.ContinuousCollisionResult()
            fcl.continuousCollide(
                self._a, fcl.Transform(), self._b, fcl.Transform(*end), request, result
            )
            found.append(result.time_of_contact if result.is_collide else np.inf)
        return found


def arm_fcl(
    link: Mesh, links: int, obstacle: Mesh, places: Array
) -> tuple[Callable[[Array], list[bool]], ...]:
    """For (n,links,4,4) poses: whether the arm meets an obstacle, and whether it meets itself."""
    import fcl

    link_model, obstacle_model, request = (
        fcl_model(link),
        fcl_model(obstacle),
        fcl.CollisionRequest(),
    )
    parts = [fcl.CollisionObject(link_model) for _ in range(links)]
    fixed = [
        fcl.CollisionObject(obstacle_model, fcl.Transform(x[:3, :3], x[:3, 3])) for x in places
    ]
    arm, cell = fcl.DynamicAABBTreeCollisionManager(), fcl.DynamicAABBTreeCollisionManager()
    for manager, objects in ((arm, parts), (cell, fixed)):
        manager.registerObjects(objects)
        manager.setup()
    apart = [(a, b) for i, a in enumerate(parts) for b in parts[i + 2 :]]

    def move(poses: Array) -> None:
        for part, pose in zip(parts, poses, strict=True):
            part.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))

    def meets_cell(poses: Array, _keep_alive: Any = fixed) -> bool:
        move(poses)
        arm.update()
        data = fcl.CollisionData(request)
        arm.collide(cell, data, fcl.defaultCollisionCallback)
        return data.result.is_collision

    def meets_itself(poses: Array) -> bool:
        move(poses)
        return any(fcl.collide(a, b, request, fcl.CollisionResult()) for a, b in apart)

    return lambda batch: list(map(meets_cell, batch)), lambda batch: list(map(meets_itself, batch))


def convex_coal(first: tuple[str, Any], second: tuple[str, Any]) -> Callable[[Poses], list[float]]:
    """Signed distances. A shape is ("box", sides), ("capsule", (radius, length)) or ("hull", V)."""
    import coal

    def make(kind: str, numbers: Any) -> Any:
        if kind != "hull":
            return {"box": coal.Box, "capsule": coal.Capsule}[kind](*numbers)
        points = coal.StdVec_Vec3s()
        points.extend(list(numbers))
        return coal.Convex.convexHull(points, True, "Qt")

    shapes, origin = (make(*first), make(*second)), coal.Transform3s()
    call, request, result = (
        coal.ComputeDistance(*shapes),
        coal.DistanceRequest(),
        coal.DistanceResult(),
    )

    def signed(rotation: Array, shift: Array, _keep_alive: Any = shapes) -> float:
        result.clear()
        return call(origin, coal.Transform3s(rotation, shift), request, result)

    return lambda poses: list(map(signed, *poses))


def scene_fcl(mesh: Mesh, count: int) -> Callable[[Poses], Array]:
    """One shared model and a first-hit test for each candidate. Translations must be distinct."""
    import fcl

    model, request = fcl_model(mesh), fcl.CollisionRequest()
    objects = [fcl.CollisionObject(model) for _ in range(count)]
    manager = fcl.DynamicAABBTreeCollisionManager()
    manager.registerObjects(objects)
    manager.setup()

    def frame(poses: Poses) -> Array:
        for each, *pose in zip(objects, *poses, strict=True):
            each.setTransform(fcl.Transform(*pose))
        manager.update()
        index, found = {x.tobytes(): i for i, x in enumerate(poses[1])}, []

        def visit(a: Any, b: Any, _: Any) -> bool:
            if fcl.collide(a, b, request, fcl.CollisionResult()):
                found.append([index[each.getTranslation().tobytes()] for each in (a, b)])
            return False

        manager.collide(None, visit)
        return normalise(found)

    return frame


# ---- deforming meshes
def self_pairs_igl(mesh: Mesh) -> Array:
    """Exact, with carom's definition."""
    from igl.copyleft import cgal

    return normalise(cgal.remesh_self_intersections(*mesh, detect_only=True)[2])


def refit_warp(mesh: Mesh) -> Callable[[Array], None]:
    wp = _warp()
    built = wp.Mesh(
        _warp_points(mesh[0]), wp.array(mesh[1].astype(np.int32).ravel(), dtype=int, device="cpu")
    )

    def update(vertices: Array) -> None:
        built.points.numpy()[:] = vertices
        built.refit()

    return update
