"""The points of clashes as text, for the table and the page."""

import math
from collections.abc import Iterable, Sequence

from carom.review.schema import Entry


def decimals_for(clashes: Sequence[Entry]) -> int:
    """How many decimal places to show of the points of these clashes.

    Five significant digits of the largest coordinate let rounding noise show as 0. Far from the
    origin that is too few to find a fault, so there are always enough to show the size of the
    largest fault.
    """
    faults = [clash for clash in clashes if clash.get("kind") != "touch"]
    size = max((x.get("thickness") or x.get("distance", 0.0) for x in faults), default=0.0)
    largest = max([size, *(abs(x) for clash in clashes for x in clash["point"])]) or 1.0
    return max(4 - math.floor(math.log10(largest)), -math.floor(math.log10(size or largest)))


def coordinates(point: Iterable[float], decimals: int) -> list[str]:
    """Each coordinate of a point as text, rounded to `decimals` places and never as -0."""
    return [f"{round(float(x), decimals) + 0.0:.12g}" for x in point]
