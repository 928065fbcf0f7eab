"""The checks that every reader makes, so that one fault has one wording in all formats."""

from collections.abc import Callable

import numpy as np

from carom.io.messages import quoted
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.errors import InputError

# Names the place in the file of an array's row, such as "line 12" or "face 3".
Locator = Callable[[int], str]


def not_a_number(where: str, word: str, *, whole: bool) -> InputError:
    """The error for a word that stands where a number should."""
    if whole:
        return InputError(f"{where}: expected a whole number, found {quoted(word)}")
    if word.count(",") == 1 and word.partition(",")[2][:1].isdigit():
        return InputError(f"{where}: {quoted(word)} has a decimal comma; save with decimal points")
    return InputError(f"{where}: expected a number, found {quoted(word)}")


def numbers(words: list[str], dtype: type, where: Locator) -> Array:
    """The words as `np.float64` or `np.int64`. Refuse one that is no such number."""
    try:
        return np.array(words, dtype)
    except (ValueError, OverflowError):
        for row, word in enumerate(words):
            try:
                dtype(word)
            except (ValueError, OverflowError):
                raise not_a_number(where(row), word, whole=dtype is np.int64) from None
        raise


def check_count(what: str, declared: int, room: int) -> None:
    """Refuse a declared count that the file has no room for, before anything is allocated."""
    if declared < 0:
        raise InputError(f"the file declares {declared} {what}")
    if declared > room:
        raise InputError(
            f"the file is cut off, or its header is wrong: it declares {declared:,} {what} "
            f"and has room for {max(room, 0):,}"
        )


def check_finite(vertices: Float64Array, where: Locator) -> None:
    """Refuse a vertex with a NaN or an infinite coordinate."""
    finite = np.isfinite(vertices)
    if not finite.all():
        row, axis = np.argwhere(~finite)[0]
        raise InputError(f"{where(row)}: a coordinate is {vertices[row, axis]}, not finite")


def check_indices(indices: Int64Array, vertices: int, where: Locator, *, base: int = 0) -> None:
    """Refuse a flat array of vertex numbers, counted from `base`, if one is out of range."""
    if len(indices) and (indices.min() < base or indices.max() >= vertices + base):
        row = int(np.argmax((indices < base) | (indices >= vertices + base)))
        raise InputError(
            f"{where(row)}: vertex index {indices[row]} is out of range "
            f"for {vertices:,} vertices numbered from {base}"
        )
