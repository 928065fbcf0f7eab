"""Plan paths for a robot with RRT-Connect (Kuffner and LaValle, 2000), on certified edges.

With no arguments, a small arm reaches from one shelf into another. For a robot of your own, give
its URDF, and problems in the JSON of MotionBenchMaker's scenes that docs/planning.md describes.
"""

import argparse
import itertools
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import RigidTransform, Rotation

import carom

Floats = NDArray[np.float64]
Blocked = Callable[[Floats, Floats], NDArray[np.bool_]]

STEP = 0.6  # the longest new edge of a tree, in joint space
SAMPLES_PER_ROUND, MOST_ROUNDS = 128, 3000


class Problem(NamedTuple):
    name: str
    cell: carom.Scene
    start: Floats
    goal: Floats


class Tree:
    def __init__(self, root: Floats) -> None:
        self.nodes, self.parents = root[None], np.array([-1])

    def nearest(self, targets: Floats) -> NDArray[np.int64]:
        return KDTree(self.nodes, balanced_tree=False).query(targets)[1]

    def grow(self, targets: Floats, blocked: Blocked) -> NDArray[np.int64]:
        """Take a step toward each target, all in one check. Returns the nodes that are new."""
        parents = self.nearest(targets)
        starts = self.nodes[parents]
        lengths = np.linalg.norm(targets - starts, axis=1, keepdims=True)
        ends = starts + (targets - starts) * STEP / np.maximum(lengths, STEP)
        free, first = ~blocked(starts, ends), len(self.nodes)
        self.nodes = np.vstack([self.nodes, ends[free]])
        self.parents = np.concatenate([self.parents, parents[free]])
        return np.arange(first, len(self.nodes))

    def way_to_root(self, node: int) -> list[Floats]:
        way = []
        while node >= 0:
            way.append(self.nodes[node])
            node = self.parents[node]
        return way


def plan(start: Floats, goal: Floats, limits: Floats, blocked: Blocked) -> Floats | None:
    """The smaller tree grows at random, and the other tries to join what is new in one move."""
    random, trees = np.random.default_rng(0), (Tree(start), Tree(goal))
    for _ in range(MOST_ROUNDS):
        grown, other = sorted(trees, key=lambda tree: len(tree.nodes))
        new = grown.grow(random.uniform(*limits.T, (SAMPLES_PER_ROUND, len(limits))), blocked)
        partners = other.nearest(grown.nodes[new])
        for k in np.flatnonzero(~blocked(other.nodes[partners], grown.nodes[new])):
            path = np.array(grown.way_to_root(new[k])[::-1] + other.way_to_root(partners[k]))
            return path if grown is trees[0] else path[::-1]
        other.grow(grown.nodes[new], blocked)
    return None


def shortened(path: Floats, blocked: Blocked) -> Floats:
    """From each waypoint, go straight to the last one that can be reached."""
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        free = np.flatnonzero(~blocked(path[here], path[here + 1 :]))
        kept.append(here + 1 + free.max(initial=0))
    return path[kept]


def along(path: Floats, count: int) -> Floats:
    steps = [np.linspace(a, b, count) for a, b in itertools.pairwise(path)]
    return np.concatenate(steps)


def solve(robot: carom.Robot, problem: Problem) -> Floats | None:
    name, cell, start, goal = problem

    def blocked(starts: Floats, ends: Floats) -> NDArray[np.bool_]:
        return carom.collides(robot.at(starts).moving_to(ends), cell, itself=True)

    for end, q in (("start", start), ("goal", goal)):
        if carom.collides(robot.at(q), cell, itself=True):
            link = robot.links[carom.distance(robot.at(q), cell, itself=True).body_a]
            print(f"{name}: at the {end}, {link} collides.")
            return None
    began, path = time.perf_counter(), np.array([start, goal])
    if blocked(start, goal):
        print(f"{name}: The straight way is blocked.")
        path = plan(start, goal, np.nan_to_num(robot.limits, posinf=np.pi, neginf=-np.pi), blocked)
    if path is None:
        print(f"{name}: no path was found.")
        return None
    path, took = shortened(path, blocked), 1000 * (time.perf_counter() - began)
    gap = carom.distance(robot.at(along(path, 50)), cell).distance.min()
    print(f"{name}: {len(path) - 1} moves in {took:.0f} ms, sampled clear by at least {gap:.2g}")
    return path


