"""`Points`, which is a shape that can also be read from a file."""

import os
from pathlib import Path
from typing import Self

from numpy.typing import ArrayLike

from carom.io.files import check_is_file, contents
from carom.io.formats.ply import read_ply_vertices
from carom.io.messages import blaming
from carom.io.reading import read_with
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError
from carom.shapes.ground.points import Balls


class Points(Balls):
    """Solid balls round (n, 3) `vertices`. `radius` is one number, or one for each point.

    Both are copied. A row with a NaN, as a depth camera gives where it sees nothing, is refused. In
    a result, `face` is the number of a point.

    >>> import carom
    >>> cloud = Points([[0, 0, 0], [3, 0, 0]], radius=0.5)
    >>> gap = carom.distance(cloud, carom.Sphere(1).at(position=[5, 0, 0]))
    >>> gap.distance, gap.face_a
    (0.5, 1)
    """

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, radius: ArrayLike = 0.0) -> Self:
        """The vertices of a PLY file, in file order. Its faces, if it has any, are left out."""
        vertices = read_with(_read_vertices, path)
        with blaming(os.fsdecode(path)):
            return cls(vertices, radius=radius)


def _read_vertices(path: Path) -> Float64Array:
    if path.suffix.lower() != ".ply":
        check_is_file(path)
        raise InputError(
            "points are read from .ply files; for a mesh, use Points(load(path).vertices)"
        )
    return read_ply_vertices(contents(path))
