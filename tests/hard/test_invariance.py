"""Scaling, renumbering, swapping and the choice of method change no answer."""

import numpy as np
import pytest

import carom
from carom import methods
from tests.hard.calls import CALLS, COORDINATES, LENGTHS, answer, inputs

SEEDS = range(3)
TIMES = {"time", "deforming", "rigid", "vertex_face", "edge_edge"}


def assert_alike(found, expected, key):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, 0, 1e-4 if key in TIMES else 1e-7, err_msg=key)
    else:
        np.testing.assert_array_equal(found, expected, key)


def as_set(*columns):
    return set(zip(*(np.asarray(column).tolist() for column in columns), strict=True))


def unordered(pairs):
    return as_set(*np.sort(pairs, axis=1).T)


@pytest.mark.parametrize("power", [-900, -300, -40, 90])
@pytest.mark.parametrize("name", CALLS)
def test_scaling_by_a_power_of_two(name, power):
    for seed in SEEDS:
        given, scale = inputs(seed), 2.0**power
        expected = answer(name, given)
        given = {key: x * scale if key in COORDINATES else x for key, x in given.items()}
        given["poses"][:, :3, 3] *= scale
        for key, values in answer(name, given).items():
            assert_alike(values / scale if key in LENGTHS else values, expected[key], key)


# The results that do not depend on how ties between faces are broken.
UNNUMBERED = {
    "collides": ["exact", "near"],
    "distance": ["distance"],
    "penetration": ["depth"],
    "time_of_impact": ["deforming", "rigid"],
    "closest_points": ["distance"],
    "signed_distance": ["distance"],
    "contains": ["value"],
    "raycast": ["distance"],
    "scene": ["collisions", "ids", "kinds", "distance"],
}


def renumbered(given, seed):
    """With vertices and faces shuffled and corners rotated, and the old number of each."""
    rng = np.random.default_rng(seed)
    vertices, faces, tool_faces = (
        rng.permutation(len(given[key])) for key in ("vertices", "faces", "tool_faces")
    )
    changed = {key: given[key][..., vertices, :] for key in ("vertices", "end", "frames")}
    changed["faces"] = np.roll(vertices.argsort()[given["faces"].astype(int)][faces], 1, axis=1)
    return (
        given | changed | {"tool_faces": given["tool_faces"][tool_faces]},
        vertices,
        faces,
        tool_faces,
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", UNNUMBERED)
def test_renumbering_a_mesh_changes_no_measure(name, seed):
    expected, found = answer(name, inputs(seed)), answer(name, renumbered(inputs(seed), seed)[0])
    for key in UNNUMBERED[name]:
        assert_alike(found[key], expected[key], key)


@pytest.mark.parametrize("seed", SEEDS)
def test_renumbering_a_mesh_renumbers_its_pairs(seed):
    given = inputs(seed)
    changed, vertices, faces, tool_faces = renumbered(given, seed)
    old, new = (answer("intersections", each) for each in (given, changed))
    i, j = new["pairs"].T
    assert as_set(new["batch"], faces[i], tool_faces[j]) == as_set(old["batch"], *old["pairs"].T)
    old, new = (answer("self_intersections", each) for each in (given, changed))
    pairs = np.sort(faces[new["pairs"]], axis=1)
    assert as_set(new["batch"], *pairs.T) == as_set(old["batch"], *old["pairs"].T)
    for name in "contacts", "impacts":
        old, new = (answer(name, each)["vertices"] for each in (given, changed))
        assert sorted(np.sort(vertices[new]).tolist()) == sorted(np.sort(old).tolist())


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffling_rows_renumbers_their_pairs(seed):
    given, order = inputs(seed), np.random.default_rng(seed).permutation(60)
    keys = "boxes", "queries", "centers", "radii", "groups"
    shuffled = given | {key: given[key][order] for key in keys}
    for name, key in ("box_pairs", "within"), ("sphere_pairs", "value"), ("box_index", "pairs"):
        assert unordered(order[answer(name, shuffled)[key]]) == unordered(answer(name, given)[key])


def operands(given):
    tool, shapes = carom.Mesh(given["tool"], given["tool_faces"]), [carom.Sphere(2)]
    shapes += [carom.Capsule(1, 3), carom.Cylinder(2, 2), carom.Box([2, 4, 2])]
    return [tool, carom.Convex(given["tool"]), *shapes]


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_operands_swaps_the_answer(seed):
    given = inputs(seed)
    part, poses = carom.Mesh(given["vertices"], given["faces"]), given["poses"]
    fixed = [part, carom.HalfSpace([0, 0, 1], 5)]
    fixed += [shape.at(position=[6, 6, 6]) for shape in operands(given)]
    for a in fixed:
        for shape in operands(given):
            b, motion = shape.at(poses), shape.at(poses[0]).moving_to(poses)
            hits, gaps = carom.collides(a, b), carom.distance(a, b).distance
            assert_alike(carom.collides(b, a), hits, "collides")
            assert_alike(carom.distance(b, a).distance, gaps, "distance")
            assert_alike(gaps == 0, hits, "a distance of 0")
            times = carom.time_of_impact(a, motion)
            assert (times[hits] <= 1).all()
            assert_alike(carom.time_of_impact(motion, a)[times < 0.9], times[times < 0.9], "time")
            if a is not part:
                assert_alike(carom.penetration(a, b).depth, carom.penetration(b, a).depth, "depth")
    swapped = carom.box_pairs(given["queries"], given["boxes"])[:, ::-1]
    assert as_set(*swapped.T) == as_set(*carom.box_pairs(given["boxes"], given["queries"]).T)
    tool = carom.Mesh(given["tool"] + 5, given["tool_faces"])
    for query, a, options in (
        (carom.contacts, part, {"within": 1}),
        (carom.impacts, part.moving_to(given["end"]), {}),
    ):
        forth, back = query(a, tool, **options), query(tool, a, **options)
        assert sorted(forth.pairs.tolist()) == sorted(back.pairs[:, ::-1].tolist())


@pytest.mark.parametrize("seed", SEEDS)
def test_every_method_agrees_or_declines(seed):
    given = inputs(seed)
    part = carom.Mesh(given["vertices"], given["faces"])
    tool = carom.Mesh(given["tool"], given["tool_faces"]).at(given["poses"])
    motion, names = part.moving_to(given["end"]), set(dir(methods)) - {"Method"}
    for query in (
        lambda **how: carom.box_pairs(given["boxes"], period=given["period"], **how),
        lambda **how: carom.collides(part, tool, **how),
        lambda **how: carom.intersections(part, tool, **how).pairs,
        lambda **how: carom.self_intersections(part, given["frames"], **how).pairs,
        lambda **how: carom.contacts(part, within=5, **how).pairs,
        lambda **how: carom.impacts(motion, **how).pairs,
        lambda **how: carom.time_of_impact(motion, **how),
    ):
        expected, served = query(), 0
        for name in names:
            try:
                found = query(method=getattr(methods, name)())
            except carom.InputError:
                continue
            np.testing.assert_array_equal(found, expected, name)
            served += 1
        assert served >= 2
