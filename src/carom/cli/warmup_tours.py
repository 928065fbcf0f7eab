"""Small calls that between them reach every kernel. A test checks that none is missed."""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import carom
from carom.backends.cpu.gaps import shortest_gaps
from carom.cli.models import sphere, torus
from carom.cli.tumble import Tumble
from carom.compat.trimesh import CollisionManager
from carom.gpu.select import device_named
from carom.methods import method as jobs
from carom.methods.catalog import BOX_FINDERS, method_for
from carom.robot.description import FIXED, REVOLUTE, Description, Joint, Link
from carom.runtime.arrays import Float64Array

_PLACES = np.linspace([0.1, 0.2, 0.3], [4, 0, 0], 5)


def _scene(*shapes: Any, count: int, device: str = "cpu") -> carom.Scene:
    scene = carom.Scene(device=device)
    for k in range(count):
        scene.add(shapes[k % len(shapes)].at(position=[0.3 * k, 0.1, 0.1 * k]))
    return scene


def _ring() -> tuple[carom.Mesh, Float64Array]:
    """A torus, and other vertices for it at which it passes through itself."""
    vertices, faces = torus(12)
    return carom.Mesh(vertices, faces), vertices + 0.4 * np.sin(7 * vertices[:, ::-1])


def _pairs(boxes: Any) -> None:
    centers, radii = boxes[:, :3], (boxes[:, 3] - boxes[:, 0]) / 2
    for margin, period, sort in ((0.0, None, True), (0.001, 9.0, False)):
        for other in (None, boxes[:300]):
            carom.box_pairs(boxes, other, margin=margin, period=period, sort=sort)
        carom.sphere_pairs(centers, radii, margin=margin, period=period)


def _neighbors(positions: Any) -> None:
    cell = [[4, 0, 0], [1, 4, 0], [0, 1, 4]]
    carom.neighbors(positions, 0.5, cell=cell)
    carom.sphere_pairs(positions, 0.25, period=cell)


def _boxes() -> None:
    corners = np.random.default_rng(0).random((60_000, 3))
    cubes = np.hstack([corners, corners + 0.02])
    _pairs(cubes)
    carom.box_pairs(np.hstack([corners, corners + np.tile(np.eye(3), (20_000, 1)) / 2]))  # rods
    carom.box_pairs(cubes[:3000] * [0, 0, 0, 1, 1, 1], groups=np.zeros(3000, int))  # a crowd
    for method in BOX_FINDERS:
        index = carom.BoxIndex(cubes[:3000], method=method)
        for shift in (0, 0.001):
            index.update(cubes[:3000] + shift)
            index.pairs()
            index.query(cubes[:5])


def _method(name: str, ring: carom.Mesh, crumpled: Any) -> None:
    """Call every query that the method of this name serves."""
    job = jobs.FACES_WITHIN if name == "chromatic" else jobs.FACES_BETWEEN
    serves = method_for(job, name)._serves
    groups, placed = np.arange(len(crumpled)) // 9, ring.at(position=_PLACES)
    if jobs.FACES_BETWEEN in serves:
        carom.collides(ring, placed, method=name)
        _ = carom.intersections(ring, placed, method=name).segments
    if ring._device is not None and name != "tree":
        return
    if jobs.FACES_WITHIN in serves:
        carom.self_intersections(ring, crumpled[None], groups=groups, method=name)
        carom.self_intersections(placed, method=name)
        carom.self_intersections(ring, crumpled.round()[None], groups=groups, method=name)
    if jobs.ELEMENTS_WITHIN in serves:
        carom.contacts(ring, within=0.3, groups=groups, method=name)
        carom.impacts(ring.moving_to(crumpled), method=name)


def _methods(*names: str) -> None:
    for name in names:
        _method(name, *_ring())


def _classic_trees() -> None:
    _methods("kdop", "hybrid")
    carom.collides(_ring()[0], method=carom.methods.KDop(axis="longest"))


def _meshes() -> None:
    _methods("tree", "brute")
    ring, crumpled = _ring()
    _ = ring.degenerate_faces, ring.duplicate_faces
    carom.Mesh(*torus(200), workers=2)  # built in parts
    rim = np.arange(1, len(crumpled))
    carom.self_intersections(carom.Mesh(crumpled, np.c_[0 * rim, rim, np.roll(rim, 1)]))  # a fan
    four = crumpled.reshape(-1, 4, 3)
    carom.elementary.triangles(four[:, :3], four[:, 1:])
    carom.elementary.vertex_face(four, four[::-1])
    carom.elementary.edge_edge(four, four[::-1], exact=True)
    Tumble(1, 1.0).step()
    rods = carom.Mesh(ring.vertices @ [[99, 99, 99], [1, -1, 0], [1, 1, -2]], ring.faces)  # slivers
    carom.collides(rods, carom.Mesh(np.eye(3), [[0, 1, 2]]))
    _ = carom.Mesh(ring.vertices, np.sort(ring.faces)).closed  # wound both ways


def _measures() -> None:
    ring, _ = _ring()
    placed, scene = ring.at(position=_PLACES), _scene(ring, carom.Convex(ring.vertices), count=2)
    carom.collides(scene, placed, margin=0.1)
    carom.distance(ring, placed)
    carom.time_of_impact(placed.moving_to(position=-_PLACES), scene)
    for _ in range(2):
        carom.collides(scene, ring)
        scene.move(np.eye(4), 0)
    carom.time_of_impact(ring.at(np.eye(4)).moving_to(position=_PLACES[0]), scene)


