"""The objects of a manager at one moment, and which of them collide."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.broad_phase import colliding_bodies, colliding_rows
from carom.compat.geometry import SharedGeometry
from carom.methods.tree import Tree
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.shapes.bodies import Bodies, Table
from carom.shapes.shape import Placed

_TOUCHING = Criterion(Tree(), None)


class Member(NamedTuple):
    """One object of a manager: its name, its mesh and its pose."""

    name: Hashable
    geometry: SharedGeometry
    pose: Float64Array  # (1, 3, 4)

    @property
    def placed(self) -> Placed:
        return Placed(self.geometry.mesh, self.pose, None)


class Lineup(NamedTuple):
    """The objects of a manager at one moment. Row k of each field describes object k."""

    names: list[Hashable]
    geometries: list[SharedGeometry]
    table: Table

    def member(self, row: int) -> Member:
        pose = self.table.bodies.poses[row : row + 1].copy()  # it may outlive the table
        return Member(self.names[row], self.geometries[row], pose)

    def only(self, rows: Int64Array) -> "Lineup":
        """The lineup of only these rows."""
        table, listed = self.table, rows.tolist()
        return Lineup(
            [self.names[row] for row in listed],
            [self.geometries[row] for row in listed],
            table._replace(
                bodies=Bodies(table.bodies.shapes[rows], table.bodies.poses[rows]),
                owners=[table.owners[row] for row in listed],
                filters=table.filters._replace(layers=table.filters.layers[rows]),
                ids=np.arange(len(rows)),
            ),
        )


def lone(member: Member) -> Lineup:
    """The lineup of one object."""
    return Lineup([member.name], [member.geometry], member.placed._table())


def any_collide(first: Lineup, second: Lineup | None) -> bool:
    """Whether two objects of `first` collide, or with `second` one object from each."""
    other = None if second is None else second.table
    return bool(colliding_rows(_TOUCHING, first.table, other, 1, None)[0])


def colliding(first: Lineup, second: Lineup | None) -> list[list[int]]:
    """The pairs of rows that collide, within `first` or between `first` and `second`."""
    other = None if second is None else second.table
    return colliding_bodies(_TOUCHING, first.table, other, DEFAULT_MAX_PAIRS, None).tolist()


def in_name_order(names: Sequence[Hashable], i: int, j: int) -> tuple[int, int]:
    """Rows `i` and `j` in the order of their names, or of the rows if those do not compare."""
    try:
        return (j, i) if names[j] < names[i] else (i, j)  # type: ignore[operator]
    except TypeError:
        return min(i, j), max(i, j)
