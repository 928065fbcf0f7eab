import numpy as np
import pytest

import carom
from benchmarks.continuous_inputs import rolled_cloth
from carom.gpu.morton_tree import search as morton_search
from tests import samples
from tests.gpu import inputs
from tests.queries.test_exact_impact import near_miss_and_hit, sliding_sheet


def moving(gpu, mesh, end):
    return mesh.moving_to(end), gpu(mesh).moving_to(gpu(end))


def assert_same_impacts(gpu, on_cpu, on_gpu, groups=None, **options):
    for query in (carom.time_of_impact, carom.impacts):
        expected = query(*on_cpu, groups=groups, **options)
        gpu.assert_same(query(*on_gpu, groups=gpu(groups), **options), expected)
    return expected


@pytest.mark.large
def test_a_cloth_of_a_hundred_thousand_faces(gpu):
    start, end, faces = rolled_cloth()
    cloth = carom.Mesh(start, faces)
    on_cpu, on_gpu = moving(gpu, cloth, end)
    assert len(assert_same_impacts(gpu, [on_cpu], [on_gpu]))
    cloth.update(end)
    expected = carom.contacts(cloth, within=1e-4)
    assert len(expected) > 100
    gpu.assert_same(carom.contacts(gpu(cloth), within=1e-4), expected)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("within", [0.0, 1.0])
def test_contacts_on_a_lattice(gpu, shared, within):
    a, b = (inputs.lattice_mesh(seed, 25, 5, shared) for seed in (0, 1))
    pose, labels = inputs.lattice_poses(4, 1, 1)[0], np.arange(len(a.vertices)) // 9 - 1
    for groups in (None, labels):
        expected = carom.contacts(a, within=within, groups=groups)
        assert len(expected)
        gpu.assert_same(carom.contacts(gpu(a), within=within, groups=gpu(groups)), expected)
    for groups in (None, (labels, labels)):
        found = carom.contacts(gpu(a), gpu(b).at(pose), within=within, groups=gpu(groups))
        assert len(found)
        gpu.assert_same(found, carom.contacts(a, b.at(pose), within=within, groups=groups))


@pytest.mark.parametrize("scale", [1.0, 2.0**-300, 2.0**60])
@pytest.mark.parametrize("shared", [True, False])
def test_impacts_on_a_lattice(gpu, shared, scale):
    a, b = (inputs.lattice_mesh(seed, 10, 5, shared) for seed in (3, 4))
    a, b = carom.Mesh(a.vertices * scale, a.faces), carom.Mesh((b.vertices + 6) * scale, b.faces)
    steps = np.random.default_rng(0).integers(-1, 2, a.vertices.shape)
    on_cpu, on_gpu = moving(gpu, a, a.vertices + (steps + 6) * scale)
    labels = np.arange(len(a.vertices)) // 5 - 1
    assert len(assert_same_impacts(gpu, [on_cpu], [on_gpu], labels))
    assert len(assert_same_impacts(gpu, [on_cpu, b], [on_gpu, gpu(b)], min_distance=scale / 4))
    assert len(assert_same_impacts(gpu, [b, on_cpu], [gpu(b), on_gpu], tolerance=scale / 64))


def test_vertices_that_part_or_come_together_are_welded_anew(gpu):
    mesh, random = inputs.lattice_mesh(5, 25, 3, False), np.random.default_rng(0)
    on_gpu, welded = gpu(mesh), mesh.vertices
    apart = welded + (np.arange(len(welded)) % 2)[:, None] / 8
    labels = np.arange(len(welded)) // 9 - 1
    for start, groups in [(apart, None), (welded, None), (welded, labels), (-welded, None)] * 2:
        mesh.update(start), on_gpu.update(gpu(start))
        found = carom.contacts(on_gpu, within=0.5, groups=gpu(groups))
        gpu.assert_same(found, carom.contacts(mesh, within=0.5, groups=groups))
        for end in (start[:, ::-1], start + random.integers(0, 2, start.shape)):
            motions = [mesh.moving_to(end)], [on_gpu.moving_to(gpu(end))]
            assert len(assert_same_impacts(gpu, *motions, groups))


