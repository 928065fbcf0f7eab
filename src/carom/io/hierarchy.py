"""Nested nodes, as glTF, 3MF and COLLADA have them, flattened to instances in the world."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from carom.io.messages import quoted
from carom.io.model import Geometry, Instance
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError

# Thirty nodes that each place the next one twice would make a billion instances of a tiny file.
MAX_INSTANCES = 2_000_000


class NodeLink(NamedTuple):
    """A node, by the label that messages call it, and its pose in its parent's frame."""

    label: str
    pose: Float64Array


class Node(NamedTuple):
    """A geometry, other nodes, or both. Without a name, it takes its parent's."""

    name: str
    geometry: Geometry | None
    children: Sequence[NodeLink]


def flatten(nodes: Mapping[str, Node], roots: Sequence[NodeLink]) -> list[Instance]:
    """An instance for each path from a root to a geometry, parents before their children."""
    _check_graph(nodes, roots)
    instances = []
    stack = [(label, pose, "") for label, pose in reversed(roots)]
    while stack:
        label, pose, inherited = stack.pop()
        name, geometry, children = nodes[label]
        name = name or inherited
        if geometry is not None:
            if not np.isfinite(pose).all():
                raise InputError(f"{label}: its transform is not finite")
            instances.append(Instance(name, geometry, pose.copy()))
        stack += [(child, pose @ local, name) for child, local in reversed(children)]
    return instances


def _check_graph(nodes: Mapping[str, Node], roots: Sequence[NodeLink]) -> None:
    graph = {label: [child.label for child in node.children] for label, node in nodes.items()}
    try:
        leaves_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"{error.args[1][0]} contains itself: the hierarchy is cyclic") from None
    for label in leaves_first + [root.label for root in roots]:
        if label not in nodes:
            raise InputError(f"the file places {quoted(label)}, which it does not define")
    instance_counts: dict[str, int] = {}
    for label in leaves_first:
        instance_counts[label] = min(
            1 + sum(map(instance_counts.__getitem__, graph[label])), MAX_INSTANCES + 1
        )
    if sum(instance_counts[root.label] for root in roots) > MAX_INSTANCES:
        raise InputError(f"the hierarchy makes more than {MAX_INSTANCES:,} placements")
