import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import carom
from benchmarks.continuous_inputs import rolled_cloth, swarm
from carom import contacts, impacts, time_of_impact
from carom.elementary import edge_edge, vertex_face
from carom.runtime.stored import FORMAT_VERSION
from tests.element_reference import crumpled_sheet, every_pair, rows_of, vertex_first
from tests.samples import box, pose, posed, run_python, soup, surface

FLOOR = [[0, 0, 0], [4, 0, 0], [0, 4, 0]]
DART = np.array([[1, 1, 1], [1, 2, 3], [2, 1, 3]])


def shifted(mesh, shift):
    return mesh.moving_to(mesh.vertices + shift)


def shaken(n, seed, lift=0.0):
    vertices, faces = crumpled_sheet(n, seed, 0.1)
    mesh = carom.Mesh(vertices + [0, 0, lift], faces)
    return mesh, mesh.moving_to(crumpled_sheet(n, seed + 100)[0] - [0, 0, lift])


def listed_times(rows, start, end, **options):
    four = vertex_first(rows)
    tests = (test(start[four], end[four], **options) for test in (edge_edge, vertex_face))
    return np.where(rows[:, 0] == 2, *tests)


@pytest.mark.parametrize("method", ["tree", "brute"])
@pytest.mark.parametrize("min_distance", [0, 0.05])
@pytest.mark.parametrize("other", ["itself", "deforming", "placed"])
def test_every_pair_is_tested_once(other, min_distance, method):
    (a, motion), (b, second) = shaken(8, 0, 1.0), shaken(7, 1)
    start, end = [motion.start, second.start], [motion.end, second.end]
    if other == "itself":
        b, second, start, end = None, None, start[:1], end[:1]
    elif other == "placed":
        matrix = pose([[0, 1, 0], [1, 0, 0], [0, 0, 0.5]], (0.3, 0.2, 0.1))
        second, start[1], end[1] = b.at(matrix), *[posed(b.vertices, matrix)] * 2
    start, end, rows = np.vstack(start), np.vstack(end), every_pair(a, b)
    options = {"min_distance": min_distance, "tolerance": 1e-5}
    times = listed_times(rows, start, end, **options)
    found = impacts(motion, second, method=method, **options)
    assert len(found) > 10
    assert np.array_equal(rows_of(found), rows[times < np.inf])
    assert np.array_equal(found.time, times[times < np.inf])
    assert time_of_impact(motion, second, method=method, **options) == times.min() > 0
    points = start[found.vertices] + found.time[:, None, None] * (end - start)[found.vertices]
    gaps = np.linalg.norm(np.einsum("ij,ijk->ik", found.weights, points), axis=1)
    assert ((gaps > min_distance) & (gaps <= min_distance + 1e-5)).all()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.0**-500, 0), (2.0**80, 0), (1, 2.0**40)])
def test_the_tree_loses_nothing_on_a_lattice(scale, shift):
    rng = np.random.default_rng(2)
    start = rng.integers(0, 12, (60, 1, 3)) + rng.integers(0, 3, (60, 3, 3))
    end = start + rng.integers(-4, 5, (60, 1, 3)) + rng.integers(0, 2, (60, 3, 3))
    motion = surface(start * scale + shift).moving_to(end.reshape(-1, 3) * scale + shift)
    tree, brute = impacts(motion), impacts(motion, method="brute")
    assert len(tree) > 100
    assert np.array_equal(rows_of(tree), rows_of(brute))
    assert time_of_impact(motion) == brute.time.min()


def test_the_rolled_cloth_whatever_the_threads():
    start, end, faces = rolled_cloth()
    cloth = carom.Mesh(start, faces)
    (time,) = {time_of_impact(cloth.moving_to(end), workers=count) for count in (1, 2, 5)}
    assert 0.828 < time < 0.8285853
    cloth.update(start + time * (end - start))
    assert not carom.collides(cloth)
    assert contacts(cloth, within=1e-6 * np.linalg.norm(np.ptp(start, axis=0)))


@pytest.mark.parametrize(
    ("first", "second", "crossing"),
    [
        ("cloth_ball92", "cloth_ball93", 7.492069e-6),
        ("thick-cloth-t0", "thick-cloth-t1", 0.489048148),
    ],
)
def test_public_steps(public_mesh, first, second, crossing):
    motion = carom.Mesh(*public_mesh(first)).moving_to(public_mesh(second)[0])
    assert 0 < time_of_impact(motion) < crossing
    assert time_of_impact(motion, tolerance=1e-13) == pytest.approx(crossing, rel=1e-5)


def test_memory_stays_bounded_when_every_face_crosses_the_scene():
    start, end, faces = swarm()
    motion = carom.Mesh(start, faces).moving_to(end)
    time_of_impact(shifted(box(), 1))
    tracemalloc.start()
    time = time_of_impact(motion)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0 < time < 1
    assert peak < 100e6


