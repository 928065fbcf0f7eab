import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from carom.io.robots.reading import read_robot
from carom.runtime.errors import InputError
from tests.io import samples
from tests.io.robots.samples import collision, link_with, mesh
from tests.io.samples import FILES, PLACED, TRIANGLES, VERTICES


def shapes(robot):
    return [shape for link in robot.links for shape, _ in link.shapes]


def volume(shape):
    return np.linalg.det(shape.vertices[shape.faces]).sum() / 6


@pytest.fixture
def found(tmp_path):
    """Lay out a URDF with one link, and meshes. Give the numbers of those that it finds."""

    def find(urdf, filenames, files, **options):
        texts = {name: samples.obj() + "v 0 0 0\n" * k for k, name in enumerate(files)}
        texts[urdf] = f"<robot>{link_with(*map(mesh, filenames))}</robot>"
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        robot = read_robot(tmp_path / urdf, **options)
        return [len(shape.vertices) - len(VERTICES) for shape in shapes(robot)]

    return find


def test_primitives_and_their_poses(robot_of):
    rod = '<cylinder radius="1" length="2"/>'
    robot = robot_of(
        f'<link name="a"><visual><geometry>{mesh("gone.stl")}</geometry></visual>'
        + collision('<box size="1 2 3"/>', f'<origin xyz="1 2 3" rpy="0 {np.pi / 2} 0"/>')
        + collision('<sphere radius="0.5"/>')
        + collision(rod)
        + collision(rod.replace("cylinder", "capsule"))
        + collision(rod.replace("cylinder", "drake:capsule"))
        + collision(rod).replace("<collision>", '<collision name="rod">')
        + '<collision_checking><capsule name="rod"/></collision_checking></link>'
    )
    assert list(map(repr, shapes(robot))) == [
        "Box(extents=[1.0, 2.0, 3.0])",
        "Sphere(radius=0.5)",
        "Cylinder(radius=1.0, height=2.0)",
        *3 * ["Capsule(radius=1.0, height=2.0)"],
    ]
    box, sphere, *_ = (pose for _, pose in robot.links[0].shapes)
    assert_allclose(box[:3], [[0, 0, 1, 1], [0, 1, 0, 2], [-1, 0, 0, 3]], atol=1e-15)
    assert_array_equal(sphere, np.eye(4))


@pytest.mark.parametrize("name", FILES)
def test_every_format_is_taken_as_metres(robot_of, saved, name):
    saved(name.upper(), FILES[name])
    (shape,) = shapes(robot_of(link_with(mesh(name.upper()))))
    assert_array_equal(shape.vertices[shape.faces], TRIANGLES)


def test_a_collada_file_is_one_mesh_with_its_unit_and_its_nodes(robot_of, saved):
    nodes = f"<node>{PLACED}<node><translate>5 0 0</translate>{PLACED}</node></node>"
    saved("a.dae", samples.collada(nodes, asset='<unit meter="0.01"/><up_axis>Y_UP</up_axis>'))
    (shape,) = shapes(robot_of(link_with(mesh("a.dae", "2 1 1"))))
    assert_allclose(
        shape.vertices, np.vstack([VERTICES, VERTICES + [5, 0, 0]]) * [0.02, 0.01, 0.01]
    )


@pytest.mark.parametrize("scale", [(2, 3, 4), (-1, 1, 1), (-1, -2, 1), (-1, -1, -0.5)])
def test_a_scale_goes_into_the_vertices_and_keeps_the_winding(robot_of, saved, scale):
    saved("a.obj", samples.obj())
    scaled = mesh("a.obj", " ".join(map(str, scale)))
    robot = robot_of(link_with(mesh("a.obj"), scaled, scaled.replace("a.obj", "./a.obj")))
    plain, first, second = shapes(robot)
    assert first is second
    assert_array_equal(first.vertices, VERTICES * scale)
    assert volume(first) == pytest.approx(volume(plain) * abs(np.prod(scale)))
    assert_array_equal(robot.links[0].shapes[1][1], np.eye(4))


def test_an_open_mesh_is_solid(robot_of, saved):
    saved("a.obj", samples.obj().replace("f 1 2 3 4\n", ""))
    (shape,) = shapes(robot_of(link_with(mesh("a.obj"))))
    assert (shape.closed, shape.solid, len(shape.faces)) == (False, True, 4)


