"""Read the `groups` option: an integer label for each row or vertex, negative for none."""

from typing import Any

import numpy as np

from carom.backends.interface import Backend
from carom.runtime.arrays import Int64Array
from carom.runtime.errors import InputError


def read_groups(backend: Backend, groups: Any, counts: list[int], noun: str) -> Int64Array:
    """The labels of one set or two in one array, which is empty if there are none.

    The vertices of two meshes are numbered in one run, so their labels may also come as one array.
    """
    if groups is None:
        return backend.xp.empty(0, np.int64)
    given = [("groups", groups, sum(counts))]
    if len(counts) == 2 and _is_two_arrays(groups):
        given = [(f"groups[{k}]", groups[k], counts[k]) for k in range(2)]
    elif len(counts) == 2 and noun != "vertices":
        raise InputError("with two sets, groups must be a pair of arrays, one for each set")
    chunks = []
    for name, value, count in given:
        chunks.append(backend.integers(value, name))
        if len(chunks[-1]) != count:
            raise InputError(f"{name} has {len(chunks[-1])} labels for {count} {noun}")
    return np.concatenate(chunks)


def _is_two_arrays(groups: Any) -> bool:
    return _has_rows(groups) and len(groups) == 2 and all(map(_has_rows, groups))


def _has_rows(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
