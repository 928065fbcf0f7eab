import numpy as np
import pytest

import carom
from tests import group_reference


@pytest.mark.parametrize("seed", range(6))
def test_faces_that_touch_across_groups_match_fractions(gpu, seed):
    start, end, faces, labels = group_reference.lattice_case(seed)
    mesh, frames = gpu(carom.Mesh(start, faces)), np.array([start, end])
    found = carom.self_intersections(mesh, gpu(frames), groups=gpu(labels))
    pairs, batch = gpu.host(found.pairs), gpu.host(found.batch)
    for frame, vertices in enumerate(frames):
        assert pairs[batch == frame].tolist() == group_reference.self_pairs(vertices, faces, labels)


@pytest.mark.parametrize("seed", range(6))
def test_elements_that_touch_across_groups_match_the_cpu(gpu, seed):
    start, end, faces, labels = group_reference.lattice_case(seed)
    mesh = carom.Mesh(start, faces)
    expected = carom.contacts(mesh, within=0.3, groups=labels)
    gpu.assert_same(carom.contacts(gpu(mesh), within=0.3, groups=gpu(labels)), expected)
    for query in (carom.time_of_impact, carom.impacts):
        found = query(gpu(mesh).moving_to(gpu(end)), groups=gpu(labels))
        gpu.assert_same(found, query(mesh.moving_to(end), groups=labels))
