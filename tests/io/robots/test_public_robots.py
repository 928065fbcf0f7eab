"""Real robots against Pinocchio. To run these, `pip install pin example-robot-data`."""

import importlib.metadata
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

import carom
from carom.io.reading import read
from carom.io.robots.reading import read_robot
from tests.io.robots.reference import link_poses

pin = pytest.importorskip("pinocchio")
coal = pytest.importorskip("coal")
pytestmark = pytest.mark.large

BROKEN = {
    "ur3.urdf": "it has no links",
    "alex_psyonic_hands.urdf": "does not define the joint 'index_q1'",
}
FLOAT32 = 1e-6  # Pinocchio's meshes are rounded to it


def public_files(suffix):
    """Each file, and the folder in which Pinocchio is to look for its packages."""
    found = []
    for package in importlib.metadata.distributions(name="example-robot-data"):
        share = Path(package.locate_file("cmeel.prefix/share"))
        found += [(x, share) for x in sorted(share.rglob("*")) if x.suffix.lower() == suffix]
    if "CAROM_DATA" in os.environ:
        own = Path(os.environ["CAROM_DATA"]).glob(f"robots/*/*{suffix}")
        found += [(path, path.parent) for path in sorted(own)]
    return [pytest.param(*each, id="/".join(each[0].parts[-3:])) for each in found]


def configuration(model, urdf, values):
    """Pinocchio's vector, in which a joint that mimics has a value of its own."""
    mimics = {x.get("name"): x.find("mimic") for x in ElementTree.parse(urdf).findall("joint")}

    def value_of(name):
        if (mimic := mimics[name]) is None:
            return values[name]
        leader = value_of(mimic.get("joint"))
        return float(mimic.get("multiplier", 1)) * leader + float(mimic.get("offset", 0))

    assert list(values) == [x for x in mimics if mimics[x] is None and model.existJointName(x)]
    q = []
    for name, joint in list(zip(model.names, model.joints, strict=True))[1:]:
        value = value_of(name)
        q += [value] if joint.nq == 1 else [np.cos(value), np.sin(value)]
    return np.array(q)


def placed(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def doubled_areas(triangles):
    a, b, c = triangles.transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1)


def assert_same_surface(triangles, mesh, pose):
    """The same corners and the same area. Assimp welds vertices, and drops faces with no area."""
    is_hull = isinstance(mesh, coal.ConvexBase)
    theirs, areas = (
        placed(mesh.points() if is_hull else mesh.vertices(), pose),
        doubled_areas(triangles),
    )
    tolerance = FLOAT32 * max(1, np.abs(theirs).max())
    assert KDTree(theirs).query(triangles[areas > 0].reshape(-1, 3))[0].max() < tolerance
    assert KDTree(np.unique(triangles.reshape(-1, 3), axis=0)).query(theirs)[0].max() < tolerance
    if is_hull:
        return
    faces = np.array([(x[0], x[1], x[2]) for x in map(mesh.tri_indices, range(mesh.num_tris))])
    # Where a node has several materials, Coal 3.0 numbers the vertices of each from 0. That leaves
    # some vertices unused, and the faces wrong.
    if len(np.unique(faces)) == len(theirs):
        assert areas.sum() == pytest.approx(doubled_areas(theirs[faces]).sum(), rel=1e-4)


def assert_same_shape(shape, pose, theirs, their_pose):
    assert_allclose(pose, their_pose, rtol=0, atol=1e-12)
    if isinstance(shape, carom.Mesh):
        assert shape.solid
        assert_same_surface(placed(shape.vertices, pose)[shape.faces], theirs, their_pose)
        return
    assert type(shape).__name__ == type(theirs).__name__
    if isinstance(shape, carom.Box):
        assert_allclose(shape.extents, 2 * theirs.halfSide)
    else:
        assert shape.radius == theirs.radius
        assert getattr(shape, "height", 0) == 2 * getattr(theirs, "halfLength", 0)


@pytest.mark.parametrize(("urdf", "packages"), public_files(".urdf"))
def test_links_and_shapes_are_where_pinocchio_has_them(urdf, packages):
    if urdf.name in BROKEN:
        with pytest.raises(carom.InputError, match=BROKEN[urdf.name]):
            read_robot(urdf)
        with pytest.raises((ValueError, RuntimeError)):
            pin.buildModelFromUrdf(str(urdf), mimic=True)
        return
    robot, model = read_robot(urdf), pin.buildModelFromUrdf(str(urdf))
    geometry = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=[str(packages)])
    data, placements = model.createData(), pin.GeometryData(geometry)
    for q in np.random.default_rng(0).uniform(-2, 2, (3, len(robot.joints))):
        theirs = configuration(model, urdf, dict(zip(robot.joints, q, strict=True)))
        pin.framesForwardKinematics(model, data, theirs)
        poses = link_poses(robot, q)
        for name, pose in poses.items():
            frame = data.oMf[model.getFrameId(name, pin.BODY)]
            assert_allclose(pose, frame.homogeneous, rtol=0, atol=1e-12)

    for name, limits in zip(robot.joints, robot.limits, strict=True):
        joint = model.joints[model.getJointId(name)]
        stated = model.lowerPositionLimit[joint.idx_q], model.upperPositionLimit[joint.idx_q]
        assert tuple(limits) == (stated if joint.nq == 1 else (-np.inf, np.inf))

    pin.updateGeometryPlacements(model, data, geometry, placements)
    assert sum(len(link.shapes) for link in robot.links) == geometry.ngeoms
    for link in robot.links:
        for k, (shape, pose) in enumerate(link.shapes):
            number = geometry.getGeometryId(f"{link.name}_{k}")
            their_shape, their_pose = geometry.geometryObjects[number], placements.oMg[number]
            assert_same_shape(
                shape, poses[link.name] @ pose, their_shape.geometry, their_pose.homogeneous
            )


@pytest.mark.parametrize(("srdf", "packages"), public_files(".srdf"))
def test_the_disabled_pairs_are_those_that_pinocchio_removes(srdf, packages):
    beside = srdf.with_suffix(".urdf"), srdf.parents[1] / "urdf" / f"{srdf.stem}.urdf"
    urdf = next((x for x in beside if x.exists() and x.name not in BROKEN), None)
    if urdf is None:
        pytest.skip("no URDF has the same name")
    robot, model = read_robot(urdf, srdf=srdf), pin.buildModelFromUrdf(str(urdf))
    geometry = pin.buildGeomFromUrdf(model, str(urdf), pin.COLLISION, package_dirs=[str(packages)])
    numbers = {link.name: k for k, link in enumerate(robot.links)}
    links = [numbers[model.frames[x.parentFrame].name] for x in geometry.geometryObjects]

    def pairs():
        return {tuple(sorted((links[x.first], links[x.second]))) for x in geometry.collisionPairs}

    geometry.addAllCollisionPairs()
    before = pairs()
    pin.removeCollisionPairs(model, geometry, str(srdf))
    assert before - robot.disabled == pairs()


@pytest.mark.parametrize(("path", "packages"), public_files(".dae"))
def test_collada_files_hold_what_pinocchio_finds(path, packages):
    whole = read(path).merged()
    assert_same_surface(whole.vertices[whole.faces], coal.MeshLoader().load(str(path)), np.eye(4))
