"""The public way to load a robot."""

from collections.abc import Mapping

from carom.io.files import FilePath
from carom.io.robots.reading import read_robot
from carom.robot.robot import Robot


def load_robot(
    urdf: FilePath,
    *,
    srdf: FilePath | None = None,
    packages: Mapping[str, FilePath] | None = None,
) -> Robot:
    """The robot of a URDF file, with its collision shapes as they are. Every mesh is a solid.

    An `srdf` says which pairs of links to leave out; `Robot.ignored` lists them. `packages` maps
    names to folders, for the `package://` paths that cannot be found from the file's own place.
    """
    return Robot(read_robot(urdf, srdf=srdf, packages=packages))
