"""The results of `closest_points` and `raycast`."""

from dataclasses import dataclass

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record


@dataclass(frozen=True, eq=False)
class Closest(Record):
    """For each point, the closest point of a surface. An empty shape gives inf, NaN and -1.

    - `distance`, (n,), is to the surface, from inside too.
    - `point` is (n, 3).
    - `face`, (n,), is that of a mesh, and -1 for other shapes.
    - `normal`, (n, 3), is of unit length, and points out of a solid however its faces wind. On a
      mesh that is not solid it is on the side from which the face winds anticlockwise, before any
      mirror in the pose. On a mesh or a hull it is the normal of a face, even at an edge or a
      corner. A flat hull, and a face of no area, turn it toward the given point.
    """

    distance: Float64Array
    point: Float64Array
    face: Int64Array
    normal: Float64Array


@dataclass(frozen=True, eq=False)
class RayHits(Record):
    """For each ray, where it first meets a surface. A miss has inf, -1 and a zero normal.

    - `distance`, (n,), is a length, whatever that of the direction.
    - `face`, (n,), is that of a mesh, and -1 for other shapes.
    - `normal`, (n, 3), is of unit length. It points out of a solid, however its faces wind, so it
      points along a ray that starts inside. On a mesh that is not solid it is on the side from
      which the face winds anticlockwise, before any mirror in the pose. A flat hull, and a face of
      no area, turn it against the ray.
    - `body`, (n,), is the id in a scene, and -1 without one.
    """

    distance: Float64Array
    face: Int64Array
    normal: Float64Array
    body: Int64Array
