"""The thickness of parts that are saved as several shells is that of their union."""

import itertools

import numpy as np
import pytest

import carom
from tests.parts import saved, scene_of, some_pose, tube
from tests.samples import box_arrays, joined, posed

CUBE = box_arrays((0, 0, 0), (4, 4, 4))
HALVES = joined(box_arrays((0, 0, 0), (2, 4, 4)), box_arrays((2, 0, 0), (4, 4, 4)))
CORE = box_arrays((1, 1, 1), (3, 3, 3))
CUBES_OF_SHELLS = {
    "halves": HALVES,
    "eighths": joined(*(box_arrays(x, np.add(x, 2)) for x in itertools.product((0, 2), repeat=3))),
    "run together": joined(box_arrays((0, 0, 0), (3, 4, 4)), box_arrays((1, 0, 0), (4, 4, 4))),
    "one in another": joined(CUBE, CORE),
    "a filled cavity": joined(CUBE, (CORE[0], CORE[1][:, ::-1]), CORE),
    "a slanted pin": joined(
        CUBE, (posed(tube(0, 0.5, -1, 1)[0], some_pose(0, 0)) + 2, tube(0, 1, 0, 1)[1])
    ),
}


def thickness(*bodies, **options):
    clashes = scene_of(*bodies).clashes(**options)
    return clashes[0].thickness if clashes else 0


@pytest.mark.parametrize("seed", [None, 0, 1])
@pytest.mark.parametrize("shells", CUBES_OF_SHELLS.values(), ids=CUBES_OF_SHELLS)
def test_a_cube_is_as_thick_however_it_is_made(shells, seed):
    matrix = np.eye(4) if seed is None else some_pose(seed)
    cube, ball = saved(shells, matrix), carom.Sphere(9).at(matrix)
    assert [thickness(cube, cube), thickness(ball, cube)] == pytest.approx([4, 4], rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_blocks_on_a_lattice_against_the_outline_of_their_cells(seed):
    random, shells, outlines = np.random.default_rng(seed), [], []
    for _ in range(2):
        lows, filled = random.integers(1, 4, (6, 3)), np.zeros((8, 8, 8), int)
        highs = lows + random.integers(1, 4, (6, 3))
        for low, high in zip(lows, highs, strict=True):
            filled[tuple(map(slice, low, high))] = 1
        squares = []
        for axis in range(3):
            w, u, v = np.roll(np.eye(3), -axis, axis=0)
            corners = np.argwhere(np.diff(filled, axis=axis))[:, None] + w
            squares.append(corners + np.array([0 * u, u, u + v, 0 * u, u + v, v]))
        points = np.concatenate(squares).reshape(-1, 3)
        outlines.append((points, np.arange(len(points)).reshape(-1, 3)))
        shells.append(saved(joined(*map(box_arrays, lows, highs)), some_pose(seed)))
    assert thickness(*shells) == pytest.approx(thickness(*outlines), rel=0.01)


def test_a_real_gap_or_cavity_still_stops_the_ball():
    apart = joined(box_arrays((0, 0, 0), (2, 4, 4)), box_arrays((2.001, 0, 0), (4, 4, 4)))
    assert thickness(apart, CUBE) == pytest.approx(2, rel=0.01)
    hollow = joined(CUBE, (CORE[0], CORE[1][:, ::-1]))
    in_a_corner = 2 * 3**0.5 / (1 + 3**0.5)
    assert thickness(hollow, CUBE) == pytest.approx(in_a_corner, rel=0.01)


def test_a_seam_does_not_split_an_overlap_into_touches():
    assert thickness(HALVES, box_arrays((-9,) * 3, (3, 9, 9)), tolerance=2.5) == pytest.approx(
        3, rel=0.01
    )


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_scale_and_mirror(scale):
    cube = carom.Mesh(*HALVES).at(np.diag([-scale, 2 * scale, 2 * scale, 1]))
    assert thickness(cube, cube) / scale == pytest.approx(4, rel=0.01)