def test_a_search_in_rounds_gives_the_same_pairs(gpu, monkeypatch):
    for name in ("_BUDGET_AT_ONCE", "_BUDGET_IN_ROUNDS", "_CANDIDATES_PER_TEST"):
        monkeypatch.setattr(morton_search, name, 9)
    test_contacts_on_a_lattice(gpu, False, 1.0)
    test_impacts_on_a_lattice(gpu, False, 1.0)
    mesh = inputs.lattice_mesh(3)
    gpu.assert_same(carom.self_intersections(gpu(mesh)), carom.self_intersections(mesh))
    poses = inputs.lattice_poses(0, 3)
    one_each = carom.self_intersections(gpu(mesh).at(poses), first=True)
    assert gpu.host(one_each.batch).tolist() == [0, 1, 2]


def test_the_first_impact_has_the_default_tolerance(gpu):
    floor = samples.surface([[[0, 0, 0], [4, 0, 0], [0, 4, 0]]])
    dart = samples.surface([[[1, 1, 1], [1, 2, 3], [2, 1, 3]]])
    on_cpu, on_gpu = moving(gpu, dart, dart.vertices - [0, 0, 3])
    found, expected = carom.first_impact(on_gpu, gpu(floor)), carom.first_impact(on_cpu, floor)
    assert found.time == expected.time == carom.time_of_impact(on_gpu, gpu(floor))
    np.testing.assert_allclose(gpu.host(found.point), expected.point)


def test_a_gap_too_fine_for_float64(gpu):
    floor = samples.surface([[[0, 0, 0], [3, 0, 3], [0, 3, 3]]])
    dart = samples.surface([[[1, 1, np.nextafter(2, 3)], [1, 1, 5], [1, 2, 6]]])
    for drop in (-1, 1):
        on_cpu, on_gpu = moving(gpu, dart, dart.vertices + np.array([0, 0, drop]))
        found = assert_same_impacts(gpu, [on_cpu, floor], [on_gpu, gpu(floor)])
        assert len(found) == (drop < 0)


@pytest.mark.parametrize("tolerance", [None, 0.0, 0.1])
def test_exact_impacts(gpu, tolerance):
    options = {"tolerance": tolerance, "exact": True}
    floor, darts, end = near_miss_and_hit()
    on_cpu, on_gpu = moving(gpu, darts, end)
    assert len(assert_same_impacts(gpu, [on_cpu, floor], [on_gpu, gpu(floor)], **options)) == 1
    on_cpu, on_gpu = moving(gpu, *sliding_sheet(7, 0))
    found = assert_same_impacts(gpu, [on_cpu], [on_gpu], **options)
    assert 0 < len(found) < len(carom.impacts(on_cpu, tolerance=tolerance))


def test_a_start_inside_or_across_and_empty_meshes(gpu):
    big, small = samples.box((-3, -3, -3), (3, 3, 3)), samples.box()
    blade = carom.Mesh(small.vertices * [20, 1, 1] + [0, 0.3, 1.1], small.faces)
    for other in (small, blade, inputs.empty_mesh()):
        on_cpu, on_gpu = moving(gpu, other, other.vertices + 0.01)
        for groups in (None, np.zeros(8 + len(other.vertices), int)):
            assert_same_impacts(gpu, [big, on_cpu], [gpu(big), on_gpu], groups)


def test_too_many_pairs(gpu):
    with pytest.raises(carom.TooManyPairs):
        carom.contacts(gpu(inputs.ring()), within=1, max_pairs=10)


def test_a_mesh_on_the_gpu_deforms_only_against_meshes(gpu):
    mesh = gpu(samples.box())
    for other in (carom.Sphere(1), carom.Points(np.eye(3)), carom.Scene(device="cuda")):
        with pytest.raises(carom.InputError, match="only between meshes"):
            carom.contacts(mesh, other, within=1)
        with pytest.raises(carom.InputError, match="only between meshes"):
            carom.time_of_impact(other, mesh.moving_to(mesh.vertices))
