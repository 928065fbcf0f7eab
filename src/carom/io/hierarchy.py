"""Nested nodes, as glTF, 3MF, COLLADA and STEP have them, flattened to instances."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from carom.io.messages import quoted
from carom.io.model import Geometry, Instance
from carom.io.names import Names, real_name
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError

# Thirty nodes that each place the next one twice would make a billion instances of a tiny file.
MAX_INSTANCES = 2_000_000


class NodeLink(NamedTuple):
    """A node, by the label that messages call it, and its pose in its parent's frame."""

    label: str
    pose: Float64Array
    name: str = ""  # of this instance of the node


class Node(NamedTuple):
    """A geometry, other nodes, or both. Without a name, it takes its parent's."""

    name: str
    geometry: Geometry | None
    children: list[NodeLink]
    in_world: bool = False  # whether the geometry stands where it is, whatever the node's pose


class _Place(NamedTuple):
    """What an instance of a node hands down to its children."""

    pose: Float64Array
    name: str = ""
    stand_in: str = ""
    path: str = ""
    step: str = ""  # the last name in the path, without a number


def flatten(nodes: Mapping[str, Node], roots: Sequence[NodeLink]) -> list[Instance]:
    """An instance for each path from a root to a geometry, parents before their children."""
    _check_graph(nodes, roots)
    instances, paths = [], Names()
    stack = [(link, _Place(link.pose)) for link in reversed(roots)]
    while stack:
        link, place = stack.pop()
        node = nodes[link.label]
        place = _entered(place, link, node, paths)
        if node.geometry is not None:
            pose = np.eye(4) if node.in_world else place.pose.copy()
            if not np.isfinite(pose).all():
                raise InputError(f"{link.label}: its transform is not finite")
            if shown := _shown(node.geometry, pose):
                instances.append(
                    Instance(real_name(place.name), *shown, place.path, place.stand_in)
                )
        stack += [(x, place._replace(pose=place.pose @ x.pose)) for x in reversed(node.children)]
    return instances


def _entered(place: _Place, link: NodeLink, node: Node, paths: Names) -> _Place:
    own, of_instance = real_name(node.name), real_name(link.name)
    path, step = place.path, of_instance or own or place.step
    if step != place.step:
        path = paths.unique(f"{path}/{step}" if path else step)
    stand_in = own or of_instance or place.stand_in
    return _Place(place.pose, node.name or place.name, stand_in, path, step)


def _shown(geometry: Geometry, pose: Float64Array) -> tuple[Geometry, Float64Array] | None:
    """A geometry and a pose that is not singular, or None if the pose leaves it no area.

    A scale of zero hides a node, and one of zero along one axis flattens it into a sheet.
    """
    linear = pose[:3, :3]
    sizes = np.abs(linear).max(axis=0)
    rank = np.linalg.matrix_rank(linear / np.where(sizes > 0, sizes, 1))
    if rank == 3:
        return geometry, pose
    return (geometry.transformed(pose), np.eye(4)) if rank == 2 else None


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
