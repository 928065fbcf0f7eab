"""What every method of the broad phase offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from carom.broad.collector import Collector
from carom.broad.confirm import Rules
from carom.runtime.arrays import Float64Array


class Finder(ABC):
    """A set of (n, 2d) boxes that never changes, and whatever a method keeps about them.

    A finder hands each pair of closed boxes that overlap to the collector once. It is never asked
    about an empty set.
    """

    def __init__(self, boxes: Float64Array) -> None:
        self.boxes = boxes

    def updated(self, boxes: Float64Array) -> "Finder":
        """A finder for other boxes, which may start from what this one has learnt."""
        return type(self)(boxes)

    @abstractmethod
    def within(self, collector: Collector, workers: int | None) -> None:
        """Hand the collector the overlapping pairs among the boxes."""

    @abstractmethod
    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        """Hand the collector the pairs of a query and a box. Boxes are numbered after queries."""

    def between_groups(
        self, queries: Float64Array | None, rules: Rules, collector: Collector, workers: int | None
    ) -> bool:
        """Do as `against`, or as `within` without queries, but never pair a crowd with itself.

        Returns False, with nothing done, if that would save no time or the method has no such way.
        """
        return False


MakeFinder = Callable[[Float64Array], Finder]
