"""Seeded scenes, given both to our manager and to the one that it stands in for."""

import inspect
import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull
from trimesh import collision as theirs

from benchmarks.workloads import rotations
from carom.compat import trimesh as ours
from tests.samples import l_prism, pose

pytest.importorskip("fcl")

SURFACES = [
    trimesh.creation.torus(1, 0.3, major_sections=12, minor_sections=6),
    trimesh.Trimesh(l_prism()[0] / 2 - 1, l_prism()[1]),
    trimesh.Trimesh([[0, 0, 0], [2, 0, 0], [0, 2, 0], [2, 2, 1]], [[0, 1, 2], [1, 3, 2]]),
]
SOLIDS = [
    trimesh.creation.box([1, 2, 0.5]),
    trimesh.creation.icosphere(1, 0.8),
    trimesh.creation.cylinder(0.2, 0.3, sections=7),
]
FLAGS = list(itertools.product([False, True], repeat=2))


def random_pose(rng, side):
    return pose(rotations(rng, 1)[0], rng.uniform(0, side, 3))


def both(rng, count, side, meshes=SURFACES + SOLIDS, prefix="part"):
    """Through `set_transform`, where trimesh keeps float64."""
    managers = ours.CollisionManager(), theirs.CollisionManager()
    for k in rng.permutation(count):
        mesh, transform = meshes[rng.integers(len(meshes))], random_pose(rng, side)
        for manager in managers:
            manager.add_object(f"{prefix} {k}", mesh)
            manager.set_transform(f"{prefix} {k}", transform)
    return managers


def touched(contacts):
    return {frozenset((name, each.index(name)) for name in each.names) for each in contacts}


def form(value):
    if isinstance(value, tuple):
        return tuple(map(form, value))
    if isinstance(value, set | list):
        return type(value), set(map(form, value))
    return type(value).__name__


@pytest.mark.parametrize("name", ours.__all__)
def test_names_arguments_and_defaults_are_the_same(name):
    def outline(thing):
        if isinstance(thing, property):
            return "property"
        if inspect.isclass(thing):
            public = [x for x in dir(thing) if not x.startswith("_")] + ["__init__"]
            return {x: outline(getattr(thing, x)) for x in public}
        return [(x.name, x.kind, x.default) for x in inspect.signature(thing).parameters.values()]

    assert outline(getattr(ours, name)) == outline(getattr(theirs, name))


