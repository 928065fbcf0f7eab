"""A signed distance sampled on a grid, for many points against one rigid shape."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.backends.cpu.points.field import FieldGrid, interpolate
from carom.backends.select import CPU
from carom.backends.union_distance import distances_to_outside
from carom.geometry.convex.kinds import HALF_SPACE
from carom.queries.points import closest_points, signed_distance
from carom.queries.reading.operands import paired_rows
from carom.runtime.arrays import Float64Array, read_only
from carom.runtime.checks import MAX_COORDINATE, integer, length, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.runtime.threads import parallel_map, spans
from carom.shapes.base import STATE_LOCK
from carom.shapes.body_bounds import body_boxes, without_shafts
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_instance
from carom.shapes.shape import Placed, Shape
from carom.shapes.topology.welding import find_topology
from carom.shapes.union.skin_mesh import kept_skin

MAX_SAMPLES = 2**28  # a gibibyte of float32

_DEFAULT_PADDING = 1 / 8  # of the shape's longest side
_POINTS_PER_SPAN = 1 << 16
_SAMPLES_PER_SPAN = 1 << 14
# The distance changes no faster than the point moves. So a weighted mean of a cell's corners is
# off by at most the root of their mean squared distance, which peaks in the middle of the cell.
_CELL_ERROR = math.sqrt(3) / 2
_SAMPLE_ERROR = 2.0**-23  # of the largest sample: float32, and the 1e-9 of `signed_distance`
_PLACE_ERROR = 2.0**-47  # of the coordinates: the rounding of a sample's place and of a point's


class DistanceField:
    """The signed distance to a shape as it is now, interpolated between samples.

    The grid covers the shape's box and `padding` round it, by default an eighth of its longest
    side. `resolution` is the number of samples along the grid's longest side. A point outside the
    grid is measured against the shape itself, which is slower and keeps `error` true everywhere.

    >>> import carom
    >>> field = DistanceField(carom.Sphere(1), resolution=32)
    >>> bool(abs(field([[0.5, 0, 0]])[0] + 0.5) <= field.error < 0.1)
    True
    """

    def __init__(
        self,
        mesh: Any,
        *,
        resolution: int = 128,
        padding: float | None = None,
        workers: int | None = None,
    ) -> None:
        resolution, workers = integer(resolution, "resolution", 2), worker_limit(workers)
        shape, pose = as_instance(mesh, "mesh")
        if shape._kind == HALF_SPACE:
            raise InputError("a HalfSpace has no box to sample; use signed_distance")
        with STATE_LOCK:
            self._shape = Placed(shape._frozen(), pose[None].copy(), None)
        padding = None if padding is None else length(padding, "padding")
        self._grid = _blank_grid(self._shape, resolution, padding)
        self._fill(workers)
        self._error = self._error_bound()

    def __call__(self, points: ArrayLike, *, workers: int | None = None) -> Float64Array:
        """(n,): the signed distance of each of (n, 3) points, to within `error`."""
        rows, distances = self._interpolated(points, 1, workers)
        outside = np.flatnonzero(np.isnan(distances))
        if len(outside):
            distances[outside, 0] = signed_distance(self._shape, rows[outside], workers=workers)
        return distances.reshape(-1)

    def gradient(self, points: ArrayLike, *, workers: int | None = None) -> Float64Array:
        """(n, 3): the gradient of the field, which is short where the distance has a crease."""
        rows, slopes = self._interpolated(points, 3, workers)
        outside = np.flatnonzero(np.isnan(slopes[:, 0]))
        if len(outside):
            slopes[outside] = closest_points(self._shape, rows[outside], workers=workers).gradient
        return slopes

    @property
    def error(self) -> float:
        """No value of the field, at any point, is further than this from `signed_distance`."""
        return self._error

    @property
    def bounds(self) -> Float64Array:
        """(2, 3), read-only: the lower and upper corner of the grid."""
        samples, lower, spacing = self._grid
        if not samples.size:
            return read_only(np.outer([np.inf, -np.inf], np.ones(3)))
        return read_only(np.add(lower, np.outer([0, spacing], np.subtract(samples.shape, 1))))

    def _interpolated(
        self, points: ArrayLike, columns: int, workers: int | None
    ) -> tuple[Float64Array, Float64Array]:
        (rows,) = paired_rows(CPU, None, points=points)
        results = np.empty((len(rows), columns))
        step = partial(interpolate, self._grid, rows, results)
        parallel_map(lambda x: step(*x), spans(len(rows), _POINTS_PER_SPAN), worker_limit(workers))
        return rows, results

    def _fill(self, workers: int | None) -> None:
        kept_skin(self._shape._table().owners[0])  # or each thread would find it anew
        parallel_map(self._sample, spans(self._grid.samples.size, _SAMPLES_PER_SPAN), workers)

    def _sample(self, span: tuple[int, int]) -> None:
        samples, lower, spacing = self._grid
        steps = np.stack(np.unravel_index(np.arange(*span), samples.shape), axis=1)
        # A sample may fall in the crack that rounding leaves between two shells that share a face.
        # It would stand for a whole cell of points that are deep inside.
        crack = _PLACE_ERROR * float(np.abs(self.bounds).max())
        points = np.ascontiguousarray(steps * spacing + lower)
        distances = distances_to_outside(CPU, self._shape._table(), points, 1, crack)
        samples.reshape(-1)[slice(*span)] = distances / spacing

    def _error_bound(self) -> float:
        samples, _, spacing = self._grid
        largest = float(max(samples.max(initial=0), -samples.min(initial=0)))
        cells = _CELL_ERROR + _SAMPLE_ERROR * (largest + max(samples.shape))
        if _is_solid_with_holes(self._shape._shape):
            cells += 2 * largest  # across a hole the distance jumps from inside to outside
        extent = float(np.abs(self.bounds).max()) if samples.size else 0.0
        return cells * spacing + _PLACE_ERROR * extent

    def __repr__(self) -> str:
        counts = "×".join(map(str, self._grid.samples.shape))
        return f"DistanceField({counts} samples, error {self._error:.3g})"

    def __getstate__(self) -> dict[str, Any]:
        return stamped(shape=self._shape, **self._grid._asdict())

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        samples = np.require(state["samples"], np.float32, ["C", "A", "W"])
        self._shape, self._grid = (
            state["shape"],
            FieldGrid(samples, state["lower"], state["spacing"]),
        )
        if state["version"] == 1 and kept_skin(self._shape._table().owners[0]) is not None:
            self._grid = self._grid._replace(samples=samples.copy())
            self._fill(None)  # the samples were measured to buried faces
        self._error = self._error_bound()


def _is_solid_with_holes(shape: Shape) -> bool:
    """Whether the sign can jump. A mesh counts as closed even after an update opens its seams."""
    if not isinstance(shape, Mesh) or not shape.solid:
        return False
    connectivity = shape._snapshot.connectivity
    if connectivity.inherited is None:
        return not shape.closed
    return not (shape.closed and find_topology(connectivity.faces, connectivity.welded).closed)


def _blank_grid(shape: Placed, resolution: int, padding: float | None) -> FieldGrid:
    bodies = shape._table().bodies
    if bodies.shapes["face_count"][0] == 0:
        return FieldGrid(np.empty((0, 0, 0), np.float32), (0.0, 0.0, 0.0), 1.0)
    lower, upper = body_boxes(without_shafts(bodies), 0.0).reshape(2, 3)
    sides = upper - lower
    sides += 2 * (_DEFAULT_PADDING * sides.max() if padding is None else padding)
    counts = [max(math.ceil(x / sides.max() * (min(resolution, 2**53) - 1)), 1) + 1 for x in sides]
    if math.prod(counts) > MAX_SAMPLES:
        raise InputError(
            f"resolution {resolution} needs {math.prod(counts):,} samples;"
            f" the limit is {MAX_SAMPLES:,}"
        )
    spacing = max(float(sides.max()) / (resolution - 1), 2.0**-1020)
    middle, half = (lower + upper) / 2, np.subtract(counts, 1) * spacing / 2
    if (np.abs(middle) + half).max() >= MAX_COORDINATE:
        raise InputError(f"the grid would reach beyond {MAX_COORDINATE:g}, the largest coordinate")
    return FieldGrid(np.empty(counts, np.float32), tuple((middle - half).tolist()), spacing)
