"""The triangle mesh."""

import warnings
from typing import Any, cast

from numpy.typing import ArrayLike

from carom.gpu.device import Device
from carom.gpu.select import device_named, device_of, host_array, name_of, not_on_gpu, session
from carom.runtime.arrays import Array, Float64Array, Int64Array, read_only
from carom.runtime.checks import flag, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK
from carom.shapes.bodies import Table
from carom.shapes.deformation import Deformation
from carom.shapes.device.snapshot import DeviceSnapshot, resident, take_device_snapshot
from carom.shapes.mesh_inputs import read_faces, read_vertices
from carom.shapes.packed_mesh import PackedMesh, packed_mesh
from carom.shapes.poses import IDENTITY
from carom.shapes.shape import Shape
from carom.shapes.snapshot import Snapshot, scale_for, take_snapshot
from carom.shapes.store.indexed import LONE_HEADER
from carom.shapes.topology.shells import Shells


class Mesh(Shape):
    """Any triangle soup: `vertices` (n, 3), and `faces` (m, 3) of vertex numbers. Both are copied.

    A closed mesh is a solid, so a shape wholly inside it collides with it. Several shells make up
    their union, but a shell that lies within another and is wound against it is a cavity. Pass
    `solid=False` for a room or a container, and `solid=True` to fill a mesh that has holes, which
    is not exact.
    With `vertices` on a GPU, the mesh is built there. `at` places it without a copy.

    >>> corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> Mesh(corners, [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    Mesh(4 vertices, 4 faces, solid)
    """

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        solid: bool | None = None,
        workers: int | None = None,
    ) -> None:
        self._solid = None if solid is None else flag(solid, "solid")
        self._device = device_of(vertices)
        workers = worker_limit(workers)
        self._held: Any = None if self._device else packed_mesh(vertices, faces, self._solid)
        if self._held is None:
            with session(self._device):
                self._held = self._built(vertices, faces, workers)
            _warn_if_faceless(self._held)

    @property
    def _state(self) -> Snapshot | DeviceSnapshot:
        held = self._held
        return held.snapshot() if type(held) is PackedMesh else held

    def update(
        self, vertices: ArrayLike, faces: ArrayLike | None = None, *, workers: int | None = None
    ) -> None:
        """Deform the mesh in place. With `faces`, cut, tear or remesh it.

        The tree is refitted, and rebuilt once deformation has spoiled it. Placed shapes and scenes
        see the change at their next query. Whether the mesh is closed, and which faces make up each
        of its shells, is decided anew only when faces are given.
        """
        workers = worker_limit(workers)
        with session(self._device):
            if faces is None:
                old = self._state
                points, extent = read_vertices(vertices, "vertices", self._device)
                if len(points) != len(old.vertices):
                    raise InputError(
                        f"vertices has {len(points)} rows, but the mesh has {len(old.vertices)};"
                        " to change their number, give faces too"
                    )
                state = old.moved(points, extent, workers)
            else:
                state = self._built(vertices, faces, workers)
                _warn_if_faceless(state)
        with STATE_LOCK:
            self._held = state
            self._faceting = self._faceting if faces is None else 0.0
            for store in vars(self).get("_watchers", ()):
                store._note_update(self)

    def to(self, device: Any) -> "Mesh":
        """A copy on "cuda", "cuda:1" or "cpu", or the mesh itself if it is there already."""
        target = device_named(device)
        if target is self._device:
            return self
        copy = object.__new__(Mesh)
        if target is None or self._device is not None:
            copy.__setstate__(self.__getstate__() | {"device": name_of(target)})
            return copy
        with target.session():
            held = resident(target, self._snapshot)  # which spares building the tree again
        vars(copy).update(_device=target, _solid=self._solid, _faceting=self._faceting, _held=held)
        return copy

    def moving_to(self, vertices: ArrayLike) -> Deformation:
        """The motion in which each vertex goes in a straight line to its row of `vertices`.

        It is an operand of `time_of_impact` and `impacts`, and has the vertices as `start` and
        `end`. The mesh does not change, and a later `update` leaves the motion alone.
        """
        start = cast(Mesh, self._frozen())
        with session(self._device):
            end, _ = read_vertices(vertices, "vertices", self._device)
        if len(end) != len(start._state.vertices):
            raise InputError(
                f"vertices has {len(end)} rows, but the mesh has {len(start._state.vertices)}"
            )
        return Deformation(start, end)

    def _built(self, vertices: Any, faces: Any, workers: int | None) -> Snapshot | DeviceSnapshot:
        device = self._device
        points, extent = read_vertices(vertices, "vertices", device)
        corners = read_faces(faces, len(points), device)
        if device is None:
            return take_snapshot(points, extent, corners, self._solid, workers)
        return take_device_snapshot(device, points, scale_for(extent), corners, self._solid)

    def _exposed(self, array: Array) -> Array:
        """CuPy has no read-only views, so a GPU's array is copied."""
        with session(self._device):
            return read_only(array) if self._device is None else array.copy()

    @property
    def device(self) -> str:
        """Where the mesh is, and its queries run: "cpu", or "cuda:0", say."""
        return name_of(self._device)

    @property
    def vertices(self) -> Float64Array:
        """(n, 3), read-only."""
        return self._exposed(self._state.vertices)

    @property
    def faces(self) -> Int64Array:
        """(m, 3), read-only."""
        return self._exposed(self._state.connectivity.wide_faces)

    @property
    def edges(self) -> Int64Array:
        """(k, 2), read-only: each edge once, as sorted pairs of vertex numbers in sorted order."""
        return self._exposed(self._state.connectivity.edges)

    @property
    def bounds(self) -> Float64Array:
        """(2, 3), read-only: the lower and upper corner of the box round the faces."""
        return self._exposed(self._state.bounds)

    @property
    def closed(self) -> bool:
        """Whether each edge has an even number of faces, with equal positions welded."""
        return self._state.connectivity.topology.closed

    @property
    def solid(self) -> bool:
        """Whether the inside belongs to the shape."""
        return self._state.solid

    @property
    def degenerate_faces(self) -> Int64Array:
        """(k,), read-only: the faces whose area is exactly zero."""
        return self._exposed(self._state.degenerate_faces)

    @property
    def duplicate_faces(self) -> Int64Array:
        """(k, 2), read-only: a face, and a later one with the same three positions in any order.

        The first column is the earliest such face, so the second lists just the ones to drop.
        """
        return self._exposed(self._state.duplicate_faces)

    @property
    def _snapshot(self) -> Snapshot:
        """The current state, for code that runs only on the CPU."""
        state = self._state
        if not isinstance(state, Snapshot):
            raise not_on_gpu("the mesh")
        return state

    def _record(self) -> tuple[Array, object]:
        snapshot: Any = self._state if self._device is None else self._snapshot  # spares a call
        return snapshot.record, snapshot

    def _handle(self, of_scene: bool = True) -> Any:
        if self._device is not None:
            return None
        held = self._held
        return held.record_address, IDENTITY, LONE_HEADER, True, held

    def _copy_on(self, device: Device) -> tuple[Array, object]:
        snapshot = resident(device, self._state)
        return snapshot.wide_tree.record, snapshot

    def _table_on(self, device: Device) -> Table:
        return cast(DeviceSnapshot, self._state).table()

    def __repr__(self) -> str:
        state, where = self._state, "" if self._device is None else f", on {self.device}"
        kind = "solid" if state.solid else "surface"
        return f"Mesh({len(state.vertices)} vertices, {len(state.faces)} faces, {kind}{where})"

    def __getstate__(self) -> dict[str, Any]:
        state = self._state
        closed, oriented, _, shells = state.connectivity.topology
        return stamped(
            vertices=host_array(self._device, state.vertices),
            faces=host_array(self._device, state.faces),
            solid=self._solid,
            closed=closed,
            oriented=oriented,
            shells=None if shells is None else tuple(shells),
            faceting=self._faceting,
            device=self.device,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        self._device = device = device_named(state["device"])
        self._solid, self._faceting = state["solid"], state.get("faceting", 0.0)
        with session(device):
            vertices = state["vertices"] if device is None else device.xp.asarray(state["vertices"])
            built = self._built(vertices, state["faces"], None)
        if "shells" in state:
            shells = None if state["shells"] is None else Shells(*state["shells"])
        else:  # version 1 stored none
            shells = built.connectivity.topology.shells if state["closed"] else None
        # These were decided when the faces were given, perhaps for other vertices.
        self._held = built.decided(state["closed"], state["oriented"], shells)


def _warn_if_faceless(state: Snapshot | DeviceSnapshot) -> None:
    if len(state.vertices) and not len(state.faces):
        warnings.warn(
            "this mesh has vertices but no faces, so it collides with nothing: a mesh is only its"
            " faces. For points, use spheres, as in carom.sphere_pairs or carom.Sphere(radius).at("
            "position=points)",
            stacklevel=3,
        )