@pytest.mark.parametrize("flags", FLAGS)
def test_every_query_returns_the_same_types(flags):
    rng = np.random.default_rng(0)
    found = [
        [
            form(answer)
            for answer in (
                manager.in_collision_single(SURFACES[0], pose(shift=(1, 1, 1)), *flags),
                manager.in_collision_internal(*flags),
                manager.in_collision_other(other, *flags),
                manager.min_distance_single(SURFACES[0], None, *flags),
                manager.min_distance_internal(None, *flags),
                manager.min_distance_internal("part 1", *flags),
                manager.min_distance_other(other, *flags),
            )
        ]
        for manager, other in zip(both(rng, 6, 2), both(rng, 3, 2, prefix="tool"), strict=True)
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize(("seed", "count", "side"), [(0, 12, 4), (1, 30, 7), (2, 90, 10)])
def test_the_same_objects_and_faces_collide(seed, count, side):
    rng = np.random.default_rng(seed)
    managers, others = both(rng, count, side), both(rng, count, side, prefix="tool")
    guests = [(mesh, random_pose(rng, side)) for mesh in 3 * (SURFACES + SOLIDS)]

    def answers(manager, other):
        manager.remove_object("part 3")
        calls = [(manager.in_collision_internal, ()), (manager.in_collision_other, (other,))]
        calls += [(manager.in_collision_single, guest) for guest in guests]
        full = [call(*given, True, True) for call, given in calls]
        bare = [call(*given) for call, given in calls]
        return bare, [(hit, names, touched(data)) for hit, names, data in full]

    mine, real = map(answers, managers, others)
    assert mine == real
    assert set(mine[0]) == {True, False}


@pytest.mark.parametrize("seed", range(6))
def test_distances_names_and_points_agree_where_all_are_apart(seed):
    rng = np.random.default_rng(seed)
    managers, others = both(rng, 12, 40), both(rng, 5, 40, prefix="tool")
    guests = [(mesh, random_pose(rng, 40)) for mesh in SURFACES + SOLIDS]

    def answers(manager, other):
        yield manager.min_distance_other(other, True, True)
        for name in (None, "part 0", "part 7"):
            yield manager.min_distance_internal(name, True, True)
        for guest in guests:
            yield manager.min_distance_single(*guest, True, True)

    compared = 0
    for mine, real in zip(*map(answers, managers, others), strict=True):
        assert (mine[0] > 0) == (real[0] > 0)
        if real[0] > 0:
            compared += 1
            assert mine[0] == mine[2].distance == pytest.approx(real[0], abs=1e-5)
            assert (mine[1], mine[2].names) == (real[1], real[2].names)
            for name in mine[2].names:
                assert mine[2].point(name) == pytest.approx(real[2].point(name), abs=1e-2)
    assert compared > 6


def paired_contacts(own, guest):
    """(ours, theirs, the two world meshes) for each contact, over some poses."""
    rng, managers = np.random.default_rng(0), (ours.CollisionManager(), theirs.CollisionManager())
    for manager in managers:
        manager.add_object("own", own)
    for _ in range(30):
        transform = random_pose(rng, 0.8)
        mine, real = (
            {
                (each.index("own"), each.index("__external")): each
                for each in manager.in_collision_single(guest, transform, return_data=True)[1]
            }
            for manager in managers
        )
        meshes = own, guest.copy().apply_transform(transform)
        yield from ((mine[faces], real[faces], meshes) for faces in real)


def test_depths_and_normals_of_surfaces_agree():
    found = [
        [[each.depth, *each.normal] for each in (mine, real)]
        for mine, real, _ in paired_contacts(*SURFACES[:2])
    ]
    assert len(found) > 100
    np.testing.assert_allclose(*np.swapaxes(found, 0, 1), atol=1e-9)


@pytest.mark.parametrize("meshes", [SOLIDS[:2], (SURFACES[1], SOLIDS[0]), (SOLIDS[0], SURFACES[1])])
def test_depths_in_solids_are_the_least_and_normals_point_the_same_way(meshes):
    """FCL's depth is often too great, so the hull of the differences is the judge."""
    alike = []
    for mine, real, placed in paired_contacts(*meshes):
        faces = mine.index("own"), mine.index("__external")
        a, b = (x.vertices if k < 0 else x.triangles[k] for x, k in zip(placed, faces, strict=True))
        planes = ConvexHull((a[:, None] - b).reshape(-1, 3)).equations
        assert mine.depth == pytest.approx(-planes[:, 3].max(), abs=1e-8)
        assert mine.depth <= real.depth + 1e-5
        if mine.depth == pytest.approx(real.depth, abs=1e-6):
            alike.append(mine.normal @ real.normal)
    assert len(alike) > 2
    assert min(alike) > 0.999


def test_a_scene_gives_the_same_manager():
    rng, scene = np.random.default_rng(0), trimesh.Scene()
    for k, mesh in enumerate(3 * (SURFACES + SOLIDS)):
        parent = f"node {k // 2}" if k > 1 else None
        scene.add_geometry(mesh, f"node {k}", None, parent, random_pose(rng, 2))
    (mine, shapes), (real, objects) = (x.scene_to_collision(scene) for x in (ours, theirs))
    assert list(shapes) == list(objects)
    assert mine.in_collision_internal(True) == real.in_collision_internal(True)
    assert 3 < len(mine.in_collision_internal(True)[1]) < 100


def test_an_empty_manager_answers_alike():
    def answers(module):
        manager, other = module.CollisionManager(), module.CollisionManager()
        return [
            manager.in_collision_internal(True, True),
            manager.in_collision_single(SOLIDS[0], None, True, True),
            manager.in_collision_other(other),
            manager.min_distance_internal(),
            manager.min_distance_single(SOLIDS[0], return_name=True),
            manager.min_distance_other(other, return_names=True),
        ]

    assert answers(ours) == answers(theirs)
