"""Plan a path for a jointed arm between rings, with a probabilistic roadmap.

All sampled configurations are checked in one call, and then all the edges between them in another.
"""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import carom

Floats = NDArray[np.float64]

AXES = "zyyy"  # about which each joint turns
LINK_LENGTH = 0.6
LIMIT = 2.6  # of each joint, in radians either way
START, GOAL = np.array([-1.3, 0.9, 0.5, 0.3]), np.array([1.3, 0.9, 0.5, 0.3])
SAMPLES, NEIGHBOURS, STEPS_PER_EDGE, MARGIN = 1500, 10, 24, 0.04


def ring(radius: float, thickness: float, steps: int = 32) -> carom.Mesh:
    i, j = np.divmod(np.arange(steps * steps), steps)
    u, v = 2 * np.pi * i / steps, 2 * np.pi * j / steps
    reach = radius + thickness * np.cos(v)
    a, b = i * steps + j, (i + 1) % steps * steps + j
    c, d = b - j + (j + 1) % steps, a - j + (j + 1) % steps
    vertices = np.c_[reach * np.cos(u), thickness * np.sin(v), reach * np.sin(u)]
    return carom.Mesh(vertices, np.vstack([np.c_[a, b, c], np.c_[a, c, d]]))


def build_arm() -> carom.Scene:
    arm = carom.Scene()
    links = [arm.add(carom.Capsule(0.07, LINK_LENGTH)) for _ in AXES]
    for first, second in itertools.pairwise(links):
        arm.ignore(first, second)  # they meet at their joint
    return arm


def build_cell() -> carom.Scene:
    cell, hoop = carom.Scene(), ring(0.5, 0.08)
    cell.add(carom.HalfSpace([0, 0, 1], -0.2), name="floor")
    for x, z in ((1.1, 0.5), (1.2, 1.6), (-1.1, 0.9)):
        cell.add(hoop.at(position=[x, 0, z]))
    return cell


def link_poses(angles: Floats) -> Floats:
    """(n, joints) angles as (n, links, 4, 4) poses of the links' centres."""
    poses = np.tile(np.eye(4), (*angles.shape, 1, 1))
    turn, joint = Rotation.identity(len(angles)), np.zeros((len(angles), 3))
    for link, axis in enumerate(AXES):
        turn = turn * Rotation.from_euler(axis, angles[:, [link]])
        along = turn.apply([0, 0, LINK_LENGTH])
        poses[:, link, :3, :3], poses[:, link, :3, 3] = turn.as_matrix(), joint + along / 2
        joint += along
    return poses


def along_edges(starts: Floats, ends: Floats) -> Floats:
    shares = np.linspace(0, 1, STEPS_PER_EDGE)[:, None]
    return (starts[:, None] + shares * (ends - starts)[:, None]).reshape(-1, len(AXES))


def main() -> None:
    arm, cell = build_arm(), build_cell()

    def blocked(angles: Floats) -> NDArray[np.bool_]:
        posed = arm.at(link_poses(angles))
        return carom.collides(posed, cell, margin=MARGIN) | carom.collides(posed)

    if blocked(along_edges(START[None], GOAL[None])).any():
        print("The straight way is blocked.")
    nodes = np.random.default_rng(0).uniform(-LIMIT, LIMIT, (SAMPLES, len(AXES)))
    nodes = np.vstack([START, GOAL, nodes[~blocked(nodes)]])
    lengths, others = (x[:, 1:].ravel() for x in KDTree(nodes).query(nodes, NEIGHBOURS + 1))
    own = np.arange(len(nodes)).repeat(NEIGHBOURS)
    free = ~blocked(along_edges(nodes[own], nodes[others])).reshape(len(own), -1).any(axis=1)
    print(f"{len(nodes)} free configurations; {free.sum():,} of {len(own):,} edges are free.")

    roadmap = coo_array((lengths[free], (own[free], others[free])), shape=(len(nodes),) * 2)
    # Node 0 is the start, and node 1 the goal.
    _, previous = dijkstra(roadmap, directed=False, indices=1, return_predecessors=True)
    if previous[0] < 0:
        raise SystemExit("No path; try more samples.")
    path = [0]
    while path[-1] != 1:
        path.append(previous[path[-1]])
    samples = along_edges(nodes[path[:-1]], nodes[path[1:]])
    gap = carom.distance(arm.at(link_poses(samples)), cell).distance.min()
    print(f"A path of {len(path) - 1} moves, clear by at least {gap:.3f}:")
    print(nodes[path].round(2))


if __name__ == "__main__":
    main()
