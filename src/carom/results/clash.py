"""The result of `Scene.clashes`."""

from dataclasses import dataclass
from typing import Literal, get_args

from carom.runtime.arrays import Float64Array
from carom.runtime.stored import Record

Kind = Literal["inside", "overlap", "touch", "near"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # the worst first


@dataclass(frozen=True, eq=False)
class Clash(Record):
    """Two bodies that are not clear of each other.

    - `ids` and `names` are theirs, the lower id first.
    - `kind` is "inside", "overlap", "touch" or "near".
    - `distance` is between them, and 0 if they collide.
    - `thickness` is the diameter of the largest ball inside both. It is 0 for a touch or a near
      miss, and otherwise NaN if one is an open surface.
    - `point`, (3,), is the centre of that ball, or of the gap, or where they meet.
    """

    ids: tuple[int, int]
    names: tuple[str | None, str | None]
    kind: Kind
    distance: float
    thickness: float
    point: Float64Array
