"""Count a ray's crossings shell by shell, in a fixed amount of memory.

A shell needs an entry only while its crossings do not cancel, so a ray through a row of shells has
few at a time. If there are too many, the highest shells are put off to another pass along the ray.
"""

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import int64
from carom.shapes.bodies import CAVITY, INCONSISTENT, WOUND_INWARD

NO_MORE = 2**62  # above every code

# A tally is these three numbers, then the code of each entry's shell, then each entry's sum. The
# pass counts the shells whose codes are from `_FIRST` up to, but without, `_LIMIT`.
_COUNT, _FIRST, _LIMIT, _CODES = range(4)
_ENTRIES = 64
_SUMS = _CODES + _ENTRIES
TALLY_NUMBERS = _SUMS + _ENTRIES


@inline
def start_pass(tally: Int64Array, first: int) -> None:
    tally[_COUNT], tally[_FIRST], tally[_LIMIT] = 0, first, NO_MORE


@helper
def count_crossing(tally: Int64Array, face_code: int, crossing: int) -> None:
    """Add a crossing, 1 or -1, to the sum of the face's shell."""
    code, entry = face_code & ~WOUND_INWARD, int64(0)
    if not tally[_FIRST] <= code < tally[_LIMIT]:
        return
    while entry < tally[_COUNT] and tally[_CODES + entry] != code:
        entry += 1
    if entry == tally[_COUNT]:
        tally[_CODES + entry], tally[_SUMS + entry], tally[_COUNT] = code, 0, entry + 1
    total = tally[_SUMS + entry] + crossing
    tally[_SUMS + entry] = total & 1 if code & INCONSISTENT else total
    if tally[_SUMS + entry] == 0:
        _remove(tally, entry)
    elif tally[_COUNT] == _ENTRIES:
        for k in range(_ENTRIES):
            entry = k if tally[_CODES + k] > tally[_CODES + entry] else entry
        tally[_LIMIT] = tally[_CODES + entry]
        _remove(tally, entry)


@inline
def _remove(tally: Int64Array, entry: int) -> None:
    last = tally[_COUNT] = tally[_COUNT] - 1
    tally[_CODES + entry], tally[_SUMS + entry] = tally[_CODES + last], tally[_SUMS + last]


@inline
def finish_pass(tally: Int64Array) -> tuple[int, int]:
    """The pass's solid shells round the point less its cavities, and where the next pass starts."""
    layers = int64(0)
    for k in range(tally[_COUNT]):
        layers += abs(tally[_SUMS + k]) * (-1 if tally[_CODES + k] & CAVITY else 1)
    return layers, tally[_LIMIT]
