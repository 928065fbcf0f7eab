"""What differs between boxes and spheres: how a chunk is read, bounded and searched.

Bounds only decide which regions get a row. Two rows that pair have bounds that overlap, and each
region runs the single-machine search on the numbers as they were given.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from carom.broad.inputs import read_balls, read_boxes
from carom.broad.periodic import wrapped
from carom.queries.pairs import box_pairs, sphere_pairs
from carom.runtime.arrays import Float64Array, Int64Array

# Of a period. A wrapped bound is within 1.5 periods of 0, and has been rounded at most four times.
_PADDING = 2.0**-49


@dataclass(frozen=True)
class ShapeKind:
    """A kind of shape, of which each is one row of float64 numbers."""

    options: dict[str, Any]  # of the single-machine search
    period: Float64Array | None

    def read(self, side: int, *chunks: Any) -> Float64Array:
        """The checked rows of a chunk of the first set (`side` 0) or of the second."""
        raise NotImplementedError

    def half_widths(self, rows: Float64Array, axis: int) -> Float64Array:
        raise NotImplementedError

    def pairs(self, sets: list[Float64Array], groups: Any) -> Int64Array:
        raise NotImplementedError

    def _corners(self, rows: Float64Array) -> tuple[Float64Array, Float64Array]:
        """New arrays of wrapped corners. The upper has the margin, and rounding keeps its order."""
        raise NotImplementedError

    @property
    def periodic_axes(self) -> list[int]:
        return [] if self.period is None else np.flatnonzero(np.isfinite(self.period)).tolist()

    @property
    def limited_axes(self) -> list[int]:
        """The axes along which the widest rows must be less than half a period."""
        return []

    def bounds(self, rows: Float64Array) -> Float64Array:
        """The rows' (n, 2d) bounds. One at a periodic seam is infinite, and needs no image."""
        with np.errstate(invalid="ignore"):  # an infinite box in a period is refused later
            lower, upper = self._corners(rows)
        for axis in self.periodic_axes:
            length = self.period[axis]  # type: ignore[index]
            start, end = lower[:, axis] - _PADDING * length, upper[:, axis] + _PADDING * length
            inside = (-length < 2 * start) & (2 * end < length)
            lower[:, axis] = np.where(inside, start, -np.inf)
            upper[:, axis] = np.where(inside, end, np.inf)
        return np.hstack([lower, upper])


class BoxKind(ShapeKind):
    """Boxes, whose rows are the lower corner and then the upper."""

    def read(self, side: int, *chunks: Any) -> Float64Array:
        return read_boxes(chunks[0], "other" if side else "boxes", 1)

    @property
    def limited_axes(self) -> list[int]:
        return self.periodic_axes

    def half_widths(self, rows: Float64Array, axis: int) -> Float64Array:
        with np.errstate(invalid="ignore"):
            return (rows[:, axis + rows.shape[1] // 2] - rows[:, axis]) / 2

    def pairs(self, sets: list[Float64Array], groups: Any) -> Int64Array:
        return box_pairs(*sets, groups=groups, period=self.period, sort=False, **self.options)

    def _corners(self, rows: Float64Array) -> tuple[Float64Array, Float64Array]:
        lower, upper = np.hsplit(rows, 2)
        lower = lower.copy() if self.period is None else wrapped(lower, self.period)
        upper = upper + self.options["margin"]
        for axis in self.periodic_axes:
            width = 2 * self.half_widths(rows, axis)
            upper[:, axis] = lower[:, axis] + width + self.options["margin"]
        return lower, upper


class SphereKind(ShapeKind):
    """Spheres, whose rows are the centre and then the radius."""

    def read(self, side: int, *chunks: Any) -> Float64Array:
        centers, radii = read_balls(chunks[0], chunks[1], "other's " if side else "")
        return np.column_stack([centers, np.broadcast_to(radii, len(centers))])

    def pairs(self, sets: list[Float64Array], groups: Any) -> Int64Array:
        first, *rest = [(rows[:, :-1], rows[:, -1]) for rows in sets]
        return sphere_pairs(
            *first, *rest, groups=groups, period=self.period, sort=False, **self.options
        )

    def _corners(self, rows: Float64Array) -> tuple[Float64Array, Float64Array]:
        centers, radii = rows[:, :-1], rows[:, -1:]
        centers = centers if self.period is None else wrapped(centers, self.period)
        return centers - radii, centers + np.nextafter(radii + self.options["margin"], np.inf)
