"""Planning problems for real arms, and the peers that check them. No carom is involved.

A configuration is a row of joint values in the order of `Peer.joints`. Each check is of the robot
against itself and the obstacles, kinematics included.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.workloads import DATA, Array


class Problem(NamedTuple):
    # Each is ("box", extents, pose), or ("cylinder", (height, radius), pose).
    obstacles: list[tuple[str, list[float], Array]]
    start: dict[str, float]
    goal: dict[str, float]


def problem(
    robot: str = "panda", scene: str = "cage", number: int = 0, data: Path = DATA
) -> Problem:
    def matrix(pose: dict | None) -> Array:
        result = np.eye(4)
        if pose:
            result[:3, :3], result[:3, 3] = (
                Rotation.from_quat(pose["orientation"]).as_matrix(),
                pose["position"],
            )
        return result

    found = json.loads((data / "robots" / robot / "problems.json").read_text())[scene][number]
    obstacles = [
        (x["kind"], x["dimensions"], matrix(x["poses"][0]) @ matrix(x["poses"][1]))
        for x in found["obstacles"]
    ]
    return Problem(obstacles, found["start"], found["goal"])


class Peer:
    """Pinocchio and coal on the meshes as surfaces, by their fastest route; MuJoCo on hulls."""

    def __init__(self, robot: str, obstacles: list, data: Path = DATA) -> None:
        import coal
        import pinocchio as pin

        folder = data / "robots" / robot
        urdf = str(folder / f"{robot}.urdf")
        self.model = pin.buildModelFromUrdf(urdf)
        self.geometry = pin.buildGeomFromUrdf(
            self.model, urdf, pin.GeometryType.COLLISION, package_dirs=[str(folder)]
        )
        self.joints = list(self.model.names)[1:]
        self.limits = np.c_[self.model.lowerPositionLimit, self.model.upperPositionLimit]
        for body in self.geometry.geometryObjects:
            if body.meshPath.endswith(".obj"):  # coal misreads the Panda's link6.obj
                body.geometry = _triangles_of(Path(body.meshPath))
        self.links = self.geometry.ngeoms
        self.geometry.addAllCollisionPairs()
        pin.removeCollisionPairs(self.model, self.geometry, str(folder / f"{robot}.srdf"))
        for k, (kind, size, pose) in enumerate(obstacles):
            shape = coal.Box(*size) if kind == "box" else coal.Cylinder(size[1], size[0])
            body = self.geometry.addGeometryObject(
                pin.GeometryObject(f"obstacle {k}", 0, pin.SE3(pose), shape)
            )
            for link in range(self.links):
                self.geometry.addCollisionPair(pin.CollisionPair(link, body))
        for body in self.geometry.geometryObjects:
            body.geometry.computeLocalAABB()
        self.state, self.placed = self.model.createData(), pin.GeometryData(self.geometry)
        for request in self.placed.collisionRequests:
            request.enable_contact = False
        manager = pin.BroadPhaseManager_DynamicAABBTreeCollisionManager(
            self.model, self.geometry, self.placed
        )
        self.pinocchio = lambda q: pin.computeCollisions(self.model, self.state, manager, q, True)

    def sample(self, n: int, seed: int = 0) -> Array:
        return np.random.default_rng(seed).uniform(*self.limits.T, (n, len(self.joints)))

    def edges(self, n: int = 1000, seed: int = 0) -> tuple[Array, Array]:
        """Of length 1 at most, between free configurations."""
        start, step = (
            self.sample(8 * n, seed),
            np.random.default_rng(seed + 1).normal(size=(8 * n, len(self.joints))),
        )
        end = np.clip(start + step / np.linalg.norm(step, axis=1)[:, None], *self.limits.T)
        free = [
            k for k in range(8 * n) if not (self.pinocchio(start[k]) or self.pinocchio(end[k]))
        ][:n]
        return start[free], end[free]

    def sampled_edge(self, start: Array, end: Array, samples: int = 32) -> bool:
        """As planners do it today. It can miss."""
        return any(map(self.pinocchio, np.linspace(start, end, samples)))

    def distance(self, q: Array) -> float:
        """The least of those of all pairs. It is 0 or less where surfaces cross."""
        import pinocchio as pin

        nearest = pin.computeDistances(self.model, self.state, self.geometry, self.placed, q)
        return self.placed.distanceResults[nearest].min_distance

    def mujoco(self) -> Callable[[Array], bool]:
        """q -> whether the hulls collide, which they do more often than the meshes."""
        import coal
        import mujoco
        import pinocchio as pin

        assets, inside = "", [""] * self.model.njoints
        for k, body in enumerate(self.geometry.geometryObjects):
            shape = body.geometry
            if isinstance(shape, coal.Box):
                geom = f'type="box" size="{_text(shape.halfSide)}"'
            elif isinstance(shape, coal.Sphere):
                geom = f'type="sphere" size="{shape.radius}"'
            elif isinstance(shape, coal.Cylinder):
                geom = f'type="cylinder" size="{shape.radius} {shape.halfLength}"'
            else:
                assets += (
                    f'<mesh name="m{k}" vertex="{_text(np.unique(shape.vertices(), axis=0))}"/>'
                )
                geom = f'type="mesh" mesh="m{k}"'
            inside[body.parentJoint] += (
                f'<body name="b{k}" {_place(body.placement)}><geom {geom}/></body>'
            )
        motions = pin.computeJointJacobians(self.model, self.state, np.zeros(self.model.nq))
        for joint in range(self.model.njoints - 1, 0, -1):
            twist = self.state.oMi[joint].actInv(pin.Motion(motions[:, joint - 1]))
            kind, axis = (
                ("hinge", twist.angular) if twist.angular.any() else ("slide", twist.linear)
            )
            mass = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
            own = (
                f"<body {_place(self.model.jointPlacements[joint])}>{mass}"
                f'<joint type="{kind}" axis="{_text(axis)}"/>{inside[joint]}</body>'
            )
            inside[self.model.parents[joint]] = own + inside[self.model.parents[joint]]
        tested = {frozenset((pair.first, pair.second)) for pair in self.geometry.collisionPairs}
        pairs = [
            (i, j) for i in range(self.links) for j in range(i) if frozenset((i, j)) not in tested
        ]
        excluded = "".join(f'<exclude body1="b{i}" body2="b{j}"/>' for i, j in pairs)
        model = mujoco.MjModel.from_xml_string(
            '<mujoco><option><flag filterparent="disable" multiccd="disable"/></option>'
            f"<asset>{assets}</asset><worldbody>{inside[0]}</worldbody>"
            f"<contact>{excluded}</contact></mujoco>"
        )
        state = mujoco.MjData(model)

        def collides(q: Array) -> bool:
            state.qpos[:] = q
            mujoco.mj_kinematics(model, state)
            mujoco.mj_collision(model, state)
            return state.ncon > 0

        return collides


def _text(numbers: Any) -> str:
    return " ".join(map(repr, np.ravel(numbers).tolist()))


def _place(pose: Any) -> str:
    turn = Rotation.from_matrix(pose.rotation).as_quat(scalar_first=True)
    return f'pos="{_text(pose.translation)}" quat="{_text(turn)}"'


def _triangles_of(path: Path) -> Any:
    import coal

    rows = [line.split() for line in path.read_text().splitlines()]
    vertices = [[float(x) for x in row[1:4]] for row in rows if row[:1] == ["v"]]
    polygons = [[int(x.split("/")[0]) - 1 for x in row[1:]] for row in rows if row[:1] == ["f"]]
    faces = [[p[0], p[k], p[k + 1]] for p in polygons for k in range(1, len(p) - 1)]
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(faces), len(vertices))
    model.addVertices(np.array(vertices))
    model.addTriangles(np.array(faces))
    model.endModel()
    return model
