"""Turn body pairs with a negative margin, an allowed depth, into pairs that the engine can test.

A solid mesh that is not convex is inset by the depth, or two such by half of it each, and then any
contact counts. Otherwise it takes a face or a convex shape of one body that is deeper than that in
one of the other. A convex mesh counts as the convex shape that it is.

A height field is inset too. Voxels get two tests, and either counts: each as it is, which finds a
thin wall, and all inset together, which finds what is buried among them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from carom.backends.cpu.distance.convexity import HullRecord, near_hull
from carom.backends.cpu.overlap.inset import inset
from carom.geometry.convex.kinds import HEIGHT_FIELD, MESH, VOXELS
from carom.runtime.arrays import Float64Array, Int64Array
from carom.shapes.bodies import Bodies, Table
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, ROW
from carom.shapes.snapshot import Snapshot

_AS_IT_IS, _AS_HULL, _INSET = range(3)
# A pose that scales by less than this is a rotation in float32. Other scales are rounded up by it.
_SCALE_STEP = 2.0**-20


class StandIns(NamedTuple):
    """Tables with an instance for each of some body pairs."""

    a: Table
    b: Table
    body_pairs: Int64Array  # with any further columns of those given
    chosen: Int64Array  # for each instance, the place of its pair among those given
    depth: float  # that is allowed
    are_inset: bool  # if so the depth is in the shapes already, and any contact counts


def stand_ins(
    a: Table, b: Table, body_pairs: Int64Array, margins: Float64Array, workers: int | None
) -> Iterator[StandIns]:
    """For body pairs whose rows have negative margins, in groups that share their inset meshes."""
    if not len(body_pairs):
        return
    depths = -margins[body_pairs[:, ROW] if len(margins) > 1 else np.zeros(len(body_pairs), int)]
    sides = _Side(a, body_pairs[:, INSTANCE_A]), _Side(b, body_pairs[:, INSTANCE_B])
    yield from _in_groups(sides, body_pairs, depths, workers)
    for k in range(2):
        if len(rows := np.flatnonzero(sides[k].are_voxels & (sides[1 - k].roles != _INSET))):
            pairs = body_pairs[rows]
            again = _Side(a, pairs[:, INSTANCE_A], k == 0), _Side(b, pairs[:, INSTANCE_B], k == 1)
            for group in _in_groups(again, pairs, depths[rows], workers):
                counts = (group.a, group.b)[k].bodies.shapes["face_count"]
                yield group._replace(
                    body_pairs=group.body_pairs[counts > 0], chosen=rows[group.chosen]
                )


def _in_groups(
    sides: "tuple[_Side, _Side]", body_pairs: Int64Array, depths: Float64Array, workers: int | None
) -> Iterator[StandIns]:
    are_inset = np.array([side.roles == _INSET for side in sides])
    shares = are_inset * depths / np.maximum(are_inset.sum(axis=0), 1)
    own = [share / side.stretches for share, side in zip(shares, sides, strict=True)]
    keys, groups = np.unique(np.column_stack([depths, *own]), axis=0, return_inverse=True)
    order = np.argsort(groups.ravel(), kind="stable")
    ends = np.bincount(groups.ravel(), minlength=len(keys)).cumsum()
    for (depth, *distances), chosen in zip(keys.tolist(), np.split(order, ends), strict=False):
        first, second = (
            side.table(chosen, distance, any(distances), workers)
            for side, distance in zip(sides, distances, strict=True)
        )
        pairs = body_pairs[chosen]
        pairs[:, INSTANCE_A] = pairs[:, INSTANCE_B] = np.arange(len(chosen))
        yield StandIns(first, second, pairs, chosen, depth, any(distances))


class _Side:
    """One body of each pair."""

    def __init__(self, table: Table, instances: Int64Array, insets_voxels: bool = False) -> None:
        shapes, self._poses = table.bodies.shapes, table.bodies.poses[instances]
        bodies, self._numbers = np.unique(instances % len(shapes), return_inverse=True)
        self._records, self._owners = shapes[bodies], [table.owners[k] for k in bodies.tolist()]
        kinds = self._records["kind"].tolist()
        self._roles = [_role(*x, insets_voxels) for x in zip(kinds, self._owners, strict=True)]
        self.are_voxels = (self._records["kind"] == VOXELS)[self._numbers]
        self.roles, self.stretches = np.array(self._roles)[self._numbers], np.ones(len(instances))
        if len(chosen := np.flatnonzero(self.roles == _INSET)):
            steps = (
                np.log2(np.linalg.norm(self._poses[chosen, :, :3], 2, axis=(1, 2))) / _SCALE_STEP
            )
            self.stretches[chosen] = np.exp2(
                np.where(abs(steps) < 16, 0, np.ceil(steps - 1e-6)) * _SCALE_STEP
            )

    def table(
        self, chosen: Int64Array, distance: float, are_inset: bool, workers: int | None
    ) -> Table:
        """For some of the pairs, where `distance` is the inset in a mesh's own units."""
        bodies, numbers = np.unique(self._numbers[chosen], return_inverse=True)
        records, owners = self._records[bodies], [self._owners[k] for k in bodies.tolist()]
        insets: dict[object, Any] = {}
        for k, body in enumerate(bodies.tolist()):
            mesh = cast(Snapshot, owners[k])
            if self._roles[body] == _INSET:
                owners[k] = insets[mesh] = insets.get(mesh) or inset(mesh, distance, workers)
                records[k] = insets[mesh].record[0]
            elif self._roles[body] == _AS_HULL and not are_inset:
                records[k] = cast(HullRecord, near_hull(mesh)).record[0]
        meshes_only = bool((records["kind"] == MESH).all())
        return Table(Bodies(records[numbers], self._poses[chosen]), None, owners, meshes_only)


def _role(kind: int, owner: object, insets_voxels: bool) -> int:
    if kind == HEIGHT_FIELD or (kind == VOXELS and insets_voxels):
        return _INSET
    if kind != MESH or not (isinstance(owner, Snapshot) and owner.solid and len(owner.faces)):
        return _AS_IT_IS
    hull = near_hull(owner)
    return _AS_HULL if hull is not None and not hull.concavity else _INSET
