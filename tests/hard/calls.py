"""Every public query as a function of named arrays, so that one test can put each through a trial.

The inputs are small whole numbers: every dtype holds them, and things touch all the time.
"""

import dataclasses
import inspect

import numpy as np

import carom
from carom import elementary
from carom.robot.description import FIXED, REVOLUTE, Description, Joint, Link
from tests.samples import box_arrays, l_prism, pose

CALLS = {}
# Inputs that grow with the scale of the world. A pose's last column does too.
COORDINATES = {
    *("boxes", "queries", "centers", "radii", "period", "margin", "vertices", "end", "frames"),
    *("tool", "points", "extents", "start", "triangles", "others", "before", "after"),
    "cell",
}
LENGTHS = {"distance", "depth", "point", "point_a", "point_b", "segments", "vectors"}  # in results


def inputs(seed):
    rng = np.random.default_rng(seed)
    (vertices, faces), (tool, tool_faces) = l_prism(), box_arrays((0, 0, 0), (3, 2, 1))
    vertices, corners = 2 * vertices + 4, rng.integers(0, 12, (2, 60, 1, 3))
    boxes, queries = np.concatenate([corners, corners + rng.integers(0, 4, corners.shape)], axis=2)
    turns = [np.roll(np.eye(3), k, axis=0) for k in rng.integers(0, 3, 12)]
    poses = np.array([pose(turn, rng.integers(2, 10, 3)) for turn in turns])
    poses[0, :3, 3] = 20
    given = {
        "boxes": boxes,
        "queries": queries,
        "centers": rng.integers(0, 12, (60, 3)),
        "radii": rng.integers(0, 3, 60),
        "groups": rng.integers(0, 5, 60),
        "period": [12, 13, 14],
        "cell": [[4, 0, 0], [1, 3, 0], [2, 1, 5]],
        "margin": 1,
        "vertices": vertices,
        "faces": faces,
        "edges": faces[:, :2],
        "end": vertices + rng.integers(0, 12, vertices.shape),
        "frames": rng.integers(0, 6, (2, *vertices.shape)),
        "tool": tool,
        "tool_faces": tool_faces,
        "poses": poses,
        "points": rng.integers(2, 13, (40, 3)),
        "directions": rng.integers(1, 4, (40, 3)),
        "extents": [3, 2, 4],
        "start": [20, 20, 20],
        "triangles": rng.integers(0, 4, (40, 3, 3)),
        "others": rng.integers(0, 4, (40, 3, 3)),
        "before": rng.integers(0, 4, (40, 4, 3)),
        "after": rng.integers(0, 4, (40, 4, 3)),
    }
    return {name: np.array(value, float) for name, value in given.items()}


def arguments_of(name):
    return list(inspect.signature(CALLS[name]).parameters)


def answer(name, given):
    """The result as arrays by name."""
    found = CALLS[name](*(given[argument] for argument in arguments_of(name)))
    if dataclasses.is_dataclass(found):
        names = [field.name for field in dataclasses.fields(found)] + ["segments"]
        names = [x for x in names if x != "stats" and x[0] != "_" and hasattr(found, x)]
        found = {x: getattr(found, x) for x in names}
    named = found if isinstance(found, dict) else {"value": found}
    return {key: np.asarray(value) for key, value in named.items()}


def assert_identical(found, expected):
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_array_equal(found[key], expected[key], key, strict=True)


def call(function):
    CALLS[function.__name__] = function
    return function


@call
def box_pairs(boxes, queries, margin, groups, period):
    within = carom.box_pairs(boxes, margin=margin, groups=groups, period=period)
    return {"within": within, "between": carom.box_pairs(boxes, queries, touching=False)}


@call
def sphere_pairs(centers, radii, margin, groups, period):
    return carom.sphere_pairs(centers, radii, margin=margin, groups=groups, period=period)


@call
def neighbors(centers, margin, cell, groups):
    return carom.neighbors(centers, margin, cell=cell, batch=groups)


@call
def spheres_in_a_cell(centers, radii, cell):
    return carom.sphere_pairs(centers, radii, period=cell)


@call
def box_index(boxes, queries):
    index = carom.BoxIndex(boxes)
    found = index.query(queries)
    index.update(queries)
    return {"query": found, "pairs": index.pairs()}


@call
def collides(vertices, faces, tool, tool_faces, poses, margin):
    a, b = carom.Mesh(vertices, faces), carom.Mesh(tool, tool_faces).at(poses)
    return {"exact": carom.collides(a, b), "near": carom.collides(a, b, margin=margin)}


@call
def intersections(vertices, faces, tool, tool_faces, poses):
    return carom.intersections(carom.Mesh(vertices, faces), carom.Mesh(tool, tool_faces).at(poses))


@call
def self_intersections(vertices, faces, frames):
    return carom.self_intersections(carom.Mesh(vertices, faces), frames)


