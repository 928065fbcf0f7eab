"""Closed meshes that are not one plain shell: those that bury faces, and those with no inside."""

from dataclasses import replace

import numpy as np

from carom.clash.upright import rows_by_mesh
from carom.methods.tree import Tree
from carom.runtime.pairs import PairCounter
from carom.search.self_search import SelfSearch
from carom.shapes.bodies import NONZERO_WINDING, Table
from carom.shapes.kept import kept
from carom.shapes.snapshot import Snapshot
from carom.shapes.topology.welding import weld_vertices


def may_bury_faces(owner: object) -> bool:
    """Whether a body's owner is a closed solid with several shells, or one that meets itself."""
    if not (isinstance(owner, Snapshot) and owner.solid and owner.connectivity.topology.closed):
        return False
    return kept(owner, __name__, "may bury faces", lambda: not _is_plain(owner))


def _is_plain(snapshot: Snapshot) -> bool:
    if len(snapshot.connectivity.topology.components) > 1:
        return False
    starts = snapshot.connectivity.welded[snapshot.faces].astype(np.int64)
    ends = np.roll(starts, 1, axis=1)
    edges = np.sort((np.minimum(starts, ends) << 32 | np.maximum(starts, ends)).ravel())
    if (edges[2:] == edges[:-2]).any():  # shells that share an edge are one piece
        return False
    search = SelfSearch(snapshot, np.empty(0, np.int32), True, PairCounter(1))
    search.run(Tree()._search_within, 1)
    return not any(map(len, search.found.chunks))


def is_two_sided(snapshot: Snapshot) -> bool:
    """Whether every face is also there turned over. That closes a mesh, but round nothing."""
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


def with_two_sided_opened(table: Table) -> Table:
    """With the two-sided meshes as the surfaces that they are."""
    records, owners = table.bodies.shapes.copy(), [*table.owners]
    solids = np.flatnonzero(records["inside"] == NONZERO_WINDING)
    for snapshot, rows in rows_by_mesh(table, solids).items():
        if is_two_sided(snapshot):
            surface = replace(snapshot, marked_solid=False)
            for row in rows:
                records[row], owners[row] = surface.record[0], surface
    return table._replace(bodies=table.bodies._replace(shapes=records), owners=owners)
