"""Test every pair of boxes, eight at a time. This is the reference for the other methods."""

from carom.broad.boxes import Boxes, all_tags, one_set
from carom.broad.collector import Collector
from carom.broad.finder import Finder
from carom.broad.sweep import scan_all, side_by_side
from carom.runtime.arrays import Float64Array
from carom.runtime.simd.lanes import WIDTH


class BruteFinder(Finder):
    def within(self, collector: Collector, workers: int | None) -> None:
        tags = all_tags(0, len(self.boxes))
        scan_all(side_by_side(one_set(self.boxes), tags, tags[:0]), len(tags), collector, workers)

    def against(self, queries: Float64Array, collector: Collector, workers: int | None) -> None:
        split, count = len(queries), len(queries) + len(self.boxes)
        columns = side_by_side(
            Boxes(queries, self.boxes), all_tags(0, split), all_tags(split, count)
        )
        columns.run_starts[:split], columns.run_stops[:split] = split + WIDTH, count + WIDTH
        scan_all(columns, split, collector, workers)