def _depths() -> None:
    (ring, _), (corners, faces) = _ring(), sphere(3)
    ball, block = carom.Mesh(corners, faces), carom.Box([1, 1, 1])
    rough = carom.Mesh(corners * (1 + 0.004 * np.sin(99 * corners[:, :1])), faces)  # nearly convex
    carom.penetration(ring, ball.at(position=_PLACES[0]))
    carom.penetration(rough, ball.at(position=corners))
    carom.distance(block, block.at(position=_PLACES))
    for shape in (ring, block):
        carom.time_of_impact(
            shape.at(position=[9, 0, 0]).moving_to(np.eye(4)), ball, min_distance=-0.1
        )
        carom.collides(shape, ball, margin=-0.1)
    if importlib.util.find_spec("trimesh"):  # or there is no use for its stand-in
        convex = importlib.import_module("trimesh").Trimesh(ball.vertices, ball.faces)
        manager = CollisionManager()
        manager.add_object("ball", convex)
        _ = manager.in_collision_single(convex, return_data=True)[1][0].depth


def _manifolds() -> None:
    carom.manifolds(_scene(carom.Convex(_PLACES), carom.Box([1, 1, 1]), count=2))


def _robot(xp: Any = np) -> None:
    joint = Joint(REVOLUTE, np.eye(4), np.array([0.0, 0.0, 1.0]), 0)
    shapes = ((_ring()[0], np.eye(4)),)
    links = (
        Link("base", -1, Joint(FIXED, np.eye(4), joint.axis), shapes),
        Link("arm", 0, joint, shapes),
    )
    arm = carom.Robot(Description("arm", links, ("turn",), np.array([[-1.0, 1.0]]), None))
    for q in (xp.zeros(1), xp.zeros((2, 1))):
        carom.collides(arm.at(q), carom.Sphere(1), itself=True)
        carom.distance(arm.at(q), carom.Sphere(1))


def _points() -> None:
    ring, places = _ring()
    for query in (carom.closest_points, carom.signed_distance, carom.contains):
        query(ring, places)
    for shape in (ring, _scene(ring, count=40)):
        carom.raycast(shape, places, [1, 0, 0])
    shells = np.vstack([ring.vertices, -0.9 * ring.vertices])  # they cross, and one is mirrored
    union = carom.Mesh(shells, np.vstack([ring.faces, ring.faces + len(places)]))
    carom.signed_distance(union, places)
    field = carom.DistanceField(ring, resolution=8)
    field(places)
    field.gradient(places)
    shortest_gaps(places.copy(), np.arange(4)[None], np.ones(1, np.bool_))  # for `carom.torch`


def _ground() -> None:
    """Their queries are those of meshes."""
    carom.Points(_PLACES)
    carom.Voxels(_PLACES.round(), 1.0)


def _strands() -> None:
    rope = carom.Curves(_PLACES[[0, 1, 2, 2, 3]], [[0, 1], [1, 2], [3, 4]], radius=1.0)  # a seam
    carom.contacts(rope, within=1.0)
    carom.impacts(rope.moving_to(-_PLACES), carom.Sphere(1))


def _clashes() -> None:
    (ring, crumpled), block = _ring(), carom.Box([1, 1, 1])
    sheet = carom.Mesh(crumpled, ring.faces[:50])
    slanted = carom.Mesh(ring.vertices @ [[9, 9, 9], [1, -1, 0], [1, 1, -2]], ring.faces)
    tangle = carom.Mesh(crumpled, ring.faces)
    _scene(tangle, block, count=2).clashes()
    for shapes in ((slanted, ring, block, carom.Sphere(0.1)), (ring, sheet)):
        _scene(*shapes, count=8).clashes(clearance=0.5)


def _gpu(name: str) -> None:
    device: Any = device_named(name)
    ring, crumpled = _ring()
    with device.session():
        crumpled, corners = device.xp.asarray(crumpled), device.xp.asarray(ring.vertices)
        _pairs(device.xp.hstack([corners, corners + 0.5]).astype(np.float32))
        _neighbors(corners)
        ring = carom.Mesh(corners, ring.faces)
        for method in ("tree", "octree", "stream", "visibility"):
            _method(method, ring, crumpled)
        carom.impacts(ring.moving_to(crumpled))  # again, with what the first call has kept
        _ = ring.degenerate_faces
        placed = ring.at(position=3 * crumpled[::20] + 1)
        carom.distance(ring, placed)
        scene, block = _scene(ring, count=2, device=name), carom.Box([1, 1, 1])
        carom.time_of_impact(placed.moving_to(np.eye(4)), scene)
        carom.penetration(block, block.at(position=corners))
        ring.update(1.1 * corners)
        for query in (carom.closest_points, carom.signed_distance, carom.contains):
            query(ring, crumpled)
        carom.raycast(ring, crumpled, [1, 0, 0])
        Tumble(1, 1.0, device).step()
        _robot(device.xp)


def tours(device: str) -> dict[str, Callable[[], None]]:
    """The functions that compile all kernels for a device, by the name that is shown for each.

    They run in this order on several processes, so neighbours share few kernels and the short ones
    come last.
    """
    if device_named(device) is not None:
        return {"the GPU": partial(_gpu, device)}
    return {
        "manifolds": _manifolds,
        "meshes": _meshes,
        "robots": _robot,
        "boxes and spheres": _boxes,
        "distances and motions": _measures,
        "depths": _depths,
        "kdop and hybrid": _classic_trees,
        "clashes": _clashes,
        "the other methods": partial(_methods, "octree", "stream", "visibility", "chromatic"),
        "points and rays": _points,
        "neighbour lists": partial(_neighbors, _PLACES),
        "strands against bodies": _strands,
        "voxels and point clouds": _ground,
    }
