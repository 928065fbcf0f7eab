"""The choice behind `method="auto"`."""

from carom.broad.boxes import AXIS_BITS, Boxes, all_tags, one_set, tags_of
from carom.broad.collector import Collector
from carom.broad.confirm import Rules
from carom.broad.crowds.search import search_crowds
from carom.broad.finder import Finder
from carom.broad.lookup import look_up
from carom.broad.slabs import SlabSearch
from carom.broad.tree import TreeFinder
from carom.runtime.arrays import Float64Array

# Slabs cost a pass over both sets, and a query of the tree as much as this many boxes of it.
_BOXES_PER_QUERY = 6
# From here on the queries repay listing each box in the cells of a flat grid.
_QUERIES_PER_BOX = 8
_QUERIES_WORTH_A_LOOKUP = 10_000


class AutoFinder(Finder):
    """The finder for boxes that are searched once: slabs, or a look-up for far more queries."""

    def within(self, collector: Collector, workers: int | None) -> None:
        SlabSearch(one_set(self.boxes), collector).within(all_tags(0, len(self.boxes)), workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        boxes, split = Boxes(queries, self.boxes), len(queries)
        lopsided = split > _QUERIES_PER_BOX * len(self.boxes) + _QUERIES_WORTH_A_LOOKUP
        wide = look_up(boxes, collector, workers) if lopsided else None
        rest = all_tags(0, split) if wide is None else tags_of(wide)
        SlabSearch(boxes, collector).across(rest, all_tags(split, split + len(self.boxes)), workers)

    def between_groups(
        self, queries: Float64Array | None, rules: Rules, collector: Collector, workers: int | None
    ) -> bool:
        boxes = one_set(self.boxes) if queries is None else Boxes(queries, self.boxes)
        labels = rules.groups[rules.sources >> AXIS_BITS] if len(rules.sources) else rules.groups
        return search_crowds(boxes, labels, collector, workers)


class KeptAutoFinder(TreeFinder):
    """The finder for an index: `AutoFinder`, but few queries go to a BVH, which is then kept."""

    def within(self, collector: Collector, workers: int | None) -> None:
        AutoFinder(self.boxes).within(collector, workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        if len(queries) * _BOXES_PER_QUERY < len(self.boxes):
            super().against(queries, collector, workers)
        else:
            AutoFinder(self.boxes).against(queries, collector, workers)

    def between_groups(
        self, queries: Float64Array | None, rules: Rules, collector: Collector, workers: int | None
    ) -> bool:
        return AutoFinder(self.boxes).between_groups(queries, rules, collector, workers)
