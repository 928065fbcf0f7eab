from fractions import Fraction

import numpy as np
import pytest

from carom.geometry.predicates import exact_volume, orient2d, orient3d
from carom.geometry.vectors import point_at
from carom.runtime.compile.jit import kernel
from tests.reference import dot, normal, rational, sub


@kernel
def evaluate(points):
    a, b, c, d = point_at(points, 0), point_at(points, 1), point_at(points, 2), point_at(points, 3)
    turns = orient2d(a, b, c, 0), orient2d(a, b, c, 1), orient2d(a, b, c, 2)
    return orient3d(a, b, c, d), turns, exact_volume(a, b, c, d)


def sign(value):
    return (value > 0) - (value < 0)


def check(points):
    a, b, c, d = rational(points)
    up = normal((a, b, c))
    volume = dot(up, sub(d, a))
    side, turns, estimate = evaluate(points)
    assert (side, turns) == (sign(volume), tuple(map(sign, up)))
    assert sign(estimate) == sign(volume)
    assert abs(Fraction(estimate) - volume) <= abs(volume) / 2**50 + Fraction(1, 2**1074)


@pytest.mark.parametrize("scale", [1, 1e30, 1e60, 2.0**-340, 2.0**-530, 2.0**-1040])
def test_points_coplanar_or_collinear_up_to_rounding(scale):
    rng = np.random.default_rng(0)
    for trial in range(200):
        points = rng.uniform(-0.3, 0.3, (4, 3))
        if trial % 3 == 0:
            points[2] = points[0] + rng.random() * (points[1] - points[0])
        points[3] = points[0] + rng.random(2) @ (points[1:3] - points[0])
        check(points * scale)


def test_coordinates_of_wildly_different_sizes():
    rng = np.random.default_rng(1)
    sizes = np.array([0, 5e-324, 1e-310, 1e-200, 1e-100, 1, 1, 3, 1e30])
    for _ in range(1000):
        check(rng.choice(sizes, (4, 3)) * rng.choice([-1, 1], (4, 3)))
