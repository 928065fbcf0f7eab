"""Check the boxes, spheres and options of a search for pairs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from carom.broad.boxes import MAX_BOXES
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.checks import (
    MAX_COORDINATE,
    check_coordinates,
    first_row,
    flag,
    float_array,
    integer,
    length,
    real_array,
    worker_limit,
)
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.errors import InputError
from carom.runtime.threads import parallel_map, spans

_ROWS_PER_CHUNK = 1 << 18
_LEAST_PERIOD = 1e-290  # so that a padding of some ulps of it does not underflow


class Options(NamedTuple):
    margin: float
    touching: bool
    groups: Any  # `groups` and `period` are read once the sets are known
    period: Any
    sort: bool
    max_pairs: int
    workers: int | None


def read_options(
    margin: Any, touching: Any, groups: Any, period: Any, sort: Any, max_pairs: Any, workers: Any
) -> Options:
    return Options(
        length(margin, "margin"),
        flag(touching, "touching"),
        groups,
        period,
        flag(sort, "sort"),
        integer(max_pairs, "max_pairs", 0),
        worker_limit(workers),
    )


def _counted_floats(
    value: Any,
    name: str,
    reals: Callable[[Any, str], Array] = real_array,
    floats: Callable[[Any, str], Float64Array] = float_array,
) -> Float64Array:
    """The value as float64. Too many rows are refused before they are copied."""
    array = reals(value, name)
    check_box_count(len(array) if array.ndim else 0)
    return floats(array, name)


def read_boxes(value: Any, name: str, workers: int | None) -> Float64Array:
    """The value as checked (n, 2d) bounds, perhaps the caller's memory. `[]` gives (0, 0)."""
    given = _counted_floats(value, name)
    boxes = box_rows(given, name)
    faults = parallel_map(
        lambda span: _first_fault(boxes, *span), spans(len(boxes), _ROWS_PER_CHUNK), workers
    )
    for row in faults:
        if row >= 0:
            raise InputError(f"{name}: row {row} is {given[row].tolist()}; {_fault(boxes[row])}")
    return boxes


def box_rows(given: Float64Array, name: str) -> Float64Array:
    if given.shape == (0,):
        return given.reshape(0, 0)
    if given.ndim < 2 or given.shape[1:] not in ((2, 2), (2, 3), (4,), (6,)):
        raise InputError(
            f"{name} must have shape (n, 2, d) or (n, 2 * d), with d = 2 or 3, not {given.shape}"
        )
    return given.reshape(len(given), given.shape[-1] * (given.ndim - 1))


def _fault(box: Float64Array) -> str:
    lower, upper = box.reshape(2, -1)
    if np.isnan(box).any():
        return "a bound must not be NaN"
    if (lower > upper).any():
        return f"the lower corner is above the upper along {'xyz'[np.argmax(lower > upper)]}"
    return f"a bound must be infinite or at most {MAX_COORDINATE:g} in magnitude"


@inline
def is_faulty(boxes: Float64Array, row: int) -> bool:
    sides = boxes.shape[1] >> 1
    for axis in range(sides):
        lower, upper = boxes[row, axis], boxes[row, axis + sides]
        if not -MAX_COORDINATE <= lower <= upper <= MAX_COORDINATE:
            too_large = MAX_COORDINATE < abs(lower) < np.inf or MAX_COORDINATE < abs(upper) < np.inf
            if too_large or not lower <= upper:
                return True
    return False


@kernel
def _first_fault(boxes: Float64Array, start: int, stop: int) -> int:
    for row in range(start, stop):
        if is_faulty(boxes, row):
            return row
    return -1


def read_points(
    value: Any,
    name: str,
    reals: Callable[[Any, str], Array],
    floats: Callable[[Any, str], Float64Array],
    check: Callable[[Float64Array, str], float],
) -> Float64Array:
    """The value as checked (n, d) points, perhaps the caller's memory. `[]` gives (0, 0)."""
    points = _counted_floats(value, name, reals, floats)
    if points.shape == (0,):
        points = points.reshape(0, 0)
    elif points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"{name} must have shape (n, 2) or (n, 3), not {points.shape}")
    check(points, name)
    return points