def shelves() -> Problem:
    cell = carom.Scene()
    cell.add(carom.Box([2, 2, 0.1]).at(position=[0, 0, -0.05]), name="floor")
    cell.add(carom.Box([0.4, 0.01, 0.8]).at(position=[0.65, 0, 0.4]), name="divider")
    for level in (0.3, 0.8):
        cell.add(carom.Box([0.4, 1.2, 0.02]).at(position=[0.65, 0, level]))
    reach = np.array([0, 0.5, 1.2, 0, -0.1, 0, 0.02])
    return Problem("shelves", cell, reach - 0.5 * np.eye(7)[0], reach + 0.5 * np.eye(7)[0])


def read_problems(path: Path, robot: carom.Robot, only: str | None) -> Iterator[Problem]:
    for scene, problems in json.loads(path.read_bytes()).items():
        for number, problem in enumerate(problems if only in (None, scene) else ()):
            cell = carom.Scene()
            for obstacle in problem["obstacles"]:
                pose, size = RigidTransform.identity(), obstacle["dimensions"]
                for each in filter(None, obstacle["poses"]):
                    turn = Rotation.from_quat(each["orientation"])
                    pose *= RigidTransform.from_components(each["position"], turn)
                is_box = obstacle["kind"] == "box"
                cell.add((carom.Box(size) if is_box else carom.Cylinder(*size[::-1])).at(pose))
            ends = (np.array([problem[x][j] for j in robot.joints]) for x in ("start", "goal"))
            yield Problem(f"{scene} {number}", cell, *ends)


def draw(scene: Any, name: str, shape: Any, pose: Floats, **look: Any) -> None:
    look["wxyz"], look["position"] = quaternion_of(pose), pose[:3, 3]
    if isinstance(shape, carom.Mesh):
        scene.add_mesh_simple(name, shape.vertices, shape.faces, flat_shading=True, **look)
    elif isinstance(shape, carom.Box):
        scene.add_box(name, dimensions=shape.extents, **look)
    elif isinstance(shape, carom.Sphere):
        scene.add_icosphere(name, shape.radius, **look)
    else:
        scene.add_cylinder(name, shape.radius, shape.height, **look)
    if isinstance(shape, carom.Capsule):
        for side in (-1, 1):
            end = 0, 0, side * shape.height / 2
            scene.add_icosphere(f"{name}/{side}", shape.radius, look["color"], position=end)


def quaternion_of(pose: Floats) -> Floats:
    return Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)


def show(robot: carom.Robot, cell: carom.Scene, path: Floats) -> None:
    """Play the path to and fro in the browser, until Ctrl-C."""
    import viser

    server = viser.ViserServer("127.0.0.1")
    server.gui.configure_theme(show_share_button=False)
    server.initial_camera.position, server.initial_camera.look_at = (-1, -1.5, 1.3), (0.3, 0, 0.4)
    for body, (shape, pose) in enumerate(zip(cell.shapes, cell.poses, strict=True)):
        draw(server.scene, f"/cell/{body}", shape, pose, color=(150, 160, 175), opacity=0.6)
    frames = [server.scene.add_frame(f"/arm/{k}", False) for k in range(len(robot.links))]
    for frame, shapes in zip(frames, robot.shapes, strict=True):
        for k, (shape, pose) in enumerate(shapes):
            draw(server.scene, f"{frame.name}/{k}", shape, pose, color=(240, 140, 40))
    for poses in itertools.cycle(robot.at(along(np.vstack([path, path[-2::-1]]), 40)).poses):
        with server.atomic():
            for frame, pose in zip(frames, poses, strict=True):
                frame.wxyz, frame.position = quaternion_of(pose), pose[:3, 3]
        time.sleep(1 / 30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urdf", type=Path, nargs="?")
    parser.add_argument("--srdf", type=Path)
    parser.add_argument("--problems", type=Path)
    parser.add_argument("--only", metavar="SCENE", help="solve only the problems of this scene")
    parser.add_argument("--view", action="store_true", help="needs viser")
    options = parser.parse_args()
    if (options.urdf is None) != (options.problems is None):
        parser.error("give a URDF and --problems together, or neither")
    urdf = options.urdf or Path(__file__).with_name("arm.urdf")
    robot = carom.load_robot(urdf, srdf=options.srdf)
    problems = read_problems(options.problems, robot, options.only) if options.urdf else [shelves()]
    solved = [(x.cell, path) for x in problems if (path := solve(robot, x)) is not None]
    if not solved:
        raise SystemExit("No problem was solved.")
    if options.view:
        show(robot, *solved[-1])


if __name__ == "__main__":
    main()
