"""A robot as its files describe it: a tree of links, and the shapes on each."""

from typing import NamedTuple

from carom.runtime.arrays import Float64Array
from carom.shapes.shape import Shape

FIXED, REVOLUTE, PRISMATIC = range(3)


class Joint(NamedTuple):
    """What places a link: `origin` in its parent's frame, then a turn about `axis` or a slide."""

    kind: int
    origin: Float64Array  # (4, 4), rigid
    axis: Float64Array  # (3,), of unit length unless the joint is fixed
    # Its value is `multiplier * q[column] + offset`. A joint that mimics another has its column.
    column: int = -1
    multiplier: float = 1.0
    offset: float = 0.0


class Link(NamedTuple):
    name: str
    parent: int  # -1 for the root, whose joint is fixed and has the identity as its origin
    joint: Joint
    shapes: tuple[tuple[Shape, Float64Array], ...]  # each with its rigid (4, 4) pose on the link


class Description(NamedTuple):
    name: str
    links: tuple[Link, ...]  # in file order, so a parent may come after its child
    joints: tuple[str, ...]  # those that take a value, in file order
    limits: Float64Array  # (joints, 2); -inf and inf for a continuous joint
    disabled: frozenset[tuple[int, int]] | None  # an SRDF's pairs of links, the lower first