def read_balls(
    centers: Any,
    radii: Any,
    prefix: str,
    reals: Callable[[Any, str], Array] = real_array,
    floats: Callable[[Any, str], Float64Array] = float_array,
    check: Callable[[Float64Array, str], float] = check_coordinates,
) -> tuple[Float64Array, Float64Array]:
    """Check and return (n, d) centres, and one radius for all or one per centre."""
    points = read_points(centers, f"{prefix}centers", reals, floats, check)
    sizes = _counted_floats(radii, f"{prefix}radii", reals, floats)
    if sizes.ndim == 0:
        length(sizes.item(), f"{prefix}radii")
        return points, sizes.reshape(1)
    if sizes.shape != (len(points),):
        raise InputError(
            f"{prefix}radii must be one number or have shape ({len(points)},), not {sizes.shape}"
        )
    if len(sizes) and not (sizes.min() >= 0 and sizes.max() <= MAX_COORDINATE):
        row = first_row(~((sizes >= 0) & (sizes <= MAX_COORDINATE)))
        raise InputError(
            f"{prefix}radii: row {row} is {float(sizes[row])};"
            f" a radius must be from 0 to {MAX_COORDINATE:g}"
        )
    return points, sizes


def common_dimensions(sets: dict[str, Float64Array], columns_per_axis: int) -> int:
    """The dimension that the named sets share, or 0 if all are empty lists, which fit any."""
    found = {
        name: array.shape[1] // columns_per_axis for name, array in sets.items() if array.shape[1]
    }
    if len(set(found.values())) > 1:
        raise InputError(" but ".join(f"{name} is in {d}D" for name, d in found.items()))
    check_box_count(sum(map(len, sets.values())))
    return max(found.values(), default=0)


def check_box_count(count: int) -> None:
    if count > MAX_BOXES:
        raise InputError(f"there are {count:,} rows in all; the limit is {MAX_BOXES:,}")


def read_period(period: Any, dimensions: int) -> Float64Array | None:
    """The length of the domain along each axis, or None if every axis is open."""
    if period is None:
        return None
    lengths = float_array(period, "period")
    if lengths.ndim and lengths.shape not in ([(dimensions,)] if dimensions else [(2,), (3,)]):
        raise InputError(
            f"period must be one number or one for each axis, not of shape {lengths.shape}"
        )
    if not (((lengths >= _LEAST_PERIOD) & (lengths <= MAX_COORDINATE)) | (lengths == np.inf)).all():
        raise InputError(
            f"period is {lengths.tolist()}; each length must be from {_LEAST_PERIOD:g} to"
            f" {MAX_COORDINATE:g}, or inf for an open axis"
        )
    return (
        np.broadcast_to(lengths, dimensions) if dimensions and np.isfinite(lengths).any() else None
    )


def _widest_reach(halves: list[Float64Array], margin: float) -> float:
    if len(halves) == 2:
        return sum(float(half.max()) for half in halves) + margin
    return sum(np.partition(halves[0], len(halves[0]) - 2)[-2:].tolist()) + margin


def fits_half_period(halves: list[Float64Array], margin: float, period: float) -> bool:
    """Whether, with these half-widths, no two rows can meet through more than one image."""
    # The factor covers the rounding of the sum.
    return _widest_reach(halves, margin) * (1 + 2.0**-50) < period / 2


def check_half_period(halves: list[Float64Array], margin: float, period: float, axis: int) -> None:
    if not fits_half_period(halves, margin, period):
        max_distance = _widest_reach(halves, margin)
        rows = " and ".join(str(int(np.argmax(half))) for half in halves)
        raise InputError(
            f"period is {period} along {'xyz'[axis]}, but the widest rows (see row {rows}) and the"
            f" margin reach {max_distance}; that must be less than half a period"
        )