@call
def distance(vertices, faces, tool, tool_faces, poses, end):
    mesh = carom.Mesh(vertices, faces)
    mesh.update(end)
    return carom.distance(mesh, carom.Mesh(tool, tool_faces).at(poses))


@call
def penetration(extents, vertices, poses):
    return carom.penetration(carom.Convex(vertices), carom.Box(extents).at(poses))


@call
def manifolds(vertices, faces, tool, tool_faces, extents, poses, margin):
    bodies = carom.Scene()
    for shape in (carom.Mesh(vertices, faces), carom.Convex(vertices)):
        bodies.add(shape)
    found = carom.manifolds(bodies, carom.Box(extents).at(poses), within=margin)
    of_meshes = carom.manifolds(bodies, carom.Mesh(tool, tool_faces).at(poses), within=margin)
    return {name: np.concatenate([x, vars(of_meshes)[name]]) for name, x in vars(found).items()}


@call
def contacts(end, faces, margin):
    return carom.contacts(carom.Mesh(end, faces), within=margin)


@call
def impacts(vertices, faces, end):
    return carom.impacts(carom.Mesh(vertices, faces).moving_to(end))


@call
def time_of_impact(vertices, faces, end, extents, start, poses):
    mesh = carom.Mesh(vertices, faces)
    rigid = carom.Box(extents).at(position=start).moving_to(poses)
    return {
        "deforming": carom.time_of_impact(mesh.moving_to(end)),
        "rigid": carom.time_of_impact(rigid, mesh),
        "first": carom.first_impact(rigid, mesh).time,
        "any": carom.collides(rigid, mesh),
    }


@call
def closest_points(vertices, faces, points):
    return carom.closest_points(carom.Mesh(vertices, faces), points)


@call
def closest_points_within(vertices, faces, points, margin):
    return carom.closest_points(carom.Mesh(vertices, faces), points, max_distance=margin)


@call
def signed_distance(vertices, faces, points):
    return {"distance": carom.signed_distance(carom.Mesh(vertices, faces), points)}


@call
def contains(vertices, faces, points):
    return carom.contains(carom.Mesh(vertices, faces), points)


@call
def raycast(vertices, faces, points, directions):
    return carom.raycast(carom.Mesh(vertices, faces), points, directions)


@call
def distance_field(vertices, faces, points):
    field = carom.DistanceField(carom.Mesh(vertices, faces), resolution=8)
    return {"distance": field(points), "gradient": field.gradient(points)}


@call
def ground(centers, radii, tool_faces, points, margin, extents, poses):
    shapes = {
        "points": carom.Points(centers, radius=radii),
        "voxels": carom.Voxels(tool_faces, margin),
        "field": carom.HeightField(points, margin),
    }
    return {name: carom.collides(x, carom.Box(extents).at(poses)) for name, x in shapes.items()}


@call
def robot(tool, tool_faces, extents, poses):
    slide, along = pose(shift=carom.Box(extents).extents), np.array([1.0, 0, 0])
    links = (
        Link("base", -1, Joint(FIXED, pose(), along), ((carom.Box(extents), pose()),)),
        Link("arm", 0, Joint(REVOLUTE, slide, along, 0), ((carom.Mesh(tool, tool_faces), pose()),)),
    )
    arm = carom.Robot(Description("arm", links, ("turn",), np.array([[-4.0, 4.0]]), None))
    placed, world = arm.at(np.linspace(-3, 3, 12)[:, None]), carom.Box(extents).at(poses)
    return {
        "hit": carom.collides(placed, world, itself=True),
        "edge": carom.collides(placed.moving_to([0]), world),
        "distance": carom.distance(placed, world).distance,
    }


@call
def strands(vertices, edges, end, points, margin):
    curves = carom.Curves(vertices, edges, radius=margin)
    return carom.impacts(curves.moving_to(end), carom.Points(points))


@call
def deforming_against_a_body(vertices, faces, end, extents, start):
    block = carom.Box(extents).at(position=start).moving_to(np.eye(4))
    return {"time": carom.impacts(carom.Mesh(vertices, faces).moving_to(end), block).time}


@call
def elements(triangles, others, before, after):
    return {
        "triangles": elementary.triangles(triangles, others),
        "vertex_face": elementary.vertex_face(before, after),
        "edge_edge": elementary.edge_edge(before, after),
        "exact": elementary.edge_edge(before, after, exact=True),
    }


@call
def scene(tool, tool_faces, poses, margin):
    bodies, mesh = carom.Scene(), carom.Mesh(tool, tool_faces)
    for _ in range(12):
        bodies.add(mesh)
    bodies.move(poses)
    clashes = sorted(bodies.clashes(clearance=margin), key=lambda clash: clash.ids)
    return {
        "collisions": bodies.collisions(),
        "ids": [clash.ids for clash in clashes],
        "kinds": [clash.kind for clash in clashes],
        "distance": [clash.distance for clash in clashes],
    }
