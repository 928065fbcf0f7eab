"""The collision shapes of a URDF's links."""

from pathlib import Path

import numpy as np

from carom.io.markup import Element
from carom.io.messages import blaming
from carom.io.model import Geometry
from carom.io.reading import read
from carom.io.robots.mesh_paths import MeshPaths
from carom.io.robots.values import origin_of, text, vector, within
from carom.io.units import factor
from carom.runtime.arrays import Float64Array
from carom.shapes.convex import Box, Capsule, Cylinder, Sphere
from carom.shapes.mesh import Mesh
from carom.shapes.shape import Shape


class Shapes:
    """Makes the shapes of links. Those with the same file and scale share one `Mesh`."""

    def __init__(self, paths: MeshPaths) -> None:
        self._paths = paths
        self._files: dict[Path, Geometry] = {}
        self._meshes: dict[tuple[Path, tuple[float, ...]], Mesh] = {}

    def of(self, link: Element) -> tuple[tuple[Shape, Float64Array], ...]:
        """The shape of each <collision>, and its rigid pose on the link."""
        # Pinocchio's extension, which names the cylinders that stand for capsules.
        capsules = {each.get("name") for each in link.every("collision_checking/capsule[@name]")}
        with within(link):
            return tuple(
                (self._shape(each, each.get("name") in capsules), origin_of(each))
                for each in link.every("collision")
            )

    def _shape(self, collision: Element, has_caps: bool) -> Shape:
        found = collision.every("geometry/*")
        if len(found) != 1:
            raise collision.fault(f"expected a <geometry> with one shape, found {len(found)}")
        shape = found[0]
        kind = shape.tag.removeprefix("drake:")
        if kind == "mesh":
            return self._mesh(shape)
        if kind == "box":
            return Box(_lengths(shape, "size", 3))
        if kind == "sphere":
            return Sphere(*_lengths(shape, "radius"))
        if kind in ("cylinder", "capsule"):
            upright = Capsule if has_caps or kind == "capsule" else Cylinder
            return upright(*_lengths(shape, "radius"), *_lengths(shape, "length"))
        raise shape.fault("expected a box, a sphere, a cylinder, a capsule or a mesh")

    def _mesh(self, element: Element) -> Mesh:
        filename, scale = text(element, "filename"), vector(element, "scale", 3, (1, 1, 1))
        if not scale.all():
            raise element.fault("its scale has a zero, which flattens the mesh")
        with blaming(element.where):
            path = self._paths.find(filename)
            # A link to a file may have another suffix, so only the key is resolved.
            file = path.resolve()
            if file not in self._files:
                self._files[file] = _geometry(path)
            key = file, tuple(scale)
            if key not in self._meshes:
                scaled = self._files[file].transformed(np.diag([*scale, 1]))
                self._meshes[key] = Mesh(scaled.vertices, scaled.faces, solid=True)
        return self._meshes[key]


def _lengths(element: Element, key: str, size: int = 1) -> Float64Array:
    values = vector(element, key, size)
    if (values < 0).any():
        raise element.fault(f"its {key} is negative")
    return values


def _geometry(path: Path) -> Geometry:
    """All the parts of a file as one.

    ROS applies the unit of a COLLADA file and of no other, so a URDF's scale already makes up for
    the millimetres of a 3MF file, say.
    """
    model = read(path)
    if model.units and path.suffix.lower() == ".dae":
        model = model.scaled(factor(model.units, "m"))
    return model.merged()
