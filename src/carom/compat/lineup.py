"""The objects of a manager at one moment, and which of them collide."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from carom.backends.arguments import Criterion
from carom.backends.cpu.overlap.broad_phase import colliding_bodies, colliding_rows
from carom.compat.geometry import Geometry
from carom.methods.tree import Tree
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.shapes.bodies import Bodies, Table
from carom.shapes.shape import Placed

_TOUCHING = Criterion(Tree(), None)


class Member(NamedTuple):
    name: Hashable
    geometry: Geometry
    pose: Float64Array  # (1, 3, 4)

    @property
    def placed(self) -> Placed:
        return Placed(self.geometry.mesh, self.pose, None)


class Lineup(NamedTuple):
    """A name, a geometry and a body of the table for each row."""

    names: list[Hashable]
    geometries: list[Geometry]
    table: Table

    def member(self, row: int) -> Member:
        return Member(self.names[row], self.geometries[row], self.table.bodies.poses[row : row + 1])

    def only(self, rows: Int64Array) -> "Lineup":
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
    return Lineup([member.name], [member.geometry], member.placed._table())


def any_collide(first: Lineup, second: Lineup | None) -> bool:
    """Within the first, or between both."""
    other = None if second is None else second.table
    return bool(colliding_rows(_TOUCHING, first.table, other, 1, None)[0])


def colliding(first: Lineup, second: Lineup | None) -> list[list[int]]:
    """The pairs of rows, within the first or between both."""
    other = None if second is None else second.table
    return colliding_bodies(_TOUCHING, first.table, other, DEFAULT_MAX_PAIRS, None).tolist()


def in_name_order(names: Sequence[Hashable], i: int, j: int) -> tuple[int, int]:
    """Two rows. Names that cannot be compared stay in the order in which they were added."""
    try:
        return (j, i) if names[j] < names[i] else (i, j)  # type: ignore[operator]
    except TypeError:
        return min(i, j), max(i, j)
