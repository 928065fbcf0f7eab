"""The count of the work that a query did."""

from dataclasses import dataclass

from carom.runtime.stored import Stamped


@dataclass(frozen=True)
class Stats(Stamped):
    """The work that a query did."""

    volume_tests: int  # one bounding volume against another; a node of the BVH counts as eight
    primitive_tests: int  # one face against another, exactly
    volume_updates: int = 0  # bounding volumes that the query itself had to recompute
    survivors: tuple[tuple[str, int], ...] = ()  # for a method with stages, what each one left

    def __add__(self, other: "Stats") -> "Stats":
        survivors = dict(self.survivors)
        for stage, count in other.survivors:
            survivors[stage] = survivors.get(stage, 0) + count
        return Stats(
            self.volume_tests + other.volume_tests,
            self.primitive_tests + other.primitive_tests,
            self.volume_updates + other.volume_updates,
            tuple(survivors.items()),
        )
