"""Rigid meshes, scenes and a robot arm in python-fcl."""

from collections.abc import Callable
from typing import Any

import fcl
import numpy as np

from benchmarks.harness import one_by_one
from benchmarks.peers import normalise
from benchmarks.workloads import Array, Mesh, Poses


def fcl_model(mesh: Mesh) -> Any:
    model = fcl.BVHModel()
    model.beginModel(len(mesh[1]), len(mesh[0]))
    model.addSubModel(*mesh)
    model.endModel()
    return model


class RigidFcl:
    """A fixed mesh, and another at a pose."""

    def __init__(self, fixed: Mesh, moving: Mesh) -> None:
        self._a, self._b = (fcl.CollisionObject(fcl_model(mesh)) for mesh in (fixed, moving))

    def _collide(self, poses: Poses, contacts: int, read: Callable[[Any], Any]) -> list[Any]:
        found = []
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
        request, found = fcl.DistanceRequest(), []
        for pose in zip(*poses, strict=True):
            self._b.setTransform(fcl.Transform(*pose))
            found.append(max(fcl.distance(self._a, self._b, request, fcl.DistanceResult()), 0))
        return found

    def impacts(self, starts: Poses, ends: Poses) -> list[float]:
        """The continuous query with its ten samples. Its other solver misses even cubes head on."""
        found = []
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
    link_model = fcl_model(link)
    obstacle_model = fcl_model(obstacle)
    request = fcl.CollisionRequest()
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


def scene_fcl(mesh: Mesh, count: int) -> Callable[[Poses], Array]:
    """One shared model and a first-hit test for each candidate. Translations must be distinct."""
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


def two_balls_fcl(radius: float, poses: Poses) -> list[Callable[[], list[Any]]]:
    """`collide` and `distance` of two balls: moving one to each pose, then with it placed there."""
    ball, near, far = fcl.Sphere(radius), fcl.CollisionRequest(), fcl.DistanceRequest()
    fixed, moving = fcl.CollisionObject(ball), fcl.CollisionObject(ball)
    rows = list(zip(*poses, strict=True))
    placed = [fcl.CollisionObject(ball, fcl.Transform(*pose)) for pose in rows]

    def collide(pose: Poses) -> int:
        moving.setTransform(fcl.Transform(*pose))
        return fcl.collide(fixed, moving, near, fcl.CollisionResult())

    def distance(pose: Poses) -> float:
        moving.setTransform(fcl.Transform(*pose))
        return fcl.distance(fixed, moving, far, fcl.DistanceResult())

    return [
        one_by_one(collide, rows),
        one_by_one(distance, rows),
        one_by_one(lambda other: fcl.collide(fixed, other, near, fcl.CollisionResult()), placed),
        one_by_one(lambda other: fcl.distance(fixed, other, far, fcl.DistanceResult()), placed),
    ]


class BallsFcl:
    """Equal balls in a manager, and one more that is moved about as a probe."""

    def __init__(self, centres: Array, radius: float) -> None:
        ball = fcl.Sphere(radius)
        self._objects = [fcl.CollisionObject(ball, fcl.Transform(centre)) for centre in centres]
        self._probe = fcl.CollisionObject(ball)
        self._near, self._far = fcl.CollisionRequest(), fcl.DistanceRequest()
        self._manager = fcl.DynamicAABBTreeCollisionManager()
        self._manager.registerObjects(self._objects)
        self._manager.setup()

    def _collide(self, other: Any) -> bool:
        data = fcl.CollisionData(self._near)
        self._manager.collide(other, data, fcl.defaultCollisionCallback)
        return data.result.is_collision

    def collides(self, place: Array) -> bool:
        self._probe.setTranslation(place)
        return self._collide(self._probe)

    def meets(self, other: "BallsFcl") -> bool:
        return self._collide(other._manager)

    def distance(self, place: Array) -> float:
        self._probe.setTranslation(place)
        data = fcl.DistanceData(self._far)
        self._manager.distance(self._probe, data, fcl.defaultDistanceCallback)
        return max(data.result.min_distance, 0)
