"""The method `tree`, which is the default engine in `carom.search`."""

from dataclasses import dataclass

from carom.methods.method import EVERY_JOB, Method
from carom.runtime.arrays import BoolArray, Int64Array
from carom.search.driver import mark_meeting
from carom.search.elements.search import ElementSearch
from carom.search.elements.traversal import search_element_trees
from carom.search.pair_search import PairSearch
from carom.search.pair_tree import search_trees
from carom.search.self_search import SelfSearch
from carom.search.self_tree import search_tree_within
from carom.shapes.bodies import Table
from carom.shapes.kept import array_bytes
from carom.shapes.snapshot import Snapshot


@dataclass(frozen=True)
class Tree(Method):
    """An 8-wide BVH, in which the children of a node are tested together in SIMD lanes.

    Every mesh has one, and for meshes this method is "auto". It also serves boxes.
    """

    _serves = EVERY_JOB

    def _search_between(self, search: PairSearch, workers: int | None) -> None:
        search.traverse(search_trees, workers)

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_tree_within(search, workers)

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        search_element_trees(search, workers)

    def _mark_meeting(
        self, a: Table, b: Table, body_pairs: Int64Array, hits: BoolArray, workers: int | None
    ) -> None:
        """Search without a `PairSearch`, whose making would be a tenth of a small query's time."""
        mark_meeting(search_trees, a.bodies, b.bodies, body_pairs, hits, workers)

    def _memory(self, snapshot: Snapshot) -> int:
        return array_bytes([snapshot.tree, snapshot.layout.hierarchy])
