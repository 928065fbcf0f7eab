import tracemalloc

import numpy as np
import pytest

import carom
from carom.bvh.build import EMPTY, MAX_DEPTH, build_hierarchy
from carom.cli.models import torus
from tests.samples import soup


def arrangements():
    rng = np.random.default_rng(0)
    corners = rng.random((40_000, 3))
    growing = 1.004 ** np.arange(-25_000, 15_000)[:, None] * np.ones(3)
    yield "random", np.hstack([corners, corners + 0.01])
    yield "identical", np.ones((40_000, 6))
    yield "growing", np.hstack([growing, 1.5 * growing])
    yield "infinite", np.hstack([np.where(corners < 0.1, -np.inf, corners), corners + np.inf])
    for count in (1, 8, 9, 65):
        yield str(count), np.hstack([corners, corners])[:count]


@pytest.mark.parametrize("boxes", [pytest.param(boxes, id=name) for name, boxes in arrangements()])
def test_every_element_is_in_the_tree_once_and_it_is_not_too_deep(boxes):
    children, slots = build_hierarchy(boxes, 1)[:2]
    assert np.array_equal(np.sort(~children[children < EMPTY]), np.arange(len(boxes)))
    assert np.array_equal(children.flat[slots[1:]], np.arange(1, len(children)))
    level, depth = np.array([0]), 0
    while len(level):
        level, depth = children[level][children[level] > EMPTY], depth + 1
    assert depth <= MAX_DEPTH
    assert np.array_equal(build_hierarchy(boxes, 3).children, children)


@pytest.mark.parametrize("unwelded", [False, True])
def test_a_mesh_with_its_tree_takes_at_most_200_bytes_per_face(unwelded):
    vertices, faces = torus(100)
    arrays = soup(vertices[faces]) if unwelded else (vertices, faces)
    carom.Mesh(*arrays)
    tracemalloc.start()
    mesh = carom.Mesh(*arrays, workers=1)  # a thread of the pool may hold scratch a moment longer
    arrays_only = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
    used = sum(x.size for x in tracemalloc.take_snapshot().filter_traces([arrays_only]).traces)
    tracemalloc.stop()
    assert 50 < used / len(mesh.faces) <= 200


def test_a_detailed_part_far_from_the_rest_of_its_mesh_is_still_culled():
    vertices, faces = torus()
    tool = carom.Mesh(vertices[:, ::-1] + 1e8, faces)
    alone = carom.intersections(carom.Mesh(vertices + 1e8, faces), tool)
    site = carom.Mesh(
        np.vstack([vertices, vertices + 1e8]), np.vstack([faces, faces + len(vertices)])
    )
    among = carom.intersections(site, tool)
    assert np.array_equal(among.pairs - [len(faces), 0], alone.pairs)
    assert 0 < among.stats.primitive_tests < 2 * alone.stats.primitive_tests
