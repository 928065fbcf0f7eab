import copy
import gc
import itertools
import pickle
import sys
import weakref

import numpy as np
import pytest
import trimesh

import carom
from benchmarks.workloads import rotations
from carom.compat.geometry import geometry_of
from carom.compat.trimesh import CollisionManager, scene_to_collision
from carom.runtime.stored import FORMAT_VERSION
from tests.samples import pose, run_python


def along_x(x, scale=1):
    return pose(np.eye(3) * scale, (x, 0, 0))


def manager_of(**objects):
    manager = CollisionManager()
    for name, (mesh, transform) in objects.items():
        manager.add_object(name, mesh, transform)
    return manager


class TestConventionsKept:
    def test_values_are_bare_without_flags(self, cube):
        manager = manager_of(a=(cube, None), b=(cube, along_x(3)))
        assert manager.in_collision_internal() is False
        assert manager.in_collision_single(cube) is manager.in_collision_other(manager) is True
        assert manager.min_distance_internal() == pytest.approx(2)
        assert type(manager.min_distance_single(cube)) is float

    def test_min_distance_single_returns_one_name(self, cube):
        manager = manager_of(a=(cube, None), b=(cube, along_x(3)))
        assert manager.min_distance_single(cube, along_x(5), return_name=True) == (
            pytest.approx(1),
            "b",
        )
        with pytest.raises(TypeError, match="return_names"):
            manager.min_distance_single(cube, return_names=True)

    def test_the_guest_is_called_external(self, cube, ring):
        manager = manager_of(ring=(ring, None))
        _, names, contacts = manager.in_collision_single(cube, along_x(1.5), True, True)
        assert (names, contacts[0].names) == ({"ring"}, {"ring", "__external"})
        _, data = manager.min_distance_single(cube, along_x(3), return_data=True)
        assert data.point("__external") == pytest.approx([2.5, 0, 0])
        assert data.index("__external") == -1
        assert [1.3, 0, 0] in ring.triangles[data.index("ring")].round(9).tolist()

    def test_pairs_are_sorted_within_a_manager_and_not_between_two(self, cube):
        manager = manager_of(z=(cube, None), y=(cube, along_x(0.5)))
        other = manager_of(a=(cube, along_x(-0.75)))
        assert manager.in_collision_internal(True)[1] == {("y", "z")}
        assert manager.min_distance_internal("z", True)[1] == ("y", "z")
        assert manager.in_collision_other(other, True)[1] == {("z", "a")}
        assert manager.min_distance_other(other, True)[1] == ("z", "a")

    def test_geometry_and_transform_are_copied_when_added(self, cube):
        transform, probe = along_x(0), cube.copy()
        manager = manager_of(a=(cube, transform))
        cube.vertices += 10
        transform[0, 3] = 10
        assert manager.in_collision_single(probe)
        assert not manager.in_collision_single(cube)

    def test_three_rows_are_a_transform(self, cube):
        manager = manager_of(a=(cube, None))
        manager.set_transform("a", along_x(2)[:3])
        assert manager.min_distance_single(cube, along_x(7)[:3]) == pytest.approx(4)

    def test_convex_meshes_are_solids_with_negative_distances(self, cube, ring):
        manager = manager_of(a=(cube, None))
        assert manager.in_collision_single(ring, along_x(0, 0.1))
        assert manager.min_distance_single(cube, along_x(0.1, 0.1)) == pytest.approx(-0.45)
        distance, data = manager.min_distance_single(cube, along_x(0.75), return_data=True)
        assert distance == pytest.approx(-0.25)
        assert data.point("a") - data.point("__external") == pytest.approx([0.25, 0, 0])
        (contact,) = manager.in_collision_single(cube, along_x(0.75), return_data=True)[1]
        assert [contact.depth, contact.point[0]] == pytest.approx([0.25, 0.375])
        assert contact.normal == pytest.approx([1, 0, 0])
        assert manager.min_distance_single(ring, along_x(1.7)) == pytest.approx(-0.1)

    def test_other_meshes_are_surfaces(self, cube, ring):
        manager = manager_of(ring=(ring, None))
        assert not manager.in_collision_single(cube, along_x(1, 0.1))
        assert manager.min_distance_single(cube, along_x(1, 0.1)) > 0.1
        assert manager.min_distance_single(ring, along_x(2.4)) == 0

    def test_convex_means_what_it_does_to_trimesh(self, cube, ring):
        turned = pose(rotations(np.random.default_rng(0), 1)[0], (3, 2, 1))
        rounded = trimesh.creation.cylinder(1, 3, sections=200).apply_transform(turned)
        rounded.vertices = rounded.vertices.astype(np.float32)
        room, soup, dented = cube.copy(), cube.copy(), trimesh.creation.icosphere(3)
        room.invert()
        soup.unmerge_vertices()
        dented.vertices[100] *= 0.97
        flat = trimesh.Trimesh(np.eye(3), [[0, 1, 2], [2, 1, 0]])
        meshes = [cube, rounded, cube.subdivide(), flat, ring, room, soup, dented]
        found = [geometry_of(mesh, "mesh").is_convex for mesh in meshes]
        assert found == [mesh.is_convex for mesh in meshes] == 4 * [True] + 4 * [False]


