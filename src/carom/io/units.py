"""Units of length, and the factors between them."""

from carom.runtime.errors import InputError

# Every unit is a whole number of micrometres, so a factor is rounded only once.
MICROMETRES = {"um": 1, "mm": 1_000, "cm": 10_000, "m": 1_000_000, "in": 25_400, "ft": 304_800}

_METRIC_PREFIXES = {"um": "micro", "mm": "milli", "cm": "centi", "m": ""}
_ALIASES = {
    **{
        prefix + ending: unit
        for unit, prefix in _METRIC_PREFIXES.items()
        for ending in ("metre", "metres", "meter", "meters")
    },
    **dict.fromkeys(("micron", "microns", "\N{GREEK SMALL LETTER MU}m"), "um"),
    **dict.fromkeys(("inch", "inches"), "in"),
    **dict.fromkeys(("foot", "feet"), "ft"),
}


def canonical(unit: str) -> str:
    """The short name of a unit.

    >>> canonical("Millimetres")
    'mm'
    """
    name = str(unit).strip().casefold()
    name = _ALIASES.get(name, name)
    if name not in MICROMETRES:
        raise InputError(f"unknown unit {unit!r}: expected one of {', '.join(MICROMETRES)}")
    return name


def factor(source: str, target: str) -> float:
    """What a length in `source` units is multiplied by to give `target` units.

    >>> factor("inch", "mm")
    25.4
    """
    return MICROMETRES[canonical(source)] / MICROMETRES[canonical(target)]
