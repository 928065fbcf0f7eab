"""Sums of products of floats, without any rounding, underflow or overflow.

The sum is one long fixed-point integer that spans every product of three finite float64 values
(Kulisch's long accumulator). Its limbs hold 27 bits each in an int64, so that carries can wait.
"""

import math

import numpy as np

from carom.runtime.arrays import Int64Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float_bits, local_array

_LIMB_BITS = 27
_LIMB_MASK = (1 << _LIMB_BITS) - 1
_LEAST_EXPONENT = -1074  # of the last bit of a subnormal
_SMALLEST = 2.0**_LEAST_EXPONENT

# A factor starts at one of 76 limbs, and a product covers 9 more with its carries. The last two
# entries hold the range of limbs in use; those outside it are not even initialised.
SUM_LENGTH = 3 * 76 + 9 + 2
_START, _STOP = SUM_LENGTH - 2, SUM_LENGTH - 1
_PRODUCT_LIMBS = 9


@inline
def two_difference(a: float, b: float) -> tuple[float, float]:
    """`a - b` rounded, and what the rounding lost (Knuth). The two sum to `a - b` exactly."""
    rounded = a - b
    b_seen = a - rounded
    return rounded, (a - (rounded + b_seen)) + (b_seen - b)


@inline
def clear(total: Int64Array) -> None:
    """Set a sum, an array of `SUM_LENGTH`, to zero."""
    total[_START] = total[_STOP] = 0


@inline
def _limbs(value: float) -> tuple[int, int, int, int]:
    """A float's magnitude in fixed point: the position of its lowest limb, and three limbs."""
    representation = float_bits(value)
    exponent = (representation >> 52) & 0x7FF
    mantissa = representation & ((1 << 52) - 1)
    if exponent:
        mantissa |= 1 << 52
        exponent -= 1
    position = exponent // _LIMB_BITS
    shift = exponent - position * _LIMB_BITS
    upper = mantissa >> (_LIMB_BITS - shift)
    return position, (mantissa << shift) & _LIMB_MASK, upper & _LIMB_MASK, upper >> _LIMB_BITS


@inline
def _cover(total: Int64Array, start: int, stop: int) -> None:
    if total[_START] == total[_STOP]:
        total[_START] = total[_STOP] = start
    while total[_START] > start:
        total[_START] -= 1
        total[total[_START]] = 0
    while total[_STOP] < stop:
        total[total[_STOP]] = 0
        total[_STOP] += 1


@helper
def add_product(total: Int64Array, a: float, b: float, c: float) -> None:
    """Add `a * b * c` to a sum. A call adds under 2^56 to a limb, so a sum has room for 128."""
    if a == 0.0 or b == 0.0 or c == 0.0:
        return
    sign = -1 if float_bits(a) ^ float_bits(b) ^ float_bits(c) < 0 else 1
    position_a, a0, a1, a2 = _limbs(a)
    position_b, b0, b1, b2 = _limbs(b)
    position_c, c0, c1, c2 = _limbs(c)
    position = position_a + position_b + position_c
    _cover(total, position, position + _PRODUCT_LIMBS)
    carry = 0
    for column in (
        a0 * b0,
        a0 * b1 + a1 * b0,
        a0 * b2 + a1 * b1 + a2 * b0,
        a1 * b2 + a2 * b1,
        a2 * b2,
        0,
    ):
        carry += column
        limb = sign * (carry & _LIMB_MASK)
        carry >>= _LIMB_BITS
        total[position] += limb * c0
        total[position + 1] += limb * c1
        total[position + 2] += limb * c2
        position += 1


@helper
def rounded(total: Int64Array) -> float:
    """The sum to a few ulps. It never underflows to zero, so its sign is exact."""
    carry, top = 0, -1
    for position in range(total[_START], total[_STOP]):
        # With limbs in [-2^26, 2^26), the highest nonzero one has the sign of the whole.
        value = total[position] + carry
        carry = (value + (1 << (_LIMB_BITS - 1))) >> _LIMB_BITS
        total[position] = value - (carry << _LIMB_BITS)
        if total[position]:
            top = position
    if top < 0:
        return 0.0
    leading = 0.0
    for position in range(top, top - 4, -1):
        leading *= 2.0**_LIMB_BITS
        if position >= total[_START]:
            leading += total[position]
    result = math.ldexp(leading, (top - 3) * _LIMB_BITS + 3 * _LEAST_EXPONENT)
    return result if result != 0.0 else math.copysign(_SMALLEST, leading)


@helper
def rounded_sum(terms: tuple[float, ...]) -> float:
    """The sum of some finite numbers, with the exact sign."""
    estimate = magnitude = 0.0
    for term in terms:
        estimate, magnitude = estimate + term, magnitude + abs(term)
    if abs(estimate) > len(terms) * 2.0**-53 * magnitude:
        return estimate
    total = local_array(SUM_LENGTH, np.int64)
    clear(total)
    for term in terms:
        add_product(total, term, 1.0, 1.0)
    return rounded(total)
