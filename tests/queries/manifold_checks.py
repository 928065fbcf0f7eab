"""What every result of `manifolds` must satisfy, and shapes to try it on."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from tests.parts import turned_part

GROUND = carom.HalfSpace([0, 0, 1])
TURNS = Rotation.create_group("O").as_matrix().round()


def poses_of(turns, shifts):
    poses = np.tile(np.eye(4), (len(shifts), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns, shifts
    return poses


def random_poses(seed, count, spread):
    random = np.random.default_rng(seed)
    turns = Rotation.random(count, rng=random).as_matrix()
    return poses_of(turns, random.normal(0, spread, (count, 3)))


def lattice_poses(seed, count, steps=4, step=0.25):
    random = np.random.default_rng(seed)
    shifts = step * random.integers(-steps, steps + 1, (count, 3))
    return poses_of(TURNS[random.integers(0, 24, count)], shifts)


def trembling(pose, count, size, seed=0):
    random = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(random.normal(0, size, (count, 3))).as_matrix()
    return pose @ poses_of(turns, random.normal(0, size, (count, 3)))


def corners(*extents):
    return np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * extents


def ring(radius=1.0, tube=0.3, facets=24, sides=12):
    angles = 2 * np.pi * np.arange(sides) / sides
    return turned_part(np.c_[radius + tube * np.cos(angles), tube * np.sin(angles)], facets)


def bowl(radius=3.0, wall=0.2, facets=32, steps=10):
    """The lower half of a hollow ball about the origin."""
    angles = np.linspace(0, np.pi / 2, steps + 1)
    arc = np.c_[np.sin(angles), -np.cos(angles)]
    return turned_part(np.vstack([(radius + wall) * arc, radius * arc[::-1]]), facets)


def rows_per(found, count):
    return np.bincount(found.batch, minlength=count)


def least_per(found, count):
    least = np.full(count, np.inf)
    np.minimum.at(least, found.batch, found.distance)
    return least


def off_surface(shape, poses, points):
    own = np.einsum("nij,nj->ni", np.linalg.inv(poses), np.c_[points, np.ones(len(points))])
    return carom.closest_points(shape, own[:, :3]).distance.max(initial=0)


def checked(a, b, poses, within=0.0, error=1e-9):
    """The manifolds of `a` and `b.at(poses)`, once they have kept every promise."""
    found, count = carom.manifolds(a, b.at(poses), within=within), len(poses)
    least = least_per(found, count)
    np.testing.assert_array_equal(least <= 0, carom.collides(a, b.at(poses)))
    np.testing.assert_array_equal(least < np.inf, carom.collides(a, b.at(poses), margin=within))
    assert (found.distance <= within).all()
    np.testing.assert_allclose(np.linalg.norm(found.normal, axis=1), 1, rtol=1e-12)
    step = found.distance[:, None] * found.normal
    np.testing.assert_allclose(found.point_b - found.point_a, step, rtol=0, atol=error)
    assert off_surface(a, np.eye(4)[None], found.point_a) <= error
    assert off_surface(b, poses[found.batch], found.point_b) <= error
    assert set(np.diff(found.manifold, prepend=-1)) <= {0, 1}
    assert np.bincount(found.manifold).max(initial=0) <= 4
    assert len(np.unique(np.c_[found.batch, found.feature], axis=0)) == len(found)

    swapped, apart = carom.manifolds(b.at(poses), a, within=within), least < np.inf
    apart &= (poses != np.eye(4)).any(axis=(1, 2))  # or equal shapes could not be told apart
    mine, theirs = apart[found.batch], apart[swapped.batch]
    for name, other in (("point_a", "point_b"), ("distance",) * 2, ("feature",) * 2):
        np.testing.assert_array_equal(getattr(found, name)[mine], getattr(swapped, other)[theirs])
    np.testing.assert_array_equal(found.normal[mine], -swapped.normal[theirs])
    return found
