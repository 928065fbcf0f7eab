"""Convex pairs that just touch with features nearly parallel, and a check of every answer.

The gaps are known by construction. Everything here is NumPy, and shares no code with carom.
`python -m tests.convex_stress 10000000` checks that many pairs, and the tests check a slice.
"""

import itertools
import sys

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import carom

KINDS = "sphere", "capsule", "box", "cylinder", "cone", "ellipsoid", "hull", "gem", "triangle"
PAIRINGS = list(itertools.combinations_with_replacement(KINDS, 2))
ACCURACY = 1e-9


def unit(vectors):
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def corners_of(kind, rng):
    """A hull is a prism, which has parallel faces. A gem has enough corners to need a table."""
    if kind == "triangle":
        return np.array([[1.0, 0, -1], [-1, 0, -1], [rng.uniform(-1, 1), 0, 1]])
    if kind == "gem":
        return unit(rng.normal(size=(150, 3)))
    turns = np.arange(6) * np.pi / 3
    return np.array([[np.cos(turn), np.sin(turn), z] for turn in turns for z in (-1, 1)])


class Solid:
    """A shape of some radius and height, as carom has it and by its own formulas."""

    def __init__(self, kind, radius, height, rng):
        self.kind, self.radius, self.half = kind, radius, height / 2
        self.sides = np.array([radius, 0.75 * radius, height / 2])
        self.size = 2 * (radius if kind == "sphere" else radius + self.half)
        self.unit_corners = corners_of(kind, rng)
        self.corners = self.unit_corners * self.sides
        self.shape = {
            "sphere": lambda: carom.Sphere(radius),
            "capsule": lambda: carom.Capsule(radius, height),
            "box": lambda: carom.Box(2 * self.sides),
            "cylinder": lambda: carom.Cylinder(radius, height),
            "cone": lambda: carom.Cone(radius, height),
            "ellipsoid": lambda: carom.Ellipsoid(self.sides),
        }.get(kind, lambda: carom.Convex(self.corners))()
        # `penetration` sends a lone face the way of all meshes that are not convex.
        self.surface = carom.Mesh(self.corners, [[0, 1, 2]]) if kind == "triangle" else self.shape

    def __repr__(self):
        return f"{self.kind}({self.radius:.3g}, {2 * self.half:.3g})"

    def support(self, ways):
        """The furthest points along (n, 3) unit directions."""
        axial, rim = np.sign(ways) * [0, 0, self.half], self.radius * unit(ways * [1, 1, 0])
        if self.kind in ("sphere", "capsule"):
            return self.radius * ways + (axial if self.kind == "capsule" else 0)
        if self.kind == "box":
            return np.sign(ways) * self.sides
        if self.kind == "cylinder":
            return rim + axial
        if self.kind == "cone":
            apex = np.array([0, 0, self.half])
            return np.where((ways @ apex > (ways * (rim - apex)).sum(1))[:, None], apex, rim - apex)
        if self.kind == "ellipsoid":
            return self.sides * unit(ways * self.sides)
        return self.corners[(ways @ self.corners.T).argmax(axis=1)]

    def flat_ways(self, count, rng):
        """Directions along which a whole face or edge is furthest."""
        if self.kind in ("hull", "gem"):
            normals = ConvexHull(self.unit_corners).equations[:, :3] / self.sides
            return unit(normals[rng.integers(0, len(normals), count)])
        ways = rng.normal(size=(count, 3))
        if self.kind == "cone":
            return unit(2 * self.half * unit(ways * [1, 1, 0]) + [0, 0, self.radius])
        return unit(ways * np.eye(3)[rng.integers(0, 3, count)])

    def holds(self, points, slack):
        """Whether each point is within about `slack` of the shape."""
        across, along = np.hypot(points[:, 0], points[:, 1]), np.abs(points[:, 2]) - self.half
        if self.kind in ("sphere", "capsule"):
            along = along.clip(0) if self.kind == "capsule" else points[:, 2]
            return np.hypot(across, along) <= self.radius + slack
        in_box = (np.abs(points) <= self.sides + slack).all(axis=1)
        if self.kind == "box":
            return in_box
        if self.kind in ("cylinder", "cone"):
            slope = 0.5 + 0.5 * (slack - points[:, 2]) / self.half if self.kind == "cone" else 1
            return (along <= slack) & (across <= self.radius * np.minimum(slope, 1) + slack)
        if self.kind == "ellipsoid":
            drawn_in = (np.abs(points) - slack).clip(0) / self.sides
            return np.linalg.norm(drawn_in, axis=1) <= 1 + 1e-15
        solid = self.unit_corners
        if self.kind == "triangle":
            solid = np.vstack([solid - [0, 1, 0], solid + [0, 1, 0]])
            in_box &= np.abs(points[:, 1]) <= slack
        planes = ConvexHull(solid).equations
        normals = planes[:, :3] / self.sides
        heights = (points @ normals.T + planes[:, 3]) / np.linalg.norm(normals, axis=1)
        return in_box & (heights.max(axis=1) <= slack)


def turned(rotations, vectors):
    return np.einsum("nij,nj->ni", rotations, vectors)


