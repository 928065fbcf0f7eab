"""Curves and points against meshes, each other and themselves."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import carom
from tests.deforming.samples import KINDS, at_time, elements_of, moved, radii_of, sample
from tests.element_reference import rational, rows_of, squared_distance
from tests.samples import box

PAIRINGS = [x for x in itertools.product(KINDS, (*KINDS, None)) if {*x} - {"mesh", None}]
NAMES = "VERTEX", "EDGE", "FACE"


def operands(kinds, **options):
    return [sample(kind, seed, **options) for seed, kind in enumerate(kinds) if kind]


def every_pair(shapes):
    """(kind, i, j), and the vertices of both elements, in order."""
    one, other = elements_of(shapes[0]), elements_of(shapes[-1])
    first, alone = len(shapes[0].vertices) * (len(shapes) - 1), len(shapes) == 1
    sizes = [(0, 2), (2, 0), (1, 1)]
    if not (one[2] or other[2]):
        sizes = [(int(bool(one[1])), int(bool(other[1])))]
    for m, n in sizes:
        kind = getattr(carom.Contacts, f"{NAMES[m]}_{NAMES[n]}")
        for (i, own), (j, its) in itertools.product(enumerate(one[m]), enumerate(other[n])):
            if not alone or (i < j and not {*own} & {*its}):
                yield (kind, i, j), own, [k + first for k in its]


def gap(points, radii, own, its):
    has_face = 3 in (len(own), len(its))
    four = (
        [*min(own, its, key=len), *max(own, its, key=len)]
        if has_face
        else [*own * 2][:2] + [*its * 2][:2]
    )
    return (
        float(squared_distance(points[four], not has_face)) ** 0.5 - radii[own[0]] - radii[its[0]]
    )


def stacked(shapes):
    return np.vstack([x.vertices for x in shapes]), np.concatenate([*map(radii_of, shapes)])


@pytest.mark.parametrize("kinds", PAIRINGS, ids=str)
def test_contacts_are_those_of_rational_arithmetic(kinds):
    shapes = operands(kinds)
    (points, radii), found = stacked(shapes), carom.contacts(*shapes, within=0.8)
    exact = rational(points)
    rows = [
        (name, {*own, *its}, gap(exact, radii, own, its)) for name, own, its in every_pair(shapes)
    ]
    names, corners, gaps = zip(*(row for row in rows if row[2] <= 0.8), strict=True)
    assert 2 < len(names) < len(rows)
    assert_array_equal(np.c_[found.kind, found.pairs], names)
    assert [*map(set, found.vertices.tolist())] == [*corners]
    assert_allclose(found.distance, gaps, atol=1e-12)
    lengths = np.linalg.norm(np.einsum("ij,ijk->ik", found.weights, points[found.vertices]), axis=1)
    assert_allclose(lengths - radii[found.vertices[:, ::3]].sum(axis=1), gaps, atol=1e-12)


@pytest.mark.parametrize("kinds", PAIRINGS, ids=str)
def test_impacts_are_safe_and_tight(kinds):
    shapes = operands(kinds, size=5, thickness=0.5)
    ends = [moved(shape, seed + 7, 0.5, 1.5 - shape.vertices) for seed, shape in enumerate(shapes)]
    motions = [shape.moving_to(end) for shape, end in zip(shapes, ends, strict=True)]
    found = carom.impacts(*motions, min_distance=0.2, tolerance=1e-6)
    times = {tuple(row[:3]): x for row, x in zip(rows_of(found).tolist(), found.time, strict=True)}
    (start, radii), end = stacked(shapes), np.vstack(ends)
    assert (found.time > 0).sum() > 0
    for name, own, its in every_pair(shapes):
        if times.get(name):
            at_impact = gap(rational(start + times[name] * (end - start)), radii, own, its)
            assert 0.2 < at_impact <= 0.2 + 1e-6
    for time in np.linspace(0, 1, 40):
        near = carom.contacts(*map(at_time, shapes, ends, [time] * 2), within=0.2)
        assert all(times[tuple(row[:3])] <= time for row in rows_of(near).tolist())


@pytest.mark.parametrize("kinds", PAIRINGS, ids=str)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (2.0**-70, 0), (2.0**60, 0), (1, 2.0**24)])
def test_the_tree_misses_nothing(kinds, scale, shift):
    shapes = operands(
        kinds, size=17, thickness=0.1, change=lambda x: x * scale + shift, scale=scale
    )
    motions = [x.moving_to(moved(x, seed, 0.1 * scale)) for seed, x in enumerate(shapes)]
    for query, given, options in (
        (carom.contacts, shapes, {"within": 0.1 * scale}),
        (carom.impacts, motions, {"min_distance": 0.05 * scale}),
    ):
        found, expected = query(*given, **options), query(*given, **options, method="brute")
        assert len(found) > 5
        for name, array in vars(expected).items():
            assert_array_equal(getattr(found, name), array)


@pytest.mark.parametrize("kinds", [x for x in PAIRINGS if x[1]], ids=str)
def test_the_first_impact(kinds):
    a, b = operands(kinds, size=9)
    a = at_time(a, a.vertices + [0, 0, 9], 1)
    end = moved(a, 0, 0.3, [0, 0, -12])
    hit = carom.first_impact(a.moving_to(end), b, min_distance=0.1)
    assert hit.time == carom.impacts(a.moving_to(end), b, min_distance=0.1).time.min()
    assert carom.collides(b, a.moving_to(end), margin=0.1)
    expected = carom.distance(at_time(a, end, hit.time), b)
    assert 0.1 < expected.distance < 0.1001
    assert_allclose(hit.point, (expected.point_a + expected.point_b) / 2, atol=1e-6)
    assert_allclose(hit.normal, expected.normal, atol=1e-6)


def line(count, length=1.0):
    return np.linspace(0, length, count + 1)[:, None] * [0.6, 0, 0.8], np.c_[:count, 1 : count + 1]


@pytest.mark.parametrize("radius", [0.004, 0.01, 0.05, 0.3])
def test_a_straight_rope_does_not_hit_itself(radius):
    vertices, edges = line(100)
    soup = vertices[edges].reshape(-1, 3), np.arange(200).reshape(-1, 2)
    for rope in (carom.Curves(vertices, edges, radius=radius), carom.Curves(*soup, radius=radius)):
        assert not carom.collides(rope)
        assert not carom.contacts(rope, within=radius)
        for end in (rope.vertices + 5, rope.vertices / 9, rope.vertices[:, ::-1] * [-1, 1, -0.5]):
            assert carom.time_of_impact(rope.moving_to(end)) == np.inf


def test_a_thick_rope_hits_itself_where_it_folds():
    angles = np.linspace(0, 1.8 * np.pi, 201)
    opened, closed = (np.c_[np.cos(x), np.sin(x), 0 * x] for x in (angles, angles * 1.1))
    rope = carom.Curves(opened, line(200)[1], radius=0.1)
    hit = carom.first_impact(rope.moving_to(closed))
    tips = (opened + hit.time * (closed - opened))[[0, -1]]
    assert np.linalg.norm(tips[0] - tips[1]) == pytest.approx(0.2, abs=1e-5)
    assert_allclose(hit.point, tips.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_in_a_net_are_those_within_half_a_turn(seed):
    rng = np.random.default_rng(seed)
    vertices = rng.random((60, 3))
    lengths = np.linalg.norm(vertices[:, None] - vertices, axis=2)
    edges = rng.permutation(np.argwhere(np.triu(lengths < 0.3, 1)))
    paths = dijkstra(coo_array((lengths[*edges.T], edges.T), (60, 60)).toarray(), directed=False)
    between = paths[edges[:, None, :, None], edges[None, :, None, :]].min(axis=(2, 3))
    for radius in (0, 0.05, 0.12, 0.25):
        found = carom.contacts(carom.Curves(vertices, edges, radius=radius), within=9)
        assert_array_equal(found.pairs, np.argwhere(np.triu(between > np.pi * radius)))


def test_neighbours_along_strands_that_are_listed_in_order():
    vertices = np.random.default_rng(0).normal(0, 0.1, (80, 3)).cumsum(axis=0)
    edges = np.delete(line(79)[1], [20, 50], axis=0)
    shuffle = np.random.default_rng(0).permutation(len(edges))
    found, expected = (
        carom.contacts(carom.Curves(vertices, x, radius=0.3), within=99)
        for x in (edges, edges[shuffle])
    )
    assert_array_equal(found.pairs, np.unique(np.sort(shuffle[expected.pairs]), axis=0))


def test_each_pair_is_listed_once_where_every_vertex_has_many_edges():
    edges = np.argwhere(np.triu(np.ones((24, 24)), 1))
    found = carom.contacts(carom.Curves(np.random.default_rng(0).random((24, 3)), edges), within=9)
    share = (edges[:, None, :, None] == edges[None, :, None, :]).any(axis=(2, 3))
    assert_array_equal(found.pairs, np.argwhere(np.triu(~share)))


def test_what_is_one_element_and_what_is_two():
    twins = carom.contacts(carom.Points([[1, 2, 3]] * 2, radius=0.5), within=0)
    assert (twins.pairs.tolist(), twins.distance.tolist()) == ([[0, 1]], [-1])
    # An edge that is given three times, one of no length on it, a lone ball and an unused vertex.
    vertices = [[0, 0, 0], [1, 0, 0], [0, 0, 0], [1, 0, 0], [3, 0, 0], [2, 0, 0]]
    curves = carom.Curves(vertices, [[4, 4], [1, 0], [0, 1], [2, 3], [1, 3]], radius=0.25)
    found = carom.contacts(carom.Points([[2, 0, 0]]), curves, within=9)
    assert (found.pairs.tolist(), found.distance.tolist()) == ([[0, 0], [0, 1]], [0.75, 0.75])
    assert carom.contacts(curves, within=9).pairs.tolist() == [[0, 1]]


def test_roots_in_a_group_may_start_in_the_head():
    vertices, edges = line(4, 2)
    strand, head = carom.Curves(vertices, edges, radius=0.01), box()
    end = vertices.copy()
    end[4] = 0.1, 0, 0
    groups = [0, 0, 0, -1, -1], [0] * 8
    assert carom.time_of_impact(strand.moving_to(end), head) == 0
    assert 0.4 < carom.time_of_impact(strand.moving_to(end), head, groups=groups) < 0.8
    for inside in (carom.Points([[0, 0, 0.1]]), carom.Curves(vertices / 9, edges)):
        assert carom.time_of_impact(inside.moving_to(inside.vertices), head) == 0


@pytest.mark.parametrize("kind", ["curves", "points"])
def test_self_intersections(kind):
    shape = sample(kind, 0, size=12, thickness=10 if kind == "curves" else 2)
    frames = [moved(shape, 1, 0.01), 99 * shape.vertices, moved(shape, 2, 0.3)]
    found = carom.self_intersections(shape, frames)
    assert {*found.batch} == {0, 2}
    for row, frame in enumerate(frames):
        then = at_time(shape, frame, 1)
        assert_array_equal(found.pairs[found.batch == row], carom.contacts(then, within=0).pairs)
        assert carom.contains(then, found.segments[found.batch == row, 0]).all()
    assert carom.self_intersections(shape, frames, first=True).batch.tolist() == [0, 2]
    assert carom.collides(shape.at(position=np.eye(3))).tolist() == [True] * 3
    assert not carom.self_intersections(shape, groups=np.zeros(len(shape.vertices), int))
    assert_array_equal(pickle.loads(pickle.dumps(found)).segments, found.segments)
    with pytest.raises(carom.TooManyPairs):
        carom.self_intersections(shape, frames, max_pairs=len(found) - 1)


@pytest.mark.parametrize("kind", ["curves", "points"])
def test_a_motion_pickles_and_outlives_an_update(kind):
    shape = sample(kind, 0, size=12, thickness=0.1)
    motion, start = shape.moving_to(moved(shape, 0)), shape.vertices
    expected = carom.impacts(motion, min_distance=0.05)
    for spread in (1e-3, 1):
        shape.update(moved(shape, 1, spread))
        fresh = at_time(shape, shape.vertices, 0)
        assert_array_equal(*(rows_of(carom.contacts(x, within=0.3)) for x in (shape, fresh)))
    for each in (motion, pickle.loads(pickle.dumps(motion))):
        assert_array_equal(each.start, start)
        assert_array_equal(carom.impacts(each, min_distance=0.05).time, expected.time)


def test_cutting_curves():
    vertices, edges = line(4)
    rope, scene = carom.Curves(vertices, edges, radius=0.01), carom.Scene()
    scene.add(rope)
    knife = carom.Sphere(0.01).at(position=vertices[1:3].mean(axis=0))
    assert carom.collides(scene, knife)
    rope.update(vertices, edges[[0, 2, 3]])
    assert not carom.collides(scene, knife)
    rope.update(vertices, radius=0.2)
    assert carom.collides(scene, knife)
    assert repr(rope) == "Curves(5 vertices, 3 edges, radius=0.2)"


def test_empty_shapes():
    for empty in (carom.Curves([], []), carom.Curves(np.eye(3), []), carom.Points([])):
        motion = empty.moving_to(empty.vertices + 1)
        assert not carom.collides(empty)
        for other in (None, empty, box(), sample("curves", 0), carom.Sphere(9), carom.Scene()):
            assert not carom.contacts(empty, other, within=9)
            assert not carom.impacts(motion, other)
            assert carom.time_of_impact(motion, other) == np.inf


ROPE = carom.Curves(*line(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: carom.Curves(np.eye(3), [[0, 1], [1, 3]]), r"edge 1 is \[1, 3\], but there are 3"),
        (lambda: carom.Curves(np.eye(3), [[0, -1]]), "edge 0 is"),
        (lambda: carom.Curves(np.eye(3), [[0, 0.5]]), "edges: row 0"),
        (lambda: carom.Curves(np.eye(3), [[0, 1, 2]]), r"edges must have shape \(n, 2\)"),
        (lambda: carom.Curves([[0, 0, np.nan]], []), "vertices: vertex 0"),
        (lambda: carom.Curves(*line(2), radius=[1, 2]), "radius must be one number"),
        (lambda: ROPE.update(np.eye(4, 3)), "give edges too"),
        (lambda: ROPE.update(np.eye(3), radius=-1), "radius must be"),
        (lambda: ROPE.moving_to(np.eye(4, 3)), "4 rows, but the shape has 3"),
        (lambda: carom.contacts(ROPE, within=1, method="kdop"), "one of auto, tree, brute"),
        (lambda: carom.self_intersections(ROPE, np.zeros((1, 2, 3))), "frames must have shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(carom.InputError, match=message):
        call()
    assert_array_equal(ROPE.vertices, line(2)[0])


def test_a_barrier_energy_is_that_of_ipctk():
    ipctk = pytest.importorskip("ipctk")
    shapes = [sample(kind, seed, size=8, thickness=0) for seed, kind in enumerate(KINDS)]
    mesh, curves, _ = shapes
    found = [
        carom.contacts(*x, within=0.3) for k in (1, 2) for x in itertools.combinations(shapes, k)
    ]
    assert {*np.concatenate([x.kind for x in found])} == {0, 1, 2, 4, 5}
    squares = np.concatenate([x.distance for x in found]) ** 2
    energy = -((squares - 0.09) ** 2 * np.log(squares / 0.09)).sum()

    points, edges = stacked(shapes)[0], np.vstack([mesh.edges, curves.edges + len(mesh.vertices)])
    # ipctk fades out nearly parallel edges by their lengths at rest, which are made negligible.
    whole, collisions = (
        ipctk.CollisionMesh(points / 1e4, edges, mesh.faces),
        ipctk.NormalCollisions(),
    )
    collisions.build(whole, points, 0.3)
    assert energy == pytest.approx(
        ipctk.BarrierPotential(0.3, 1.0)(collisions, whole, points), 1e-10
    )
