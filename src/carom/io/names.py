"""The names of bodies: which ones say nothing, and how repeated ones are told apart."""

import re

# What Open CASCADE and other translators write where the designer gave no name.
_PLACEHOLDER = re.compile(
    r"SOLID|COMPSOLID|COMPOUND|SHELL|FACE|ASSEMBLY|NONE|NAUO\d*|=>.*"
    r"|Open CASCADE STEP translator .*|(?i:next assembly relationship)"
)
_NUMBER = re.compile(r" \(\d+\)(?=/|$)")


def real_name(name: str) -> str:
    """The name, or "" if it is a translator's placeholder.

    >>> real_name("SOLID"), real_name("Solid tyre")
    ('', 'Solid tyre')
    """
    return "" if _PLACEHOLDER.fullmatch(name.strip()) or name.isspace() else name


def unnumbered(path: str) -> str:
    """A name or a path without the numbers of `Names`, which depend on the order of a file.

    >>> unnumbered("frame/leg (2)/bolt (11)")
    'frame/leg/bolt'
    """
    return _NUMBER.sub("", path)


class Names:
    """The names that have been given out."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        """The name itself the first time, and then with " (2)", " (3)" and so on."""
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted} ({self._uses[wanted]})"
        self._uses[name] = 1
        return name
