"""What a public function asks of a processor, once it has chosen one."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from carom.backends.arguments import (
    Criterion,
    ElementQuery,
    Frames,
    PairShapes,
    RigidQuery,
    RobotQuery,
)
from carom.broad.collector import Collector
from carom.broad.confirm import Balls, Rules
from carom.broad.finder import MakeFinder
from carom.broad.inputs import Options
from carom.gpu.device import Device
from carom.methods.method import Method
from carom.results.distance import Distance, Penetration
from carom.results.element_pairs import Contacts, Impacts
from carom.results.impact import Impact
from carom.results.intersections import Intersections
from carom.results.manifolds import Manifolds
from carom.results.points import RayHits
from carom.runtime.arrays import Array, BoolArray, Float64Array, Int64Array
from carom.runtime.pairs import PairCounter
from carom.search.periodic.plan import NeighborQuery
from carom.search.periodic.rows import Rows
from carom.search.probes.feet import Feet
from carom.shapes.base import Operand
from carom.shapes.bodies import Table
from carom.shapes.store.body_store import BodyStore


class Backend(ABC):
    """The queries on one processor. Arrays belong to `xp`, unless a method says otherwise.

    Every call is made within `session()`. The queries take checked arguments. `rows` is the number
    of poses or configurations in the batch, and 1 without one. A `b` of None asks about the bodies
    of `a` against each other.
    """

    device: Device | None  # None for the CPU
    xp: Any  # NumPy or CuPy

    @abstractmethod
    def session(self) -> contextlib.AbstractContextManager[Any]:
        """The context of one public call."""

    # Reading arguments

    @abstractmethod
    def table(self, operand: Operand) -> Table:
        """The bodies of a shape or a scene as they are now."""

    def table_with_gaps(self, operand: Operand) -> Table:
        """The same for a query between two operands, or a ray: removed bodies may have rows."""
        return self.table(operand)

    @abstractmethod
    def body_store(self) -> BodyStore:
        """An empty store for the bodies of a scene."""

    @abstractmethod
    def method(self, job: str, option: Any) -> Method:
        """The method that a `method=` option names, if it serves the job on this processor."""

    @abstractmethod
    def reals(self, value: Any, name: str) -> Array:
        """The value as real numbers of any dtype and layout."""

    @abstractmethod
    def floats(self, value: Any, name: str) -> Float64Array:
        """The value as C-ordered float64. It may share the caller's memory."""

    @abstractmethod
    def integers(self, value: Any, name: str) -> Int64Array:
        """The value as (n,) int64."""

    @abstractmethod
    def on_host(self, value: Any, name: str) -> Any:
        """A small option, such as a margin, copied to main memory if it is on the device."""

    @abstractmethod
    def check_coordinates(self, array: Float64Array, name: str) -> float:
        """The largest magnitude in the array. A NaN or a huge number is refused."""

    @abstractmethod
    def read_boxes(self, value: Any, name: str, workers: int | None) -> Float64Array:
        """The value as checked (n, 2d) boxes."""

    @abstractmethod
    def posed_vertices(self, vertices: Float64Array, poses: Float64Array) -> Float64Array:
        """The vertices in the world, at the only row of `poses`."""

    # Pairs of boxes and spheres, as the steps of `queries.pair_finding`

    @abstractmethod
    def finder(self, option: Any, offered: Mapping[str, MakeFinder]) -> MakeFinder:
        """The broad phase that a `method=` option names."""

    @abstractmethod
    def ball_bounds(self, balls: Balls, options: Options) -> Float64Array:
        """Boxes that overlap wherever the balls are within the margin."""

    @abstractmethod
    def collector(self, shapes: PairShapes, rules: Rules, counter: PairCounter) -> Collector:
        """What keeps the pairs that the broad phase proposes, if any shapes pass the exact test."""

    @abstractmethod
    def pairs(self, keys: list[Int64Array], counts: list[int], options: Options) -> Int64Array:
        """The (k, 2) pairs that chunks of keys stand for, given the size of each set."""

    @abstractmethod
    def neighbors(self, query: NeighborQuery, counter: PairCounter, workers: int | None) -> Rows:
        """Every image of an atom that is within the cutoff of an atom of the same system."""

    # Overlap

    @abstractmethod
    def collides(
        self, a: Table, b: Table | None, rows: int, criterion: Criterion, workers: int | None
    ) -> BoolArray:
        """Whether any two bodies collide, per row."""

    @abstractmethod
    def colliding_bodies(
        self, scene: Table, criterion: Criterion, max_pairs: int, workers: int | None
    ) -> Int64Array:
        """The sorted (k, 2) rows of a scene's table that collide."""

    @abstractmethod
    def intersections(
        self,
        a: Table,
        b: Table,
        rows: int,
        method: Method,
        counter: PairCounter,
        workers: int | None,
    ) -> Intersections:
        """The faces of two meshes that meet."""

    @abstractmethod
    def self_intersections(
        self,
        frames: Frames,
        groups: Int64Array,
        first: bool,
        method: Method,
        counter: PairCounter,
        workers: int | None,
    ) -> Intersections:
        """The faces of one mesh that cross, or with `first` one such pair per frame."""

    # Distance

    @abstractmethod
    def distance(
        self, a: Table, b: Table | None, rows: int, limits: Float64Array, workers: int | None
    ) -> Distance:
        """The nearest points per row, if within `limits`, which is in main memory."""

    @abstractmethod
    def distance_of_bodies(
        self,
        a: Table,
        b: Table | None,
        rows: int,
        limits: Float64Array,
        signed: bool,
        each: bool,
        workers: int | None,
    ) -> Distance:
        """`distance`, perhaps `signed`. With `each`, a row gives an answer for each body of `a`."""

    @abstractmethod
    def contacts(self, query: ElementQuery, counter: PairCounter, workers: int | None) -> Contacts:
        """The pairs of elements that are near each other at the start."""

    @abstractmethod
    def penetration(self, a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
        """How deeply two lone shapes overlap, per row."""

    @abstractmethod
    def manifolds(
        self,
        a: Table,
        b: Table | None,
        rows: int,
        within: float,
        counter: PairCounter,
        workers: int | None,
    ) -> Manifolds:
        """The points of contact of every pair of bodies that are no further apart than `within`."""

    # Continuous collision

    @abstractmethod
    def default_tolerance(self, query: ElementQuery) -> float:
        """A share of the diagonal of the smaller mesh's box, for which None stands below."""

    @abstractmethod
    def time_of_impact(
        self, query: ElementQuery, tolerance: float | None, workers: int | None
    ) -> float:
        """The earliest time of any pair of elements, or inf."""

    @abstractmethod
    def impacts(
        self,
        query: ElementQuery,
        tolerance: float | None,
        counter: PairCounter,
        workers: int | None,
    ) -> Impacts:
        """Every pair of elements that meets during the time step."""

    @abstractmethod
    def rigid_impact(self, query: RigidQuery, workers: int | None) -> Impact:
        """The time per row, or inf. The other fields are empty unless the contact is wanted."""

    @abstractmethod
    def robot_impacts(self, query: RobotQuery, workers: int | None) -> Float64Array:
        """The time per row, or inf. For a robot at rest, a hit is at 0."""

    # Points and rays, which are paired with a batch of poses row by row

    @abstractmethod
    def closest_points(
        self, shape: Table, points: Float64Array, limits: Float64Array, workers: int | None
    ) -> Feet:
        """The surface's closest point to each point, within `limits`, which is in main memory."""

    @abstractmethod
    def signed_distance(
        self, shape: Table, points: Float64Array, workers: int | None
    ) -> Float64Array:
        """The distance from each point to the surface, negative inside."""

    @abstractmethod
    def contains(self, shape: Table, points: Float64Array, workers: int | None) -> BoolArray:
        """Whether each point is inside the shape or on it."""

    @abstractmethod
    def raycast(
        self,
        table: Table,
        origins: Float64Array,
        directions: Float64Array,
        limits: Float64Array,
        workers: int | None,
    ) -> RayHits:
        """Where each ray first meets a body, within `limits`, which is in main memory."""
