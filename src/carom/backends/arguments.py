"""The checked arguments that public functions hand to a back end."""

import enum
from typing import Any, NamedTuple

import numpy as np

from carom.broad.confirm import Balls, WrappedBoxes
from carom.methods.method import Method
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.search.deforming.paths import Joints
from carom.search.periodic.balls import CellBalls
from carom.search.robots.edges import Question
from carom.search.robots.model import Model
from carom.shapes.base import Operand
from carom.shapes.bodies import Table

# What the exact test of a pair of bounds reads; None for boxes that are just their bounds.
PairShapes = Balls | CellBalls | WrappedBoxes | None


class Criterion(NamedTuple):
    """When two bodies count as colliding, and how their faces are paired."""

    method: Method
    margins: Float64Array | None  # in main memory, one in all or one per row; None if all are 0


class Frames(NamedTuple):
    """The states in which a mesh is tested against itself. With neither array, only its own."""

    snapshot: Any  # a `Snapshot`, or a `DeviceSnapshot`
    poses: Float64Array | None  # (frames, 3, 4)
    vertices: Array | None  # (frames, vertices, 3), whose values are checked as each is reached


class SweptMesh(NamedTuple):
    """A mesh, with its vertices in the world at the start and at the end of a time step.

    For curves and points, the snapshot is that of their cores.
    """

    at_start: Operand
    snapshot: Any  # a `Snapshot`, or a `DeviceSnapshot`
    start: Float64Array
    end: Float64Array
    dimension: int = 2  # 1 for curves, and 0 for points
    radius: Any = 0.0  # one number, or one per vertex


class ElementQuery(NamedTuple):
    """Which pairs of elements are wanted: within one mesh, between two, or of one with bodies."""

    meshes: list[SweptMesh]
    groups: Int64Array  # one label per vertex of all the meshes, or empty
    distance: float  # the gap at or below which a pair counts
    method: Method
    obstacles: "Obstacles | None" = None
    exact: bool = False  # whether an impact counts only if the pair really meets


AT_REST = np.zeros((1, 2, 3))


class MovingBodies(NamedTuple):
    """Bodies in rigid motion. Those at rest end where they start, and have the twists `AT_REST`."""

    start: Table
    end: Table
    twists: Float64Array  # (instances, 2, 3): the origin's velocity, and the rotation vector


class Obstacles(NamedTuple):
    """The bodies that a deforming shape meets, in main memory and in one configuration."""

    moving: MovingBodies
    come_first: bool  # whether they are the operand `a`
    paddings: Float64Array  # one per body, or empty
    joints: Joints | None = None  # of a robot in motion, which then has no twists
    mounts: Any = None  # with `joints`, the pose of each body in its frame
    until: float = 1.0  # no later impact is wanted


class Wanted(enum.Enum):
    """What a query needs to know of an impact."""

    ANY_TIME = enum.auto()
    FIRST_TIME = enum.auto()
    CONTACT = enum.auto()  # the first time, and where and between which bodies


class RigidQuery(NamedTuple):
    a: MovingBodies
    b: MovingBodies | None  # None for the bodies of `a` against each other
    rows: int
    min_distances: Float64Array  # one in all, or one per row
    tolerance: float | None
    wanted: Wanted


class RobotQuery(NamedTuple):
    model: Model
    question: Question  # its arrays may be in main memory
    world: Table | None
    rows: int
