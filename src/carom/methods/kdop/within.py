"""One mesh against itself: fans pair the faces that share a vertex, and the tree the rest."""

import numpy as np

from carom.methods.kdop.build import FIRST_CHILD
from carom.methods.kdop.node_pairs import DopTraversal, SweptDops, for_node_pairs, node_labels
from carom.methods.kdop.trees import DopParameters, fitted_dop_tree
from carom.runtime.arrays import IndexArray, Int32Array, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.pairs import key_rows, pair_key
from carom.search.adjacent import are_adjacent
from carom.search.self_fans import search_fans
from carom.search.self_search import SelfSearch


def search_within(method: DopParameters, search: SelfSearch, workers: int | None) -> None:
    search_fans(search, workers)
    connectivity, groups = search.snapshot.connectivity, search.surface.groups
    own = fitted_dop_tree(method, search.snapshot, search)
    nodes, dops = own.fitted.nodes, own.fitted.dops
    kinds = [connectivity.fans.hubs, groups] if len(groups) else [connectivity.fans.hubs]
    tree = SweptDops(nodes, dops, dops, node_labels(own.tree.layout, kinds))
    candidates = search.candidates(
        lambda keys: keys[: _keep_strangers(nodes, connectivity.faces, connectivity.welded, keys)]
    )
    traversal = DopTraversal(tree, tree, True, np.empty(0, np.float32))
    for_node_pairs(traversal, 1, lambda: 0.0, candidates.keep, search, workers)


@kernel
def _keep_strangers(
    nodes: Int32Array, faces: IndexArray, welded: IndexArray, keys: Int64Array
) -> int:
    """Turn keys of leaves into keys of faces, and keep those that share no vertex."""
    count = 0
    for key in keys:
        i, j = key_rows(key)
        first, second = ~nodes[i, FIRST_CHILD], ~nodes[j, FIRST_CHILD]
        keys[count] = pair_key(first, second)
        count += not are_adjacent(faces, welded, first, second)
    return count
