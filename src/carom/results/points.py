"""The results of `closest_points` and `raycast`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record


class _OnFirstUse:
    """The default of a field that a query may leave to be worked out later, and is else None."""

    def __get__(self, record: Any, _: type) -> Any:
        if record is None:
            return None
        if (find := getattr(record, "_find_gradient", None)) is not None:
            vars(record).setdefault("gradient", find())
            object.__setattr__(record, "_find_gradient", None)  # which lets go of the shape
        return vars(record).get("gradient")


@dataclass(frozen=True, eq=False)
class Closest(Record):
    """For each point, the closest point of a surface.

    Beyond `max_distance`, and for an empty shape, a row has inf, NaN and -1, and a zero gradient.

    - `distance`, (n,), is to the surface, from inside too.
    - `point` is (n, 3).
    - `face`, (n,), is the number of the triangle, ball or voxel, and -1 for a convex shape.
    - `normal`, (n, 3), is of unit length, and points out of a solid however its faces wind. On a
      mesh that is not solid it is on the side from which the face winds anticlockwise, before any
      mirror in the pose. On a mesh or a hull it is the normal of a face, even at an edge or a
      corner. A flat hull, and a face of no area, turn it toward the given point.
    - `barycentric`, (n, 3), weighs the corners of `face` to give `point`. It is NaN where `face` is
      not a triangle.
    - `gradient`, (n, 3), is that of `signed_distance` with respect to the given point. It has unit
      length, and on the surface it is `normal`. It is computed on first use, for the shape and the
      points as they were at the time of the query.

    The last two are None in a record that was made or stored without them.
    """

    __slots__ = ("_find_gradient",)

    distance: Float64Array
    point: Float64Array
    face: Int64Array
    normal: Float64Array
    barycentric: Any = None
    gradient: Any = _OnFirstUse()

    def __getstate__(self) -> dict[str, Any]:
        vars(self).update(gradient=self.gradient)
        return super().__getstate__()


def with_gradient_from(find: Callable[[], Float64Array], record: Closest) -> Closest:
    """The same record, whose gradient is now left to `find`."""
    vars(record).pop("gradient", None)
    object.__setattr__(record, "_find_gradient", find)
    return record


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
