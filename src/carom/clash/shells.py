"""Closed meshes that are not one plain shell: those that bury faces, and those with no inside."""

import math
import sys

import numpy as np

from carom.methods.tree import Tree
from carom.runtime.pairs import PairCounter
from carom.search.self_search import SelfSearch
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot
from carom.shapes.topology.shells import Shells, consistent_shells
from carom.shapes.topology.welding import weld_vertices
from carom.shapes.union.skin_mesh import skin_of

_STEPS_PER_DOUBLING = 4  # of the crack, so that the instances of a mesh share a few skins


class Skins:
    """The skins that one search for clashes has needed so far."""

    def __init__(self) -> None:
        self._found: dict[tuple[Snapshot, int], Snapshot | None] = {}

    def of(self, owner: object, crack: float) -> Snapshot | None:
        """The skin of a body's owner, if that is a closed solid with buried faces.

        Gaps between shells count as material if they are up to nearly `crack` wide.
        """
        if not (isinstance(owner, Snapshot) and owner.solid and owner.connectivity.topology.closed):
            return None
        step = math.floor(_STEPS_PER_DOUBLING * math.log2(max(crack, sys.float_info.min)))
        if (owner, step) not in self._found:
            shells = kept(owner, __name__, "shells", lambda: _with_crossings_tangled(owner))
            plain = len(shells.tangled) == 1 and not shells.tangled[0]
            skin = None if plain else skin_of(owner, shells, 2 ** (step / _STEPS_PER_DOUBLING))
            self._found.setdefault((owner, step), skin)
        return self._found[owner, step]


def _with_crossings_tangled(snapshot: Snapshot) -> Shells:
    """The shells of a closed mesh, where one that passes through itself is tangled too."""
    topology = snapshot.connectivity.topology
    shells = topology.shells or consistent_shells(np.zeros(len(snapshot.faces), np.int64))._replace(
        inconsistent=np.array([not topology.oriented])
    )
    alone = len(shells.tangled) == 1
    search = SelfSearch(snapshot, np.empty(0, np.int32), alone, PairCounter(sys.maxsize))
    search.run(Tree()._search_within, 1)
    tangled = shells.tangled.copy()
    for keys in search.found.chunks:
        first, second = shells.labels[keys >> 32], shells.labels[keys & 0xFFFFFFFF]
        tangled[first[first == second]] = True
    return shells._replace(tangled=tangled)


def is_two_sided(snapshot: Snapshot) -> bool:
    """Whether every face is also there turned over. Such a mesh is closed but encloses nothing."""
    return kept(snapshot, __name__, "two-sided", lambda: _faces_cancel(snapshot))


def _faces_cancel(snapshot: Snapshot) -> bool:
    corners = snapshot.connectivity.welded[snapshot.faces]
    a, b, c = corners.T.astype(np.int64)
    # Most meshes are told by their first face, which has no twin with the same sum of corners.
    sums = a + b + c
    if not len(sums) or (len({*corners[0]}) == 3 and not (sums[1:] == sums[0]).any()):
        return False
    turns = np.sign(b - a) * np.sign(c - b) * np.sign(c - a)
    return not np.bincount(weld_vertices(np.sort(corners).astype(np.float64)), turns).any()