def nearly_aligned(a, b, count, rng):
    """The rotations of both, the position of `b` at which they just touch, and the normal."""

    def slight():
        return np.where(rng.random(count) < 0.4, 0, 10 ** rng.uniform(-14, -2, count))

    def outward(solid):
        squashed = np.array([[0, 0, 1], [1, 1, 0], [0, 1, 1], [0, 0, 0]], bool)
        squashed = squashed[rng.integers(0, 4, count)]
        ways = rng.normal(size=(count, 3)) * np.where(squashed, slight()[:, None], 1)
        flat = solid.flat_ways(count, rng) + rng.normal(size=(count, 3)) * slight()[:, None]
        return unit(np.where(rng.random((count, 1)) < 0.3, flat, ways))

    def onto_z(ways, spins):
        u = unit(np.cross(np.where(np.abs(ways[:, 2:]) > 0.999, [0, 1.0, 0], [0, 0, 1.0]), ways))
        u = np.cos(spins)[:, None] * u + np.sin(spins)[:, None] * np.cross(ways, u)
        return np.stack([u, np.cross(ways, u), ways], axis=1)

    world, out_a, out_b = Rotation.random(count, rng=rng).as_matrix(), outward(a), outward(b)
    world[: count // 3] = np.eye(3)
    spins = np.where(rng.random(count) < 0.5, slight(), rng.uniform(0, 7, count))
    turn_a, turn_b = world @ onto_z(out_a, 0 * spins), world @ onto_z(-out_b, spins)
    position = turned(turn_a, a.support(out_a)) - turned(turn_b, b.support(out_b))
    return turn_a, turn_b, position, world[:, :, 2]


def random_pair(kinds, rng):
    """Sizes and proportions are ordinary half of the time, and otherwise up to 1e7 apart."""
    lengths = rng.uniform(0.25, 2, 4)
    if rng.random() < 0.5:
        lengths = 10 ** rng.uniform(-7, 0, 4) * 10 ** rng.uniform(0, 3)
    first, second = kinds if rng.random() < 0.5 else kinds[::-1]
    return Solid(first, *lengths[:2], rng), Solid(second, *lengths[2:], rng)


def wrong_answers(a, b, count, rng):
    """For each check that some pair fails, the number of those that do."""
    turn_a, turn_b, position, normal = nearly_aligned(a, b, count, rng)
    size = a.size + b.size
    error = ACCURACY * size
    gaps = (
        rng.choice([-1, 0, 1], count, p=[0.5, 0.1, 0.4]) * size * 10 ** rng.uniform(-12, 0, count)
    )
    position = position + gaps[:, None] * normal

    def placed(first, second):
        return first.at(rotation=turn_a), second.at(position=position, rotation=turn_b)

    def on_both(point_a, point_b, slack=error):
        in_a = a.holds(turned(turn_a.mT, point_a), slack)
        return in_a & b.holds(turned(turn_b.mT, point_b - position), slack)

    def way_out(ways):
        """How far `b` must move along each unit direction for a plane to part them."""
        own_a, own_b = turned(turn_a.mT, ways), turned(turn_b.mT, -ways)
        heights = a.support(own_a) * own_a + b.support(own_b) * own_b - position * ways
        return heights.sum(axis=1)

    surfaces = placed(a.surface, b.surface)
    hits, gap = carom.collides(*surfaces), carom.distance(*surfaces)
    overlap = carom.penetration(*placed(a.shape, b.shape))
    depth, meets = overlap.depth, ~np.isnan(overlap.point_a[:, 0])
    # No other direction, near or far, may be a shorter way out.
    others = [unit(overlap.normal + rng.normal(size=(count, 3)) * x) for x in (1e-6, 1e-3, 0.1, 9)]
    others += [
        normal,
        *(way * turn[:, :, k] for turn in (turn_a, turn_b) for k in range(3) for way in (1, -1)),
    ]
    shortest = np.min([way_out(ways) for ways in others], axis=0).clip(0)
    # Two faces touch only exactly, which the construction does not.
    faces = a.kind == b.kind == "triangle"
    is_apart, touches = gaps > error, (gaps == 0) & (not faces)
    middle = turned(turn_a, a.support(turned(turn_a.mT, normal))) + 0.5 * gaps[:, None] * normal
    across = way_out(unit(gap.point_b - gap.point_a))
    checks = {
        "a gap collides": ~(is_apart & (hits | meets)),
        "a touch is missed": ~touches | (hits & meets),
        "a depth is missed": hits | (depth <= error),
        "distance and collides": (gap.distance == 0) == hits,
        "the distance": (gaps < 0) | (np.abs(gap.distance - gaps) <= error),
        "the nearest points": on_both(gap.point_a, gap.point_b),
        "their distance": np.abs(np.linalg.norm(gap.point_b - gap.point_a, axis=1) - gap.distance)
        <= error,
        "a common point": ~on_both(middle, middle, -1e-14 * size) | (gap.distance <= error),
        "the plane": (gap.distance < 1e-6 * size) | (np.abs(across + gap.distance) <= error),
        "the way out": ~meets | (np.abs(way_out(overlap.normal) - depth) <= error),
        "a shorter way out": depth <= shortest + error,
        "the deepest points": ~meets | on_both(overlap.point_a, overlap.point_b),
        "their step": ~meets
        | (
            np.abs(overlap.point_a - overlap.point_b - depth[:, None] * overlap.normal).max(axis=1)
            <= error
        ),
        "distance and penetration": (meets == hits) | ("triangle" in (a.kind, b.kind)),
    }
    return {name: int((~right).sum()) for name, right in checks.items() if not right.all()}


def main(total, count=2000):
    wrong = 0
    for seed in range(-(-total // count)):
        rng = np.random.default_rng(seed)
        a, b = random_pair(PAIRINGS[seed % len(PAIRINGS)], rng)
        if found := wrong_answers(a, b, count, rng):
            wrong += sum(found.values())
            print(f"seed {seed}: {a} and {b}: {found}", flush=True)
    print(f"{wrong} wrong answers in {(seed + 1) * count:,} pairs")
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
