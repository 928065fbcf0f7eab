"""The parameters of the method `kdop`."""

from dataclasses import dataclass

from carom.methods.kdop.between import search_between
from carom.methods.kdop.build import AXIS_RULES
from carom.methods.kdop.dops import NORMALS
from carom.methods.kdop.elements import search_elements
from carom.methods.kdop.lone import marks_at_once
from carom.methods.kdop.within import search_within
from carom.methods.method import EVERY_JOB, Method
from carom.runtime.arrays import BoolArray, Int64Array
from carom.search.elements.search import ElementSearch
from carom.search.pair_search import PairSearch
from carom.search.self_search import SelfSearch
from carom.shapes.bodies import Table


@dataclass(frozen=True)
class KDop(Method):
    """A binary tree of polytopes with `k` sides in fixed directions: 6, 14, 18 or 26.

    A node is split across the `axis` that gives its children the "least-sum" of volumes or the
    "least-max", or along which its faces' centres have the greatest "variance", or its side is
    "longest". The `split` is at the "mean" or the "median" of those centres.

    The second mesh's polytopes are tumbled into the first one's frame as a query reaches them, and
    each pose starts from the pairs of nodes at which the one before it stopped.

    After Klosowski, Held, Mitchell, Sowizral and Zikan, "Efficient Collision Detection Using
    Bounding Volume Hierarchies of k-DOPs" (1998).
    """

    k: int = 18
    axis: str = "variance"
    split: str = "mean"

    _serves = EVERY_JOB

    def __post_init__(self) -> None:
        self._check_choice("k", tuple(NORMALS))
        self._check_choice("axis", AXIS_RULES)
        self._check_choice("split", ("mean", "median"))

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        search_between(self, search, workers)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_within(self, search, workers)

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        search_elements(self, search, workers)

    def _mark_meeting(
        self, a: Table, b: Table, body_pairs: Int64Array, hits: BoolArray, workers: int | None
    ) -> None:
        if not marks_at_once(self, a, b, body_pairs, hits):
            super()._mark_meeting(a, b, body_pairs, hits, workers)
