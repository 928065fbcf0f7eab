"""`trimesh.collision` without python-fcl: change the import, and leave the rest."""

from collections.abc import Hashable
from typing import Any

from carom.compat.closest import closest_pair
from carom.compat.contacts import contacts_between
from carom.compat.lineup import Lineup, any_collide, colliding, in_name_order, lone
from carom.compat.objects import Objects, read_member, read_transform
from carom.compat.records import ContactData, DistanceData
from carom.runtime.errors import InputError
from carom.shapes.shape import Placed

__all__ = ["CollisionManager", "ContactData", "DistanceData", "scene_to_collision"]

_EXTERNAL = "__external"


class CollisionManager:
    """Named meshes, each at a transform. Convex meshes are solids, and the others surfaces.

    A query returns a bare value, or a tuple of it and then the names and the data that were asked
    for. In the data, a mesh that is not in the manager is called "__external".

    >>> from trimesh.creation import box
    >>> from trimesh.transformations import translation_matrix
    >>> manager = CollisionManager()
    >>> _ = manager.add_object("crate", box([2, 2, 2]))
    >>> manager.in_collision_single(box(), translation_matrix([1.5, 0, 0]), return_names=True)
    (True, {'crate'})
    >>> round(manager.min_distance_single(box(), translation_matrix([4, 0, 0])), 9)
    2.5
    """

    def __init__(self) -> None:
        self._objects = Objects()

    def add_object(self, name: Hashable, mesh: Any, transform: Any = None) -> Placed:
        """Add a copy of a `Trimesh`, in place of any object that has the name already.

        Returns the copy at this transform, as a shape that carom's own queries take.
        """
        member = read_member(name, mesh, transform)
        self._objects.add(member)
        return member.placed

    def remove_object(self, name: Hashable) -> None:
        """Remove an object. An unknown name raises a `ValueError`, here and in other methods."""
        self._objects.remove(name)

    def set_transform(self, name: Hashable, transform: Any) -> None:
        """Replace an object's (4, 4) transform, which may scale, mirror or shear."""
        self._objects.move(name, read_transform(transform))

    def in_collision_single(
        self,
        mesh: Any,
        transform: Any = None,
        return_names: bool = False,
        return_data: bool = False,
    ) -> Any:
        """Whether a mesh meets any object of the manager.

        `return_names` adds the set of the names of those objects, and `return_data` a list of
        `ContactData`.
        """
        external = lone(read_member(_EXTERNAL, mesh, transform))
        hit, pairs, data = _collide(self._objects.lineup(), external, return_names, return_data)
        return _answer(hit, {name for name, _ in pairs}, data, return_names, return_data)

    def in_collision_internal(self, return_names: bool = False, return_data: bool = False) -> Any:
        """Whether any two objects of the manager meet.

        `return_names` adds a set of sorted pairs of names, and `return_data` a list of
        `ContactData`.
        """
        found = _collide(self._objects.lineup(), None, return_names, return_data)
        return _answer(*found, return_names, return_data)

    def in_collision_other(
        self,
        other_manager: "CollisionManager",
        return_names: bool = False,
        return_data: bool = False,
    ) -> Any:
        """Whether any object of this manager meets one of the other.

        `return_names` adds a set of pairs of names, with this manager's first, and `return_data` a
        list of `ContactData`.
        """
        lineups = self._objects.lineup(), _lineup_of(other_manager)
        return _answer(*_collide(*lineups, return_names, return_data), return_names, return_data)

    def min_distance_single(
        self, mesh: Any, transform: Any = None, return_name: bool = False, return_data: bool = False
    ) -> Any:
        """The least distance from a mesh to any object of the manager.

        `return_name` adds that object's name, and `return_data` a `DistanceData`.
        """
        external = lone(read_member(_EXTERNAL, mesh, transform))
        (name, _), found = closest_pair(self._objects.lineup(), external)
        data = DistanceData((name, _EXTERNAL), found)
        return _answer(data.distance, name, data, return_name, return_data)

    def min_distance_internal(
        self, name: Hashable = None, return_names: bool = False, return_data: bool = False
    ) -> Any:
        """The least distance between two objects of the manager.

        With a `name`, that object is one of the two. `return_names` adds their sorted names, and
        `return_data` a `DistanceData`.
        """
        if name is None:
            names, found = closest_pair(self._objects.lineup(), None)
        else:
            names, found = closest_pair(*self._objects.one_and_the_rest(name))
        ordered = tuple(names[k] for k in in_name_order(names, 0, 1))
        data = DistanceData(names, found)
        return _answer(data.distance, ordered, data, return_names, return_data)

    def min_distance_other(
        self,
        other_manager: "CollisionManager",
        return_names: bool = False,
        return_data: bool = False,
    ) -> Any:
        """The least distance between an object of this manager and one of the other.

        `return_names` adds their names, with this manager's first, and `return_data` a
        `DistanceData`.
        """
        names, found = closest_pair(self._objects.lineup(), _lineup_of(other_manager))
        data = DistanceData(names, found)
        return _answer(data.distance, names, data, return_names, return_data)

    def __getstate__(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key != "_objects"}
        return self._objects.state() | {"attributes": own}  # those of a subclass

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._objects = Objects()
        self._objects.restore(state)
        vars(self).update(state["attributes"])


def scene_to_collision(scene: Any) -> tuple[CollisionManager, dict[Hashable, Placed]]:
    """A manager with the mesh nodes of a `trimesh.Scene`, and each node's placed shape by name.

    Nodes that hold points or paths are left out.
    """
    if not (hasattr(scene, "graph") and hasattr(scene, "geometry")):
        raise InputError(f"scene must be a trimesh.Scene, not {type(scene).__name__}")
    manager, shapes = CollisionManager(), {}
    for node in scene.graph.nodes_geometry:
        transform, key = scene.graph[node]
        if hasattr(scene.geometry[key], "faces"):
            try:
                shapes[node] = manager.add_object(node, scene.geometry[key], transform)
            except InputError as error:
                raise InputError(f"node {node!r}: {error}") from None
    return manager, shapes


def _lineup_of(other: Any) -> Lineup:
    if not isinstance(other, CollisionManager):
        kind = f"{type(other).__module__}.{type(other).__name__}"
        raise InputError(f"other_manager must be a {__name__}.CollisionManager, not {kind}")
    return other._objects.lineup()


def _collide(
    first: Lineup, second: Lineup | None, with_names: bool, with_data: bool
) -> tuple[bool, set[tuple[Hashable, Hashable]], list[ContactData]]:
    if not (with_names or with_data):
        return any_collide(first, second), set(), []
    other, rows = first if second is None else second, colliding(first, second)
    pairs = [in_name_order(first.names, i, j) if second is None else (i, j) for i, j in rows]
    data = [
        ContactData((first.names[i], other.names[j]), contact)
        for i, j in (pairs if with_data else [])
        for contact in contacts_between(first.member(i), other.member(j))
    ]
    return bool(pairs), {(first.names[i], other.names[j]) for i, j in pairs}, data


def _answer(value: Any, names: Any, data: Any, with_names: bool, with_data: bool) -> Any:
    extras = [extra for extra, wanted in ((names, with_names), (data, with_data)) if wanted]
    return (value, *extras) if extras else value
