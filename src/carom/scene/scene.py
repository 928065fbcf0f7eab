"""Many placed bodies, and which of them collide."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.select import backend_on
from carom.clash.find import find_clashes
from carom.clash.tolerances import Limits, Tolerances, read_limits, tolerances_of
from carom.gpu.device import Device
from carom.gpu.select import device_named, name_of, not_on_gpu
from carom.methods.method import Method
from carom.queries.reading.operands import read_criterion
from carom.results.clash import Clash
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS, integer, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.scene.placed import PlacedScene
from carom.shapes.base import STATE_LOCK, Operand
from carom.shapes.bodies import Table
from carom.shapes.operands import as_instance
from carom.shapes.poses import read_poses, square_matrices
from carom.shapes.shape import Shape


class Scene(Operand):
    """Bodies, each a shape at a pose, with ids 0, 1, 2… that are never reused.

    With `device="cuda"` the scene and its results are on the GPU.

    >>> import carom
    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> part = carom.Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    >>> scene = carom.Scene()
    >>> [scene.add(part.at(position=[x, 0, 0])) for x in (0, 5, 0.5)]
    [0, 1, 2]
    >>> scene.collisions().tolist()
    [[0, 2]]
    """

    def __init__(self, *, device: Any = "cpu") -> None:
        self._device = device_named(device)
        self._store = backend_on(self._device).body_store()
        self._names: list[str | None] = []
        self._taken: set[str] = set()
        self._paths: dict[int, str] = {}  # of the bodies that came from a file

    def __len__(self) -> int:
        return len(self._store)

    def __repr__(self) -> str:
        return f"Scene({len(self)} bodies{'' if self._device is None else f', on {self.device}'})"

    @property
    def device(self) -> str:
        """Where its queries run: "cpu", or "cuda:0", say."""
        return name_of(self._device)

    @property
    def names(self) -> list[str | None]:
        """The name of each id, with None for a body that has none or was removed."""
        return self._names.copy()

    @property
    def paths(self) -> list[str | None]:
        """The path of each id: the names from its assembly's root down, joined by "/".

        A body that is from no assembly has its name as its path.
        """
        with STATE_LOCK:
            return [self._paths.get(body, name) for body, name in enumerate(self._names)]

    @property
    def shapes(self) -> list[Shape | None]:
        """The shape of each id, with None for a body that was removed. They are not copies."""
        with STATE_LOCK:
            by_id = dict(zip(self._store.ids, self._store.shapes, strict=True))
            return list(map(by_id.get, range(len(self._names))))

    @property
    def poses(self) -> Float64Array:
        """(ids, 4, 4), a copy in main memory: the pose of each id, NaN for one that was removed.

        `move` and `at` take it back as it is, with those rows or without.
        """
        with STATE_LOCK:
            poses = np.full((len(self._names), 4, 4), np.nan)
            poses[self._store.ids] = square_matrices(self._store.poses)
        return poses

    def add(self, shape: Any, *, name: str | None = None, layers: int = 1, mask: int = -1) -> int:
        """Add a shape, which may be placed, and return its id. A mesh added twice has one tree.

        Two bodies are tested only if each one's `layers` share a bit with the other's `mask`.
        """
        shape, pose = as_instance(shape, "shape")
        self._store.admit(shape)
        bit_sets = _bit_set(layers, "layers"), _bit_set(mask, "mask")
        if name is not None and not isinstance(name, str):
            raise InputError(f"name must be a string or None, not {name!r}")
        with STATE_LOCK:
            if name in self._taken:
                raise InputError(f"the scene already has a body named {name!r}")
            body = len(self._names)
            self._store.append(body, shape, pose, bit_sets)
            self._names.append(name)
            if name is not None:
                self._taken.add(name)
        return body

    def remove(self, id: int) -> None:
        """Remove a body. Its name is free again; its id is not."""
        body = integer(id, "id")
        with STATE_LOCK:
            self._store.remove(body)
            self._taken.discard(self._names[body])
            self._names[body] = None
            self._paths.pop(body, None)

    def ignore(self, first: int, second: int) -> None:
        """Never test these two bodies against each other."""
        pair = integer(first, "first"), integer(second, "second")
        with STATE_LOCK:
            if self._store.row(pair[0]) == self._store.row(pair[1]):
                raise InputError(f"ignore needs two different bodies, but both ids are {first}")
            self._store.ignore(*pair)

    def move(
        self,
        poses: Any = None,
        ids: ArrayLike | None = None,
        *,
        position: ArrayLike | None = None,
        rotation: Any = None,
    ) -> None:
        """Set the poses, (n, 4, 4), of the bodies `ids`, or of every body in id order.

        One id takes one (4, 4) pose. A new pose replaces the old; it is not applied on top of it.
        Or give `position` and `rotation` as for `at`. One of those serves all the bodies, and one
        that is left out stays as it is.
        """
        store, by_parts = self._store, position is not None or rotation is not None
        if by_parts == (poses is not None):
            raise InputError("move needs either poses, or a position or a rotation, but not both")
        bodies = None if ids is None else store.read_ids(ids)
        if bodies is not None and len(bodies) > 1:
            ordered = np.sort(bodies)
            if (repeated := ordered[1:][ordered[1:] == ordered[:-1]]).size:
                raise InputError(f"ids holds {repeated[0]} more than once")
        given = store.assemble(position, rotation) if by_parts else poses
        if bodies is None and len(self) < len(self._names):
            with STATE_LOCK:
                given = self._without_removed(given)
        matrices = store.read_poses(given)
        with STATE_LOCK:
            expected = len(self) if bodies is None else len(bodies)
            if by_parts and given.ndim == 2:
                matrices = matrices.repeat(expected, axis=0)
            if len(matrices) != expected:
                whom = "bodies in the scene" if bodies is None else "ids"
                name = (
                    "rotation"
                    if position is None and by_parts
                    else "position"
                    if by_parts
                    else "poses"
                )
                raise InputError(
                    f"{name} has {len(matrices)} rows, but there are {expected} {whom}"
                )
            rows = None if bodies is None else store.rows(bodies)
            if by_parts and (position is None or rotation is None):
                kept = slice(3, None) if position is None else slice(3)
                matrices[:, :, kept] = store.poses_of(rows)[:, :, kept]
            store.make_rigid(matrices, rows)
            store.move(matrices, rows)

    def at(self, poses: Any, *, workers: int | None = None) -> PlacedScene:
        """The scene in a batch of configurations, (n, bodies, 4, 4), with the bodies in id order.

        (bodies, 4, 4) is one configuration, with no batch axis. The scene itself is not moved.
        The result's `moving_to` puts every body in its own rigid motion.
        """
        return PlacedScene(self, poses, worker_limit(workers))

    def collisions(
        self,
        *,
        margin: float = 0.0,
        method: str | Method = "auto",
        max_pairs: int = DEFAULT_MAX_PAIRS,
        workers: int | None = None,
    ) -> Int64Array:
        """The sorted (k, 2) ids of the bodies that collide, or are within `margin`."""
        backend, workers = backend_on(self._device), worker_limit(workers)
        with backend.session():
            criterion, table = read_criterion(backend, method, margin, None), backend.table(self)
            rows = backend.colliding_bodies(table, criterion, max_pairs, workers)
            return cast(Int64Array, table.ids)[rows]

    def clashes(
        self,
        *,
        clearance: float = 0.0,
        tolerance: float | None = None,
        touching: bool | None = None,
        max_pairs: int = DEFAULT_MAX_PAIRS,
        workers: int | None = None,
    ) -> list[Clash]:
        """The faults, the worst first: bodies that are `inside`, `overlap`, `touch` or are `near`.

        A gap or an overlap of up to `tolerance` is a touch; the default covers float32 rounding,
        and the faceting of a body that was read from a STEP file. A touch is a fault only with
        `touching`, which is the default if a `clearance` is asked for. An open mesh whose holes are
        small is judged as the solid that it was meant to be.

        >>> import carom
        >>> scene, block = carom.Scene(), carom.Box([1, 1, 1])
        >>> for x in (0, 1, 1.9):
        ...     _ = scene.add(block.at(position=[x, 0, 0]))
        >>> [(clash.ids, clash.kind, round(clash.thickness, 3)) for clash in scene.clashes()]
        [((1, 2), 'overlap', 0.1)]
        """
        limits = read_limits(clearance, tolerance, touching)
        table, names, tolerances = self._for_clashes(limits)
        return find_clashes(table, names, limits, tolerances, max_pairs, workers)

    def _for_clashes(self, limits: Limits) -> tuple[Table, list[str | None], Tolerances]:
        """The bodies as they are now, their names by id, and their tolerances."""
        with STATE_LOCK:
            table, names = self._table(), self.names
            deviations = np.array([shape._faceting for shape in self._store.shapes], np.float64)
        return table, names, tolerances_of(table.bodies, deviations, limits)

    def _table(self) -> Table:
        if self._device is not None:
            raise not_on_gpu("the scene")
        with STATE_LOCK:
            return self._store.table()

    def _table_with_gaps(self) -> Table:
        if self._device is not None:
            raise not_on_gpu("the scene")
        with STATE_LOCK:
            return self._store.table_with_gaps()

    def _handle(self, of_scene: bool = True) -> Any:
        if self._device is not None or not of_scene:
            return None
        if handle := self._store.known_handle:
            return handle
        with STATE_LOCK:
            return self._store.handle()

    def _without_removed(self, poses: Any) -> Any:
        """Poses less the NaN rows of removed ids, if they have those as `poses` does."""
        count = len(self._names)
        if (
            count == len(self)
            or not isinstance(poses, np.ndarray)
            or poses.shape[-3:] != (count, 4, 4)
        ):
            return poses
        removed = np.delete(poses, self._store.ids, axis=-3)
        return (
            poses[..., self._store.ids, :, :]
            if (removed != removed).any(axis=(-1, -2)).all()
            else poses
        )

    def _frozen(self) -> "Scene":
        """A copy that later edits and updates leave alone."""
        twin = object.__new__(Scene)
        vars(twin).update(vars(self), _store=self._store.frozen(), _names=self.names)
        twin._paths = self._paths.copy()
        return twin

    def _table_on(self, device: Device) -> Table:
        with STATE_LOCK:
            return self._store.table()

    def __getstate__(self) -> dict[str, Any]:
        with STATE_LOCK:
            store = self._store
            return stamped(
                names=self.names,
                paths=self._paths.copy(),
                ids=store.ids.copy(),
                shapes=store.shapes.copy(),
                poses=square_matrices(store.poses),
                layers=store.layers,
                ignored=sorted(store.ignored),
                device=self.device,
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        Scene.__init__(self, device=state["device"])
        self._names = list(state["names"])
        self._paths = dict(state.get("paths", {}))  # format 1 has none
        self._taken = {name for name in self._names if name is not None}
        poses, _ = read_poses(state["poses"], "poses")
        for body in zip(state["ids"], state["shapes"], poses, state["layers"], strict=True):
            self._store.append(*body)
        for pair in state["ignored"]:
            self._store.ignore(*pair)


def _bit_set(value: Any, name: str) -> int:
    """A checked integer of 64 bits, signed or not, as the int64 with the same bits."""
    bits = integer(value, name)
    if not -(2**63) <= bits < 2**64:
        raise InputError(f"{name} must fit in 64 bits, not {bits}")
    return bits - 2**64 if bits >= 2**63 else bits
