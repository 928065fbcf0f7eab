"""The depth in a solid whose shells meet: measured to its skin, and signed by all its faces."""

from typing import NamedTuple

from carom.clash.depth import Depth, Probed, depth_in, probed
from carom.geometry.vectors import Point, add, lesser, scaled
from carom.runtime.compile.jit import helper, inline
from carom.search.containment import is_inside
from carom.shapes.bodies import Bodies, Body, body_at

# Unit vectors that lie in no plane that a designer would draw.
_ASKEW = (0.5376, 0.7168, 0.4440), (-0.7981, 0.2647, 0.5412)
_CRACKS_PER_STEP = 8.0


class Rows(NamedTuple):
    """The rows of a table that hold a body and its skin. With no buried face they are the same."""

    solid: int
    skin: int
    crack: float = 0.0  # the widest gap between shells that the skin spans


class Skinned(NamedTuple):
    solid: Body
    skin: Probed
    crack: float


@inline
def skinned(bodies: Bodies, rows: Rows) -> Skinned:
    return Skinned(body_at(bodies, rows.solid), probed(body_at(bodies, rows.skin)), rows.crack)


@helper
def _solid_at(body: Body, point: Point, step: float) -> bool:
    """Whether a point is in the solid, or in a crack between shells that a step leads out of."""
    inside = False
    for probe in (point, add(point, scaled(_ASKEW[0], step)), add(point, scaled(_ASKEW[1], step))):
        inside = inside or is_inside(body, body.pose, probe)
    return inside


@inline
def depth_under(body: Skinned, point: Point) -> Depth:
    """The distance from a point to a body's skin, negative outside the body."""
    found = depth_in(body.skin, point)
    step = lesser(_CRACKS_PER_STEP * body.crack, 0.5 * abs(found.depth))
    if step > 0.0 and _solid_at(body.solid, point, step) != (found.depth > 0.0):
        return Depth(-found.depth, found.face, scaled(found.inward, -1.0))
    return found
