"""`carom spheres`: whether two circles or two spheres overlap."""

import decimal
from decimal import Decimal
from typing import Annotated

import typer

from carom.runtime.checks import MAX_COORDINATE
from carom.runtime.errors import InputError

_MOST_DECIMALS = 400  # more than any float64 needs to be told from the next


def spheres(
    numbers: Annotated[
        list[str],
        typer.Argument(metavar="X1 Y1 [Z1] R1 X2 Y2 [Z2] R2", help="Each centre, then its radius."),
    ],
) -> None:
    """Say whether two circles or spheres overlap, touch or are apart, and by what squares.

    The decimals count exactly as typed, so radii of 0.1 and 0.2 touch at a distance of 0.3.
    """
    if len(numbers) not in (6, 8):
        raise InputError(f"expected 6 numbers for circles or 8 for spheres, not {len(numbers)}")
    values = [_exact(text) for text in numbers]
    *first, first_radius = values[: len(values) // 2]
    *second, second_radius = values[len(values) // 2 :]
    for name, radius in (("R1", first_radius), ("R2", second_radius)):
        if radius < 0:
            raise InputError(f"{name} is {radius}; a radius must not be negative")
    with decimal.localcontext(prec=4 * _MOST_DECIMALS):  # enough that nothing is rounded
        squared = sum(((a - b) ** 2 for a, b in zip(first, second, strict=True)), Decimal())
        limit = (first_radius + second_radius) ** 2
        print(f"squared distance: {squared.normalize():f}")
        print(f"squared sum of radii: {limit.normalize():f}")
    print("overlap" if squared < limit else "touch" if squared == limit else "apart")


def _exact(text: str) -> Decimal:
    try:
        value = Decimal(text)
    except decimal.InvalidOperation:
        raise InputError(f"{text!r} is not a number") from None
    if not value.is_finite() or value.copy_abs() > MAX_COORDINATE:
        raise InputError(f"{text!r} must be finite and at most {MAX_COORDINATE:g} in magnitude")
    if int(value.as_tuple().exponent) < -_MOST_DECIMALS:
        raise InputError(f"{text!r} has more than {_MOST_DECIMALS} decimal places")
    return value