class TestFaultsLeftOut:
    def test_a_name_added_twice_replaces_the_old_body(self, cube):
        manager = manager_of(a=(cube, None))
        manager.set_transform("a", along_x(0.1))
        manager.add_object("a", cube, along_x(5))
        assert not manager.in_collision_single(cube)
        assert manager.in_collision_single(cube, along_x(5), True) == (True, {"a"})
        manager.remove_object("a")
        assert not manager.in_collision_single(cube, along_x(5))

    def test_poses_keep_float64(self, cube):
        manager = manager_of(a=(cube, along_x(2**30)), b=(cube, along_x(2**30 + 1.25)))
        assert not manager.in_collision_internal()
        assert manager.min_distance_internal() == pytest.approx(0.25)

    def test_scale_and_mirror_are_honoured(self, cube, ring):
        manager = manager_of(a=(cube, along_x(0, 4)))
        assert manager.min_distance_single(cube, along_x(5, 2)) == pytest.approx(2)
        manager.set_transform("a", along_x(0, -9))
        assert manager.min_distance_single(cube, along_x(5, 2)) == pytest.approx(-0.5)
        manager = manager_of(ring=(ring, along_x(0, -1)))
        contacts = manager.in_collision_single(ring, along_x(2.55), return_data=True)[1]
        assert min(contact.normal[0] for contact in contacts) > 0.8

    def test_touching_boxes_collide(self, cube):
        manager = manager_of(a=(cube, None), b=(cube, along_x(1)))
        hit, names, (contact,) = manager.in_collision_internal(True, True)
        assert (hit, names, manager.min_distance_internal()) == (True, {("a", "b")}, 0)
        assert (contact.depth, contact.point[0]) == pytest.approx((0, 0.5))
        manager.set_transform("b", along_x(np.nextafter(1, 2) + 2**-52))
        assert not manager.in_collision_internal()

    def test_it_pickles_with_a_version_and_with_each_mesh_once(self, cube, ring):
        manager = manager_of(a=(cube, None), b=(ring, None), c=(cube, along_x(9)))
        manager.set_transform("c", along_x(0.1, 0.1))
        manager.label = "cell 4"
        for twin in pickle.loads(pickle.dumps(manager)), copy.copy(manager):
            assert twin.label == "cell 4"
            assert twin.min_distance_internal(None, True) == (pytest.approx(-0.45), ("a", "c"))
            twin.remove_object("a")
        size = len(pickle.dumps(manager))
        manager.add_object("d", ring.copy())
        assert len(pickle.dumps(manager)) < size + 200
        contact = manager.in_collision_internal(return_data=True)[1][0]
        for stored in manager, contact, manager.min_distance_internal(return_data=True)[1]:
            state, twin = stored.__getstate__(), pickle.loads(pickle.dumps(stored))
            assert state["version"] == FORMAT_VERSION
            assert stored is manager or (repr(twin), twin.names) == (repr(stored), stored.names)
            with pytest.raises(carom.InputError, match="upgrade carom"):
                twin.__setstate__(state | {"version": 99})

    def test_the_deepest_of_several_overlaps_is_the_least_distance(self, cube, ring):
        manager = manager_of(
            r=(ring, along_x(20)),
            s=(ring, along_x(21)),
            **{f"c{x}": (cube, along_x(x)) for x in (0, 0.9, 1.2, 2.1)},
        )
        distance, names = manager.min_distance_internal(return_names=True)
        assert (distance, names) == (pytest.approx(-0.7), ("c0.9", "c1.2"))

    def test_a_ring_keeps_its_hole_however_fine_its_facets(self, cube):
        fine = trimesh.creation.torus(1, 0.3, major_sections=2000, minor_sections=4)
        assert fine.is_convex
        assert not manager_of(ring=(fine, None)).in_collision_single(cube, along_x(1, 0.1))

    def test_names_need_not_be_comparable(self, cube):
        manager = CollisionManager()
        for name in ("arm", 2), 7:
            manager.add_object(name, cube)
        assert manager.in_collision_internal(True)[1] == {(("arm", 2), 7)}

    def test_a_scene_may_hold_points(self, cube):
        scene = trimesh.Scene({"cube": cube, "marks": trimesh.PointCloud(np.eye(3))})
        manager, shapes = scene_to_collision(scene)
        assert list(shapes) == ["cube"]
        assert manager.in_collision_single(cube)
        assert carom.collides(shapes["cube"], carom.Sphere(0.1))