@pytest.mark.parametrize(
    ("urdf", "filename", "files"),
    [
        ("arm/urdf/a.urdf", "a.obj", ["arm/urdf/a.obj", "arm/a.obj"]),
        ("arm/urdf/a.urdf", "../meshes/a.obj", ["arm/meshes/a.obj"]),
        ("arm/urdf/a.urdf", "meshes\\a.OBJ", ["arm/meshes/a.obj"]),
        ("a.urdf", "file://meshes/a%20b.obj", ["meshes/a b.obj"]),
        ("arm/a.urdf", "file://TOP/b/a.obj", ["b/a.obj"]),
        ("arm/a.urdf", "TOP/b/a.obj", ["b/a.obj"]),
        ("arm/x/y/a.urdf", "package://arm/a.obj", ["arm/a.obj", "arm/x/y/a.obj"]),
        ("arm/x/y/a.urdf", "package:///arm/a.obj", ["arm/a.obj"]),
        ("arm/urdf/a.urdf", "package://hand/a.obj", ["hand/a.obj", "arm/a.obj"]),
        ("arm/a.urdf", "package://meshes/a.obj", ["arm/meshes/a.obj"]),
        ("arm-main/urdf/a.urdf", "model://arm/meshes/a.obj", ["arm-main/meshes/a.obj"]),
    ],
)
def test_where_meshes_are_found(found, tmp_path, urdf, filename, files):
    assert found(urdf, [filename.replace("TOP", tmp_path.as_posix())], files) == [0]


def test_one_package_is_never_taken_for_another(found, tmp_path):
    names, files = ["package://arm/a.obj", "package://hand/a.obj"], ["main/a.obj", "else/a.obj"]
    with pytest.raises(InputError, match="cannot find 'package://arm"):
        found("main/a.urdf", names, files)
    assert found("main/a.urdf", names, files, packages={"hand": tmp_path / "else"}) == [0, 1]
    (tmp_path / "main/package.xml").write_text("<package><name> arm </name></package>")
    assert found("main/x/y/a.urdf", names[:1], files) == [0]
    with pytest.raises(InputError, match="cannot find 'package://hand"):
        found("main/a.urdf", names[1:], files)
    assert found("main/a.urdf", names[:1], files, packages={"arm": str(tmp_path / "else")}) == [1]


def test_a_relative_path_and_a_link_to_a_urdf(found, tmp_path, monkeypatch):
    found("arm/x/y/a.urdf", ["package://arm/a.obj"], ["arm/a.obj"])
    (tmp_path / "link.urdf").symlink_to(tmp_path / "arm/x/y/a.urdf")
    monkeypatch.chdir(tmp_path / "arm/x/y")
    for path in "a.urdf", "../../../link.urdf":
        assert_array_equal(shapes(read_robot(path))[0].vertices, VERTICES)


def test_a_missing_mesh_names_the_link_and_the_places(fault_of, tmp_path):
    assert fault_of(link_with(mesh("package://arm/a.stl")), packages={"arm": tmp_path}) == (
        "link 'a': line 1: <mesh>: cannot find 'package://arm/a.stl'; looked for "
        f"{tmp_path / 'a.stl'}; give the package's folder with packages={{'arm': folder}}"
    )


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("", "expected a <geometry> with one shape, found 0"),
        (2 * '<sphere radius="1"/>', "found 2"),
        ('<cone radius="1"/>', "<cone>: expected a box"),
        ('<sphere radius="-1"/>', "<sphere>: its radius is negative"),
        ('<cylinder radius="1"/>', "the attribute 'length' is missing"),
        ('<box size="1 inf 1"/>', "must be finite"),
        (mesh(""), "the attribute 'filename' is missing or empty"),
        (mesh("a.obj", "1 0 1"), "its scale has a zero"),
        (mesh("a.obj", "1e30 1 1"), "<mesh>: vertices"),
        (mesh("$(find arm)/a.obj"), "this is a xacro file"),
        (mesh("nowhere://a.obj"), "is not a local file"),
        (mesh("bad.obj"), "bad.obj: line 3: '1,5' has a decimal comma"),
    ],
)
def test_a_fault_in_a_shape_names_the_link(fault_of, saved, shape, cause):
    saved("a.obj", samples.obj())
    saved("bad.obj", samples.obj().replace("1.5", "1,5"))
    message = fault_of(link_with(shape))
    assert message.startswith("link 'a': line 1: ")
    assert cause in message
