"""The real roots of integer polynomials up to cubics, and exact signs at those roots.

A root is held as its polynomial and its rank, and never as an interval. So roots that are very
close, or equal, cost no more than others.
"""

import bisect
import struct
from typing import NamedTuple

Polynomial = tuple[int, ...]  # the coefficients, from the constant upwards

_BITS_OF_ONE = 0x3FF << 52  # the floats from 0 to 1 are in the order of their bits


class Root(NamedTuple):
    """A real root of a polynomial whose leading coefficient is positive."""

    polynomial: Polynomial
    rank: int  # its place among the real roots, from the greatest; a double root has two
    alone: bool  # whether it is the only root that is real


def roots_in_step(polynomial: Polynomial) -> list[Root]:
    """The roots in [0, 1], in rising order. A constant has none, even if it is 0."""
    while polynomial and not polynomial[-1]:
        polynomial = polynomial[:-1]
    if len(polynomial) < 2:
        return []
    if polynomial[-1] < 0:
        polynomial = tuple([-x for x in polynomial])
    alone = len(polynomial) == 2 or _discriminant(polynomial) < 0
    if alone and len(polynomial) == 3:
        return []  # both are complex
    from_zero = sum(_count_roots(polynomial, alone, 0, 1))
    after_one = _count_roots(polynomial, alone, 1, 1)[0]
    return [Root(polynomial, rank, alone) for rank in range(from_zero - 1, after_one - 1, -1)]


def compare(root: Root, top: int, bottom: int) -> int:
    """The sign of `root - top / bottom`, where `bottom` is positive."""
    above, equal = _count_roots(root.polynomial, root.alone, top, bottom)
    return 1 if root.rank < above else 0 if root.rank < above + equal else -1


def float_below(root: Root) -> float:
    """The greatest float that is less than a root in (0, 1]. For the root 0 it is 0."""

    def value(bits: int) -> float:
        return struct.unpack("d", struct.pack("q", bits))[0]

    def reaches(bits: int) -> bool:
        return compare(root, *value(bits).as_integer_ratio()) <= 0

    return value(bisect.bisect_left(range(_BITS_OF_ONE), True, lo=1, key=reaches) - 1)


def sign_at(root: Root, c: int, b: int, a: int = 0) -> int:
    """The sign of `c + b t + a t^2` at a root."""
    if not a:
        if not b:
            return _sign(c)
        return compare(root, -c, b) if b > 0 else -compare(root, c, -b)
    f = root.polynomial
    if len(f) == 2:
        return _sign(_value((c, b, a), -f[0], f[1]))
    if len(f) == 3:  # taking away a multiple of f leaves the value as it is
        return sign_at(root, c * f[2] - a * f[0], b * f[2] - a * f[1])
    # Divide f by the quadratic g: a^2 f = q g + r, with q and r linear. At the root g = -r / q,
    # unless q is 0 there, which makes the root a known fraction.
    q0, q1, square = a * f[2] - b * f[3], a * f[3], a * a
    if quotient := sign_at(root, q0, q1):
        return -quotient * sign_at(root, square * f[0] - q0 * c, square * f[1] - q0 * b - q1 * c)
    return _sign(_value((c, b, a), -q0, q1))


def _count_roots(f: Polynomial, alone: bool, top: int, bottom: int) -> tuple[int, int]:
    """How many real roots are above `top / bottom`, and how many are equal to it.

    Where all roots are real, Descartes' rule is exact: as many are above a point as there are
    changes of sign among the derivatives at that point.
    """
    if alone:
        value = _value(f, top, bottom)
        return value < 0, value == 0
    above, equal, positive = 0, 0, True
    for value in _derivatives(f, top, bottom):
        if value:
            above, equal, positive = above + ((value > 0) != positive), 0, value > 0
        else:
            equal += 1
    return above, equal


def _derivatives(f: Polynomial, top: int, bottom: int) -> tuple[int, ...]:
    """Positive multiples of the derivatives at `top / bottom`, from the linear one down to f."""
    if len(f) == 3:
        lead = f[2] * top
        inner = lead + f[1] * bottom
        return lead + inner, inner * top + f[0] * bottom * bottom
    lead, square = f[3] * top, bottom * bottom
    inner = lead + f[2] * bottom
    middle = inner * top + f[1] * square
    return 2 * lead + inner, (lead + inner) * top + middle, middle * top + f[0] * square * bottom


def _value(f: Polynomial, top: int, bottom: int) -> int:
    """The value at `top / bottom`, times `bottom` to the power of the degree."""
    value, power = f[-1], 1
    for coefficient in f[-2::-1]:
        power *= bottom
        value = value * top + coefficient * power
    return value


def _discriminant(f: Polynomial) -> int:
    """A number that is negative if a quadratic or a cubic has complex roots."""
    if len(f) == 3:
        return f[1] * f[1] - 4 * f[0] * f[2]
    d, c, b, a = f
    return 4 * (b * b - 3 * a * c) * (c * c - 3 * b * d) - (b * c - 9 * a * d) ** 2


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)
