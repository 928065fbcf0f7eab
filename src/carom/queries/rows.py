"""Pair points or rays with the poses of a shape, and work through them in chunks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from carom.runtime.arrays import Float64Array
from carom.runtime.checks import check_coordinates, float_array, with_shape
from carom.runtime.errors import InputError
from carom.runtime.threads import finish_spans, spans

# In nodes and faces visited: the few milliseconds after which a kernel lets Ctrl-C in.
BUDGET = 200_000
_ROWS_PER_SPAN = 4096


def paired_rows(
    batch: int | None,
    read: Callable[[Any, str], Float64Array] = float_array,
    check: Callable[[Float64Array, str], float] = check_coordinates,
    /,
    **given: Any,
) -> list[Float64Array]:
    """Each named value as (n, 3) coordinates. One row serves every row of the others."""
    arrays = {}
    for name, value in given.items():
        array = read(value, name)
        arrays[name] = with_shape(array[None] if array.shape == (3,) else array, name, 3)
        check(arrays[name], name)
    count, source = batch, f"the shape has {batch} poses"
    for name, array in arrays.items():
        if count is None and len(array) != 1:
            count, source = len(array), f"{name} has {len(array)}"
        if len(array) not in (1, count):
            raise InputError(
                f"{name} has {len(array)} rows and {source}; they are paired row by row"
            )
    rows = 1 if count is None else count
    return [x if len(x) == rows else np.repeat(x, rows, axis=0) for x in arrays.values()]


def for_all_rows(step: Callable[[int, int], int], count: int, workers: int | None) -> None:
    """`step` does some of the rows (start, stop), and returns the first that is left."""
    finish_spans(step, spans(count, _ROWS_PER_SPAN), workers)
