"""The convex shapes. Each is a solid that never changes."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.convex.kinds import BOX, CAPSULE, CONE, CYLINDER, ELLIPSOID, HALF_SPACE, HULL
from carom.runtime.arrays import Array, Float64Array, address, read_only
from carom.runtime.checks import MAX_COORDINATE, coordinates, float_array, length
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.hull import hull_record, hull_snapshot
from carom.shapes.poses import IDENTITY
from carom.shapes.primitive_record import primitive_record
from carom.shapes.shape import Shape
from carom.shapes.store.indexed import LONE_HEADER


class _ConvexShape(Shape):
    """It never changes, and is described by the arguments that made it."""

    _arguments: dict[str, Any]
    _packed: tuple[Array, object]
    _is_portable = True

    def _record(self) -> tuple[Array, object]:
        return self._packed

    @cached_property
    def _address(self) -> int:  # type: ignore[override]
        return address(self._packed[0])

    def _handle(self, of_scene: bool = True) -> Any:
        return self._address, IDENTITY, LONE_HEADER, False, self._packed

    def _frozen(self) -> Shape:
        return self

    def __repr__(self) -> str:
        listed = (f"{name}={np.asarray(value).tolist()}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({', '.join(listed)})"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(arguments=self._arguments)

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **unstamped(state)["arguments"])


class _Round(_ConvexShape):
    @property
    def radius(self) -> float:
        """The radius, as it was given."""
        return self._arguments["radius"]


class _Upright(_Round):
    @property
    def height(self) -> float:
        """The height along z, as it was given."""
        return self._arguments["height"]


class Sphere(_Round):
    """The solid ball of the points within `radius` of the origin."""

    _kind = CAPSULE

    def __init__(self, radius: float) -> None:
        self._arguments = {"radius": length(radius, "radius")}
        self._packed = primitive_record(CAPSULE, (0, 0, 0), self.radius)


class Capsule(_Upright):
    """A solid capsule along z, centred on the origin. `height` is between its caps' centres."""

    _kind = CAPSULE

    def __init__(self, radius: float, height: float) -> None:
        self._arguments = {"radius": length(radius, "radius"), "height": length(height, "height")}
        self._packed = primitive_record(CAPSULE, (0, 0, self.height / 2), self.radius)


class Cylinder(_Upright):
    """A solid cylinder along z, centred on the origin. `height` is between its flat ends."""

    _kind = CYLINDER

    def __init__(self, radius: float, height: float) -> None:
        self._arguments = {"radius": length(radius, "radius"), "height": length(height, "height")}
        self._packed = primitive_record(CYLINDER, (self.radius, self.radius, self.height / 2), 0)


class Cone(_Upright):
    """A solid cone along z, with its base at `-height / 2` and its apex at `height / 2`."""

    _kind = CONE

    def __init__(self, radius: float, height: float) -> None:
        self._arguments = {"radius": length(radius, "radius"), "height": length(height, "height")}
        self._packed = primitive_record(CONE, (self.radius, self.radius, self.height / 2), 0)


class Ellipsoid(_ConvexShape):
    """A solid ellipsoid, centred on the origin. `radii` are its half-lengths along x, y and z."""

    _kind = ELLIPSOID

    def __init__(self, radii: ArrayLike) -> None:
        self._arguments = {"radii": _three_lengths(radii, "radii")}
        if np.ptp(self.radii):
            self._packed = primitive_record(ELLIPSOID, self.radii, 0)
        else:
            self._packed = primitive_record(CAPSULE, (0, 0, 0), self.radii[0])

    @property
    def radii(self) -> Float64Array:
        """(3,), read-only: the half-lengths."""
        return read_only(self._arguments["radii"])


class Box(_ConvexShape):
    """A solid box, centred on the origin. `extents` are its full side lengths along x, y and z."""

    _kind = BOX

    def __init__(self, extents: ArrayLike) -> None:
        self._arguments = {"extents": _three_lengths(extents, "extents")}
        self._packed = primitive_record(BOX, self.extents / 2, 0)

    @property
    def extents(self) -> Float64Array:
        """(3,), read-only: the full side lengths."""
        return read_only(self._arguments["extents"])


class HalfSpace(_ConvexShape):
    """The solid `normal · x <= offset`. The normal need not be of unit length."""

    _kind = HALF_SPACE

    def __init__(self, normal: ArrayLike, offset: float = 0.0) -> None:
        direction, level = _triple(normal, "normal"), float_array(offset, "offset")
        size = math.hypot(*direction)
        if not 0 < size <= MAX_COORDINATE:
            raise InputError(
                f"normal is {direction.tolist()}; its length must be above 0 and at most 1e30"
            )
        if level.ndim or not abs(float(level) / size) <= MAX_COORDINATE:
            raise InputError(
                f"offset is {offset!r}; it must put the plane within {MAX_COORDINATE:g} of 0"
            )
        self._arguments = {"normal": direction.copy(), "offset": float(level)}
        self._packed = primitive_record(HALF_SPACE, direction / size, self.offset / size)

    @property
    def normal(self) -> Float64Array:
        """(3,), read-only: the outward normal, at the length that was given."""
        return read_only(self._arguments["normal"])

    @property
    def offset(self) -> float:
        """The value of `normal · x` on the boundary."""
        return self._arguments["offset"]


class Convex(_ConvexShape):
    """The solid hull of (n, 3) points, which may all lie in a plane, on a line or in one place."""

    _kind = HULL

    def __init__(self, points: ArrayLike) -> None:
        self._arguments = {"points": coordinates(points, "points", 3).copy()}
        snapshot = hull_snapshot(self._arguments["points"])
        record, table = hull_record(snapshot, is_hull=True)
        self._packed = record, (snapshot, table)

    @property
    def points(self) -> Float64Array:
        """(n, 3), read-only: the points that were given, those within the hull included."""
        return read_only(self._arguments["points"])

    def __repr__(self) -> str:
        return f"Convex({len(self.points)} points)"


def _triple(value: ArrayLike, name: str) -> Float64Array:
    array = float_array(value, name)
    if array.shape != (3,):
        raise InputError(f"{name} must be three numbers, not of shape {array.shape}")
    return array


def _three_lengths(value: ArrayLike, name: str) -> Float64Array:
    given = _triple(value, name).tolist()
    return np.array([length(each, f"{name}[{axis}]") for axis, each in enumerate(given)])
