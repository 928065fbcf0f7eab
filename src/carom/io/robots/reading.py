"""Reading a robot from its URDF and its SRDF."""

from collections.abc import Mapping
from pathlib import Path

from carom.io.files import FilePath, contents, path_text
from carom.io.markup import read_xml
from carom.io.messages import blaming
from carom.io.robots.mesh_paths import MeshPaths, package_folders
from carom.io.robots.shapes import Shapes
from carom.io.robots.srdf import disabled_pairs
from carom.io.robots.tree import read_tree
from carom.io.robots.values import check_expanded
from carom.robot.description import Description, Link


def read_robot(
    urdf: FilePath,
    *,
    srdf: FilePath | None = None,
    packages: Mapping[str, FilePath] | None = None,
) -> Description:
    """The links, joints and collision shapes of a URDF, and the pairs that an SRDF disables.

    `packages` maps names to folders, for `package://` paths. Any fault in a file raises an
    `InputError` of one line that begins with the file's path.
    """
    urdf, folders = path_text(urdf, "urdf"), package_folders(packages)
    srdf = None if srdf is None else path_text(srdf, "srdf")
    with blaming(urdf):
        robot = read_xml(contents(Path(urdf)), "robot")
        check_expanded(robot)
        tree = read_tree(robot)
    disabled = None
    if srdf is not None:
        with blaming(srdf):
            disabled = disabled_pairs(read_xml(contents(Path(srdf)), "robot"), list(tree.links))
    # The meshes come last, since they take the time.
    with blaming(urdf):
        meshes = robot.every("link/collision/geometry/mesh")
        shapes = Shapes(MeshPaths(Path(urdf), folders, [x.get("filename", "") for x in meshes]))
        links = tuple(
            Link(name, *tree.placements[name], shapes.of(link)) for name, link in tree.links.items()
        )
    name = robot.get("name") or Path(urdf).stem
    return Description(name, links, tree.joints, tree.limits, disabled)
