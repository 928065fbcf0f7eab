"""The parameters of the method `hybrid`."""

from dataclasses import dataclass

from carom.methods.hybrid.between import search_between
from carom.methods.hybrid.within import search_within
from carom.methods.method import FACES_BETWEEN, FACES_WITHIN, Method
from carom.search.pair_search import PairSearch
from carom.search.self_search import SelfSearch


@dataclass(frozen=True)
class Hybrid(Method):
    """An 8-ary tree of boxes for meshes that deform.

    After a deformation, the `update` "bottom-up" refits every box at the next query, "top-down"
    refits a box from its faces when a query reaches it, and "hybrid" refits the upper half of the
    levels at once and the rest on demand. A node is `split` along all three axes, at the "center"
    of its box or the "mean" of its faces' centres.

    After Larsson and Akenine-Möller, "Collision Detection for Continuously Deforming Bodies"
    (2001).
    """

    update: str = "hybrid"
    split: str = "mean"

    _serves = frozenset({FACES_BETWEEN, FACES_WITHIN})

    def __post_init__(self) -> None:
        self._check_choice("update", ("hybrid", "bottom-up", "top-down"))
        self._check_choice("split", ("mean", "center"))

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        search_between(self, search, workers)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_within(self, search, workers)
