"""Propose face pairs among what is left once all that is fully visible has been pruned.

Govindaraju, Redon, Lin and Manocha, "CULLIDE" (2003). Here each pair of bodies has an image of its
own, over the overlap of their boxes, so that no third body hides them or takes their pixels.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from carom.methods.passes.chunks import MOST_WEIGHT, Chunk, chunks_of
from carom.methods.passes.fragments import Fragments, runs_of
from carom.methods.passes.method import PatchMethod
from carom.methods.passes.pruning import (
    BODY_STAGE,
    FACE_STAGE,
    PATCH_STAGE,
    Colliding,
    body_starts,
    count_faces,
    prune,
    take_fragments,
)
from carom.methods.passes.raster import MOST_RESOLUTION
from carom.methods.passes.tiles import meeting_boxes
from carom.results.stats import Stats
from carom.runtime.arrays import Int64Array
from carom.runtime.checks import integer
from carom.runtime.threads import weighted_spans
from carom.search.device_search import DeviceSearch

_STAGES = {BODY_STAGE: "bodies", PATCH_STAGE: "groups", FACE_STAGE: "faces"}
_COARSER = 4  # a patch is several faces wide, and needs that many times fewer pixels
_PIXELS_PER_PATCH = 8  # so many pixels take as much memory as a patch


@dataclass(frozen=True)
class Visibility(PatchMethod):
    """Pruning with a depth buffer of `resolution` pixels per side, up to 4,096. For CPU and GPU.

    A low resolution prunes less, but never misses. `stats.survivors` has the bodies, the groups of
    faces and the faces that may still collide after their stages, summed over pairs of bodies.
    """

    resolution: int = 64

    def __post_init__(self) -> None:
        checked = integer(self.resolution, "resolution", 1, MOST_RESOLUTION)
        object.__setattr__(self, "resolution", checked)

    def _search_on_device(self, search: DeviceSearch) -> None:
        search.count(Stats(0, 0, 0, tuple((name, 0) for name in _STAGES.values())))
        for chunk in chunks_of(search, partial(self._describe, search.device)):
            patches, sizes = chunk.patches(), np.diff(chunk.starts)[chunk.pairs].sum(axis=1)
            weights = sizes + self.resolution**2 // _PIXELS_PER_PATCH
            for span in weighted_spans(np.cumsum(weights), MOST_WEIGHT):
                self._search_set(chunk, _whole_set(chunk, patches, np.arange(*span)))

    def _search_set(self, chunk: Chunk, colliding: Colliding) -> None:
        search, device = chunk.search, chunk.search.device
        for stage, name in _STAGES.items():
            side = self.resolution if stage == FACE_STAGE else -(-self.resolution // _COARSER)
            colliding, tests = prune(device, chunk.placed, colliding, stage, side)
            body_pairs, fragments, _ = colliding
            left = 2 * len(body_pairs) if stage == BODY_STAGE else len(fragments.rows)
            left = count_faces(device, fragments) if stage == FACE_STAGE else left
            search.count(Stats(tests, 0, 0, ((name, left),)))
            if not len(body_pairs):
                return
        starts = body_starts(device, colliding)
        first, middle, last = starts[:-1:2], starts[1::2], starts[2::2]
        search.count(Stats(int(device.to_host(((middle - first) * (last - middle)).sum())), 0))
        ranges = device.xp.stack([body_pairs, first, middle, middle, last], axis=1)
        for pairs in meeting_boxes(device, fragments.boxes, ranges):
            chunk.propose(fragments, pairs)


def _whole_set(chunk: Chunk, patches: Fragments, body_pairs: Int64Array) -> Colliding:
    """The set before any pruning. A body that is in many pairs has its own fragments in each."""
    device, xp, members = (
        chunk.search.device,
        chunk.search.device.xp,
        chunk.pairs[body_pairs].ravel(),
    )
    starts = np.append(0, np.cumsum(np.diff(chunk.starts)[members]))
    bodies = runs_of(device, xp.asarray(starts), 0, int(starts[-1]))
    shifts = xp.asarray(chunk.starts[members] - starts[:-1])
    fragments = take_fragments(device, patches, xp.arange(len(bodies)) + shifts[bodies])
    return Colliding(xp.asarray(body_pairs), fragments, bodies)
