"""The result of `Scene.clashes`."""

import math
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
      miss, and NaN where all that overlaps is a sheet, which has no inside.
    - `point`, (3,), is the centre of that ball or of the gap, the deepest point of a sheet in a
      solid, or a point where the two meet.
    - `depth` is how far a sheet reaches into the other body, or through the other's sheet. It is
      NaN if no sheet overlaps. `Points` and `Curves` count as a sheet.
    """

    ids: tuple[int, int]
    names: tuple[str | None, str | None]
    kind: Kind
    distance: float
    thickness: float
    point: Float64Array
    depth: float = math.nan
