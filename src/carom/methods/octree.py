"""Propose face pairs by cutting each body's box into octants, and pruning level by level."""

from dataclasses import dataclass
from functools import partial

from carom.gpu.device import DeviceArray
from carom.methods.passes.blocks import blocks_of
from carom.methods.passes.cell_pairs import fragment_pairs, fragment_ranges, octant_pairs
from carom.methods.passes.cells import MOST_LEVELS, FragmentCells, cut_into_cells, near_partners
from carom.methods.passes.chunks import Chunk, chunks_of, in_parts
from carom.methods.passes.fragments import run_boxes
from carom.methods.passes.method import PatchMethod
from carom.results.stats import Stats
from carom.runtime.checks import integer
from carom.search.device_search import DeviceSearch

_MOST_BLOCKS = 1 << 16


@dataclass(frozen=True)
class Octree(PatchMethod):
    """An octree of boxes for each body, made anew from its posed vertices. For CPU and GPU.

    The body's box is level 1, and each further level, up to 6, cuts the cells into 8 equal ones.
    `stats.survivors` has the pairs of cells that hold faces and meet, for each level. Groups of
    faces outside the boxes of all the other bodies are dropped after level 1.
    """

    levels: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", integer(self.levels, "levels", 1, MOST_LEVELS))

    def _search_on_device(self, search: DeviceSearch) -> None:
        for cuts in range(self.levels):
            search.count(_level(cuts, 0))
        describe = partial(self._describe, search.device)
        for chunk in chunks_of(search, describe, 8 ** (self.levels - 1)):
            _search_bodies(chunk, self.levels - 1)


def _level(cuts: int, survivors: int) -> Stats:
    return Stats(0, 0, 0, ((f"level {cuts + 1}", survivors),))


def _search_bodies(chunk: Chunk, cuts: int) -> None:
    device, xp, patches = chunk.search.device, chunk.search.device.xp, chunk.patches()
    bounds = run_boxes(device, patches.boxes, xp.asarray(chunk.starts))
    a, b = xp.asarray(chunk.pairs[:, 0].copy()), xp.asarray(chunk.pairs[:, 1].copy())
    lower, upper = bounds[:, :3], bounds[:, 3:]
    body_pairs = xp.flatnonzero(((lower[a] <= upper[b]) & (lower[b] <= upper[a])).all(axis=1))
    chunk.search.count(Stats(len(a), 0, len(bounds)))
    if len(body_pairs):
        a, b = a[body_pairs], b[body_pairs]
        wanted = near_partners(device, patches, bounds, a, b)
        cells = cut_into_cells(device, chunk.placed, patches, bounds, wanted, cuts)
        _search_cells(chunk, cells, xp.stack([body_pairs, a << 32 | b], axis=1), 0)


def _search_cells(chunk: Chunk, cells: FragmentCells, pairs: DeviceArray, cuts: int) -> None:
    """Descend from rows of (body pair, cell << 32 | cell) that survive after `cuts` cuts."""
    search, device = chunk.search, chunk.search.device
    search.count(_level(cuts, len(pairs)))
    if cuts < cells.grid.cuts:
        for part in in_parts(pairs):
            traversal = octant_pairs(device, cells, part, cuts)
            for finer in traversal:
                _search_cells(chunk, cells, finer, cuts + 1)
            search.count(Stats(traversal.volume_tests, 0))
        return
    for wave in chunk.waves(pairs):
        for blocks in blocks_of(device, fragment_ranges(device, cells, wave), _MOST_BLOCKS):
            traversal = fragment_pairs(device, cells, blocks)
            for meeting in traversal:
                chunk.propose(cells.fragments, meeting)
            search.count(Stats(traversal.volume_tests, 0))