@pytest.mark.parametrize("side", [10, 100, 1e6])
def test_the_least_internal_distance_is_that_of_brute_force(ring, side):
    rng, manager = np.random.default_rng(1), manager_of(empty=(trimesh.Trimesh(), None))
    shapes = [
        manager.add_object(k, ring, pose(turn * rng.uniform(0.05, 0.5), rng.uniform(0, side, 3)))
        for k, turn in enumerate(rotations(rng, 25))
    ]
    expected = min(
        (carom.distance(shapes[i], shapes[j]).distance, (i, j))
        for i, j in itertools.combinations(range(25), 2)
    )
    assert manager.min_distance_internal(return_names=True) == expected
    assert expected[0] > 0


def test_a_lone_object_has_no_neighbour(cube):
    manager = manager_of(a=(cube, None), empty=(trimesh.Trimesh(), None))
    for name in None, "a", "empty":
        assert manager.min_distance_internal(name, True) == (sys.float_info.max, (None, None))


def test_contacts_of_surfaces_lie_on_both_faces(ring):
    manager = manager_of(a=(ring, None), b=(ring, along_x(2.4)))
    contacts = manager.in_collision_internal(return_data=True)[1]
    points = np.array([contact.point for contact in contacts])
    for name, shift in ("a", 0), ("b", 2.4):
        faces = ring.triangles[[contact.index(name) for contact in contacts]] + [shift, 0, 0]
        assert trimesh.triangles.closest_point(faces, points) == pytest.approx(points)


def test_faces_without_area_have_finite_contacts():
    needle = trimesh.Trimesh([[-1, 0, 0], [1, 0, 0], [0, 0, 0]], [[0, 1, 2]], process=False)
    manager = manager_of(a=(needle, None))
    (contact,) = manager.in_collision_single(needle, return_data=True)[1]
    assert (contact.depth, np.linalg.norm(contact.normal)) == (0, 1)


def test_a_tree_is_shared_follows_edits_and_is_freed():
    mesh = trimesh.creation.box([1, 2, 3.25])
    kept = weakref.ref(geometry_of(mesh, "mesh"))
    assert geometry_of(mesh.copy(), "mesh") is kept()
    assert mesh.is_convex
    np.asarray(mesh.vertices)[0] = 0  # which trimesh does not notice
    assert not geometry_of(mesh, "mesh").is_convex
    last = weakref.ref(geometry_of(mesh, "mesh"))
    del mesh
    gc.collect()
    assert kept() is last() is None


def test_bad_input_is_named_and_changes_nothing(cube):
    manager = manager_of(a=(cube, None))
    broken = trimesh.Trimesh(cube.vertices * np.nan, cube.faces, process=False)
    flattened = trimesh.Scene()
    flattened.add_geometry(cube, "lid", transform=np.diag([1.0, 1, 0, 1]))
    for message, call in {
        "b not in collision manager!": lambda: manager.remove_object("b"),
        "c not in collision manager": lambda: manager.set_transform("c", np.eye(4)),
        "d not in collision manager": lambda: manager.min_distance_internal("d"),
        "name must be hashable": lambda: manager.add_object([], cube),
        r"shape \(4, 4\), not \(3, 3\)$": lambda: manager.add_object("a", cube, np.eye(3)),
        r"not \(1, 4, 4\)": lambda: manager.set_transform("a", [along_x(9)]),
        "transform must be finite": lambda: manager.set_transform("a", along_x(np.nan)),
        "'a' must be a trimesh.Trimesh, not str": lambda: manager.add_object("a", "a.stl"),
        "vertex 0 is": lambda: manager.add_object("a", broken),
        "other_manager must be": lambda: manager.in_collision_other(cube),
        "scene must be a trimesh.Scene": lambda: scene_to_collision(cube),
        "node 'lid': transform is singular": lambda: scene_to_collision(flattened),
    }.items():
        with pytest.raises(carom.InputError, match=message):
            call()
    assert manager.min_distance_single(cube, along_x(3), True) == (pytest.approx(2), "a")


def test_it_works_without_python_fcl():
    script = """if True:
        import sys; sys.modules["fcl"] = None
        from trimesh.creation import box
        from carom.compat.trimesh import CollisionManager
        manager = CollisionManager()
        manager.add_object("a", box())
        print(manager.in_collision_single(box()))
    """
    assert run_python("-c", script).stdout == "True\n"
