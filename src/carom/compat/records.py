"""The records that a query returns with `return_data=True`."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from carom.runtime.arrays import Float64Array
from carom.runtime.stored import Stamped


# The fields of these two are named as in python-fcl, whose objects trimesh's constructors take.
class Contact(NamedTuple):
    b1: int  # a face of the first object, or -1 if it is convex
    b2: int
    normal: Float64Array
    pos: Float64Array
    penetration_depth: float


class Separation(NamedTuple):
    b1: int
    b2: int
    nearest_points: tuple[Float64Array, Float64Array]
    min_distance: float


class _PairData(Stamped):
    def __init__(self, names: Sequence[Hashable], found: Any) -> None:
        self.names = set(names)
        self._faces: dict[Hashable, int] = dict(zip(names, (found.b1, found.b2), strict=True))

    def index(self, name: Hashable) -> int:
        """The face of the object with this name, or -1 if that object is convex."""
        return self._faces[name]


class ContactData(_PairData):
    """One place where two objects meet. `names` is the set of their names."""

    def __init__(self, names: Sequence[Hashable], contact: Any) -> None:
        super().__init__(names, contact)
        self._normal, self._point = contact.normal, contact.pos
        self._depth = contact.penetration_depth

    @property
    def normal(self) -> Float64Array:
        """The (3,) unit direction in which to move the second object out of the first.

        Between a convex object and another mesh, it is the convex one that is to move.
        """
        return self._normal

    @property
    def point(self) -> Float64Array:
        """The (3,) contact point, in world coordinates."""
        return self._point

    @property
    def depth(self) -> float:
        """How far the two faces or convex objects overlap along the normal."""
        return self._depth

    def __repr__(self) -> str:
        return f"ContactData(faces={self._faces}, depth={self._depth:g})"


class DistanceData(_PairData):
    """Where two objects are closest. `names` is the set of their names."""

    def __init__(self, names: Sequence[Hashable], result: Any) -> None:
        super().__init__(names, result)
        self._points = dict(zip(names, result.nearest_points, strict=True))
        self._distance = result.min_distance

    @property
    def distance(self) -> float:
        """The distance between the objects, negative if one reaches into a convex object."""
        return self._distance

    def point(self, name: Hashable) -> Float64Array:
        """The (3,) nearest or deepest point of the object with this name, in world coordinates."""
        return self._points[name]

    def __repr__(self) -> str:
        return f"DistanceData(faces={self._faces}, distance={self._distance:g})"