def test_operands_that_start_too_close_give_zero():
    small, away = box((0.1,) * 3, (0.2,) * 3), [0, 0, 9]
    assert time_of_impact(shifted(small, 0), box()) == 0
    assert time_of_impact(box(), shifted(small, 0), groups=[0] * 8 + [1] * 8) == 0
    assert time_of_impact(shifted(small, away), box(solid=False)) == pytest.approx(0.3 / 9)
    assert time_of_impact(shifted(surface(DART - [0, 0, 2]), 0), surface(FLOOR)) == 0
    assert time_of_impact(shifted(surface(DART), away), surface(FLOOR), min_distance=1) == 0
    less = np.nextafter(1, 0)
    assert time_of_impact(shifted(surface(DART), away), surface(FLOOR), min_distance=less) > 0


def test_a_line_search_always_advances():
    dart, floor, end = surface(DART), surface(FLOOR), DART - [0, 0, 2]
    for _ in range(20):
        time = time_of_impact(dart.moving_to(end), floor)
        assert 0 < time < 1
        dart.update(dart.vertices + time * (end - dart.vertices))
        assert not carom.collides(dart, floor)
    assert time_of_impact(shifted(dart, [1, 0, 0]), floor) == np.inf


def test_one_mesh_ignores_seams_and_crossings_at_the_start():
    cube = box()
    assert time_of_impact(shifted(surface(cube.vertices[cube.faces]), 5)) == np.inf
    assert time_of_impact(shifted(surface([FLOOR, DART - [0, 0, 2]]), 5)) == np.inf


def test_neighbours_that_fold_onto_each_other_meet():
    flap = carom.Mesh([*FLOOR, [1, 1, 1]], [[0, 1, 2], [0, 1, 3]])
    assert time_of_impact(flap.moving_to([*FLOOR, [1, 1, -1]])) == pytest.approx(0.5, abs=1e-5)


def test_both_sides_of_a_seam_that_opens_are_tested():
    start, faces = soup([DART, [DART[0], [0, 1, 3], [1, 0, 3]]])
    end = start.copy()
    end[3, 2] = -1
    found = impacts(carom.Mesh(start, faces).moving_to(end), surface(FLOOR))
    assert found.pairs.tolist() == [[3, 0]]


def test_groups_exempt_pinned_vertices():
    through, floor = shifted(surface(DART), [0, 0, -1.5]), surface(FLOOR)
    assert time_of_impact(through, floor, groups=([0, -1, -1], [0, 0, 0])) == np.inf
    assert time_of_impact(through, floor, groups=([0, -1, -1], [0, 0, 1])) < 1
    crossing = shifted(surface(DART - [0, 0, 2]), 0)
    assert time_of_impact(crossing, floor, groups=[4] * 6) == np.inf
    assert time_of_impact(crossing, floor, groups=[-1] * 6) == 0


def test_a_motion_keeps_its_start_and_pickles():
    dart, end = surface(DART), DART - [0.0, 0, 2]
    motion = dart.moving_to(end)
    dart.update(DART + 50)
    end += 50
    assert motion.__getstate__()["version"] == FORMAT_VERSION
    for kept in (motion, pickle.loads(pickle.dumps(motion))):
        assert time_of_impact(surface(FLOOR), kept) == pytest.approx(0.5, abs=1e-5)


def test_empty_meshes_never_meet():
    nothing = carom.Mesh([], []).moving_to([])
    assert time_of_impact(nothing) == time_of_impact(nothing, box()) == np.inf
    assert not impacts(box(), nothing)


def test_bad_input_is_named():
    cube, motion = box(), shifted(box(), 3)
    for call, message in [
        (lambda: cube.moving_to(DART), "3 rows, but the mesh has 8"),
        (lambda: cube.moving_to(cube.vertices + np.inf), "vertex 0"),
        (lambda: time_of_impact(cube, cube), "must be a motion"),
        (lambda: time_of_impact(motion, [1, 2, 3]), "b must be a carom shape"),
        (lambda: time_of_impact(motion, cube.at(position=np.ones((2, 3)))), "one pose"),
        (lambda: time_of_impact(motion, min_distance=np.nan), "min_distance"),
        (lambda: time_of_impact(motion, cube, method="grid"), "method"),
        (lambda: impacts(motion, tolerance=-1), "tolerance"),
    ]:
        with pytest.raises(carom.InputError, match=message):
            call()
    with pytest.raises(carom.TooManyPairs):
        impacts(shaken(8, 0)[1], max_pairs=3)


def test_the_cloth_example_lands_without_crossing():
    result = run_python(Path(__file__).parents[2] / "examples/cloth_drop.py")
    assert re.search(r"[1-9]\d* of \d+ steps were cut short", result.stdout), result.stderr
    assert result.stdout.splitlines()[-1] == "0 faces cross the ball and 0 cross each other"
    assert float(re.search(r"hem hangs at (\S+)", result.stdout)[1]) < 0.5
