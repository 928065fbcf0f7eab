"""The numbers and poses in a URDF's attributes, and the signs of a file that is still xacro."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from carom.io.markup import Element
from carom.io.messages import quoted
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.errors import InputError

_XACRO = "this is a xacro file; expand it first, with 'xacro FILE -o OUTPUT' ('pip install xacro')"
_SUBSTITUTION = re.compile(r"\$[{(]")
# Old versions of xacro took these tags without their prefix.
_XACRO_TAG = re.compile(r"xacro:.*|include|macro|insert_block|if|unless")
# The places where a macro could stand for something that is read.
_READ_PLACES = "*", "joint/*", "link/*", "link/collision//*"


def check_expanded(robot: Element) -> None:
    """Refuse macros, which would otherwise be passed over like any other unknown element."""
    for path in _READ_PLACES:
        for element in robot.every(path):
            if _XACRO_TAG.fullmatch(element.tag):
                raise element.fault(_XACRO)


@contextlib.contextmanager
def within(owner: Element) -> Iterator[None]:
    """An `InputError` from within names the link or the joint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{owner.tag} {owner.get('name')!r}: {error}") from None


def text(element: Element, key: str) -> str:
    """An attribute that must be there."""
    value = element.attribute(key)
    if _SUBSTITUTION.search(value):
        raise element.fault(f"its {key} is {quoted(value)}, so {_XACRO}")
    return value


def vector(
    element: Element | None, key: str, size: int, default: Sequence[float] | None = None
) -> Float64Array:
    """So many finite numbers. Without a default, the attribute must be there."""
    if element is None or (default is not None and key not in element.attrib):
        return np.array(default, np.float64)
    value, values = text(element, key), element.numbers(key)
    if len(values) != size:
        expected = "one number" if size == 1 else f"{size} numbers"
        raise element.fault(f"its {key} is {quoted(value)}; expected {expected}")
    if not (np.abs(values) <= MAX_COORDINATE).all():
        raise element.fault(
            f"its {key} is {quoted(value)}; numbers must be finite and at most {MAX_COORDINATE:g}"
        )
    return values


def number(element: Element, key: str, default: float | None = None) -> float:
    return float(vector(element, key, 1, None if default is None else [default])[0])


def direction(element: Element, key: str, default: Sequence[float]) -> Float64Array:
    """A vector as long as the default, scaled to unit length."""
    values = vector(element, key, len(default), default)
    if not values.any():
        raise element.fault(f"its {key} is zero, which has no direction")
    return values / math.hypot(*values)


def origin_of(owner: Element) -> Float64Array:
    """The (4, 4) pose in the <origin> of a joint or a collision, or the identity."""
    origin, pose = owner.first("origin"), np.eye(4)
    if origin is None:
        return pose
    if "quat_xyzw" not in origin.attrib:
        rotation = scipy.spatial.transform.Rotation.from_euler(
            "xyz", vector(origin, "rpy", 3, (0, 0, 0))
        )
    elif "rpy" in origin.attrib:
        raise origin.fault("it has both rpy and quat_xyzw")
    else:
        rotation = scipy.spatial.transform.Rotation.from_quat(
            direction(origin, "quat_xyzw", (0, 0, 0, 1))
        )
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), vector(origin, "xyz", 3, (0, 0, 0))
    return pose
