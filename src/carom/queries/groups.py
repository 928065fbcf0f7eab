"""Read the `groups` option: an integer label for each row or vertex, negative for none."""

from typing import TYPE_CHECKING, Any

import numpy as np

from carom.runtime.arrays import Int32Array, Int64Array
from carom.runtime.checks import integer_array
from carom.runtime.errors import InputError

if TYPE_CHECKING:
    from carom.gpu.device import Device


def read_groups(
    groups: Any, counts: list[int], noun: str, device: "Device | None" = None
) -> Int64Array:
    """The labels of one set or two in one array, which is empty if there are none.

    The vertices of two meshes are numbered in one run, so theirs may also come as one array.
    """
    if groups is None:
        return (np if device is None else device.xp).empty(0, np.int64)
    given = [("groups", groups, sum(counts))]
    if len(counts) == 2 and _is_two_arrays(groups):
        given = [(f"groups[{k}]", groups[k], counts[k]) for k in range(2)]
    elif len(counts) == 2 and noun != "vertices":
        raise InputError("with two sets, groups must be a pair of arrays, one for each set")
    pieces = []
    for name, value, count in given:
        pieces.append(_labels(value, name, device))
        if len(pieces[-1]) != count:
            raise InputError(f"{name} has {len(pieces[-1])} labels for {count} {noun}")
    return np.concatenate(pieces)


def narrowed_labels(labels: Int64Array) -> Int32Array:
    """Other numbers for the same groups, with -1 for none."""
    if labels.max(initial=0) > np.iinfo(np.int32).max:
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    return np.maximum(labels, -1).astype(np.int32)


def _labels(value: Any, name: str, device: "Device | None") -> Int64Array:
    if device is None:
        return integer_array(value, name)
    from carom.gpu.inputs import integers

    return integers(device, value, name)


def _is_two_arrays(groups: Any) -> bool:
    return _has_rows(groups) and len(groups) == 2 and all(map(_has_rows, groups))


def _has_rows(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
