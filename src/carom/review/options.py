"""The options of a check."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from carom.clash.tolerances import Limits, read_limits
from carom.io.units import canonical
from carom.runtime.errors import InputError

PatternPairs = tuple[tuple[str, str], ...]


class Move(NamedTuple):
    """The bodies that match a pattern, pulled together along a straight line."""

    pattern: str
    by: tuple[float, ...]


@dataclass(frozen=True)
class CheckOptions:
    """The options of `carom check`. A bad one is refused here, before any file is read."""

    units: str | None = None
    clearance: float = 0.0
    tolerance: float | None = None
    touching: bool | None = None
    require_closed: bool = False
    ignore: PatternPairs = ()
    each_body: bool = False  # --self
    between: PatternPairs = ()
    split: bool | None = None  # None splits a lone STEP part
    move: tuple[Move, ...] = ()

    def __post_init__(self) -> None:
        self.limits()
        if self.units is not None:
            canonical(self.units)
        for pattern, by in self.move:
            if not 0 < math.hypot(*by) < math.inf:
                raise InputError(f"--move {pattern}: DX DY DZ must be finite, and not all 0")

    def limits(self) -> Limits:
        return read_limits(self.clearance, self.tolerance, self.touching)
