"""Random robots, and references that know nothing of spheres, tables or levers."""

import itertools
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from carom.cli.models import torus
from carom.robot.description import FIXED, PRISMATIC, REVOLUTE, Description, Joint, Link
from tests.samples import box_arrays, pose

ARM = Path(__file__).parents[2] / "examples" / "arm.urdf"


def random_pose(random, reach):
    return pose(Rotation.random(rng=random).as_matrix(), random.uniform(-reach, reach, 3))


def shapes(size=1.0):
    ring, (corners, faces) = torus(8), box_arrays((-0.1, -0.15, -0.3), (0.1, 0.15, 0.3))
    return [
        carom.Mesh(0.25 * size * ring[0], ring[1]),
        carom.Mesh(size * corners, faces[2:], solid=True),
        carom.Box(size * np.array([0.1, 0.2, 0.5])),
        carom.Cylinder(0.08 * size, 0.5 * size),
        carom.Sphere(0.12 * size),
        carom.Capsule(0.05 * size, 0.4 * size),
        carom.Convex(size * corners[1:]),
        carom.Cone(0.1 * size, 0.4 * size),
    ]


def random_description(seed, links=8, size=1.0):
    """A tree with every kind of joint, slanted axes, mimics, and links with 0 to 2 shapes."""
    random, kinds, rows, limits = np.random.default_rng(seed), itertools.cycle(shapes(size)), [], []
    for k in range(links):
        kind = FIXED if k in (0, 4) else PRISMATIC if k % 3 == 0 else REVOLUTE
        axis, origin = (
            Rotation.random(rng=random).apply([0, 0, 1]),
            random_pose(random, 0.45 * size),
        )
        column = (len(limits),) if k != 5 else (0, -0.5, 0.3)
        if kind != FIXED and k != 5:
            limits.append([-0.2 * size, 0.3 * size] if kind == PRISMATIC else [-2.0, 2.5])
        joint = Joint(kind, origin if k else np.eye(4), axis, *(column if kind != FIXED else ()))
        mounted = tuple(
            (next(kinds), random_pose(random, 0.1 * size))
            for _ in range((k + 1) % 4 % 3 + (k == 3))
        )
        rows.append(Link(f"link{k}", max(k - 1 - (k == 6), 0) if k else -1, joint, mounted))
    names = tuple(f"joint{k}" for k in range(len(limits)))
    return Description("random", tuple(rows), names, np.array(limits), None)


def configurations(robot, seed, count, beyond=0.2):
    lower, upper = np.where(np.isfinite(robot.limits), robot.limits, [-4, 4]).T
    return lower + (upper - lower) * np.random.default_rng(seed).uniform(
        -beyond, 1 + beyond, (count, len(lower))
    )


def link_poses(description, q, base=None):
    """(n, links, 4, 4), for links whose parents come first."""
    poses = np.tile(np.eye(4) if base is None else base, (len(q), len(description.links), 1, 1))
    for k, (_, parent, (kind, origin, axis, column, multiplier, offset), _) in enumerate(
        description.links
    ):
        step = np.tile(np.eye(4), (len(q), 1, 1))
        along = np.outer(multiplier * q[:, column] + offset, axis)
        if kind == REVOLUTE:
            step[:, :3, :3] = Rotation.from_rotvec(along).as_matrix()
        elif kind == PRISMATIC:
            step[:, :3, 3] = along
        poses[:, k] = poses[:, k] if parent < 0 else poses[:, parent] @ origin @ step
    return poses


def as_scene(robot, q, base=None, only=None):
    """The shapes of the links, or of `only` some, as a batch of scenes with the robot's filters."""
    description, scene, owners, mounts = robot._setup.mechanism.description, carom.Scene(), [], []
    for k, link in enumerate(description.links):
        for shape, mount in link.shapes if only is None or k in only else ():
            scene.add(shape), owners.append(k), mounts.append(mount)
    ignored = {tuple(sorted(map(robot.links.index, pair))) for pair in robot.ignored}
    for (i, a), (j, b) in itertools.combinations(enumerate(owners), 2):
        if a == b or (a, b) in ignored:
            scene.ignore(i, j)
    return scene.at(link_poses(description, q, base)[:, owners] @ np.reshape(mounts, (-1, 4, 4)))


def worlds(size=1.0):
    """Obstacles of every kind, by name. Each is within reach of a random robot."""
    random, few, many = np.random.default_rng(0), carom.Scene(), carom.Scene()
    for shape in [*shapes(size), carom.Ellipsoid(size * np.array([0.1, 0.2, 0.3]))]:
        few.add(shape.at(random_pose(random, 1.3 * size)))
    few.remove(few.add(carom.Sphere(9 * size)))
    few.add(carom.Sphere(9 * size), layers=0)
    few.add(shapes(size)[0].at(random_pose(random, size) @ np.diag([1, -2, 0.5, 1])))
    for shape in shapes(0.15 * size) * 12:
        many.add(shape.at(random_pose(random, 1.6 * size)))
    wall = size * (random.uniform(-1.5, 1.5, (2000, 3)) * [1, 1, 0.02] + [0, 0, 0.8])
    return {
        "few": few,
        "many": many,
        "floor": carom.HalfSpace([0, 0.1, 1], -0.7 * size),
        "block": carom.Mesh(
            *box_arrays(size * np.array([0.6, -9, -9]), size * np.array([9, 9, 9]))
        ),
        "cloud": carom.Points(wall, radius=0.01 * size),
        "voxels": carom.Voxels(np.floor(wall / (0.1 * size)).astype(int), 0.1 * size),
        "terrain": carom.HeightField(size * random.uniform(0, 0.3, (9, 9)), 0.3 * size).at(
            position=size * np.array([-1.2, -1.2, -1.0])
        ),
    }
