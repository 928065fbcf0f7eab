import pytest

from carom.io.units import factor
from carom.runtime.errors import InputError


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("m", "mm", 1000),
        ("mm", "Meters", 0.001),
        ("feet", "inch", 12),
        ("in", "centimetre", 2.54),
        ("micron", "\N{MICRO SIGN}m", 1),
    ],
)
def test_factors(source, target, expected):
    assert factor(source, target) == expected


def test_an_unknown_unit_lists_the_known_ones():
    with pytest.raises(InputError, match="'yd': expected one of um, mm, cm, m, in, ft"):
        factor("mm", "yd")
