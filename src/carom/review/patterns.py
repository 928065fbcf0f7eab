"""Which bodies, and which pairs of them, the patterns of a check choose."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from carom.review.options import CheckOptions, PatternPairs
from carom.runtime.arrays import BoolArray, Int64Array
from carom.runtime.errors import InputError


def matches(pattern: str, name: str, path: str) -> bool:
    """A pattern matches a name. One with a "/" also matches a path, from any level down.

    A name or a path matches itself too, whatever brackets it holds.

    >>> [matches(x, "pin", "robot/arm:1/pin:2") for x in ("p*", "arm*", "arm*/*", "rm:1/*")]
    [True, False, True, False]
    """
    if name == pattern or fnmatchcase(name, pattern):
        return True
    path, tail = f"/{path}", f"/{pattern}"
    return "/" in pattern and (path.endswith(tail) or fnmatchcase(path, f"*{tail}"))


class Selection:
    """The patterns of some options, matched against the bodies with these names and paths."""

    def __init__(self, options: CheckOptions, names: Sequence[str], paths: Sequence[str]) -> None:
        self._options = options
        patterns = [x for pair in options.ignore + options.between for x in pair]
        self.bodies: dict[str, BoolArray] = {
            pattern: np.array([matches(pattern, *x) for x in zip(names, paths, strict=True)], bool)
            for pattern in patterns + [move.pattern for move in options.move]
        }

    def unmatched(self) -> list[str]:
        return [pattern for pattern, found in self.bodies.items() if not found.any()]

    def require_work(self) -> None:
        """Refuse what would let a check pass for want of anything to check."""
        for pair in self._options.between:
            first, second = (self._some("--between", pattern) for pattern in pair)
            if (first | second).sum() < 2:
                raise InputError(
                    f"--between {' '.join(pair)}: both patterns match the same one body"
                )
        for pattern, _ in self._options.move:
            if self._some("--move", pattern).all():
                raise InputError(f"--move {pattern}: every body would move, so none could stop it")

    def ignores(self, pairs: Int64Array) -> BoolArray:
        """Which of (k, 2) bodies `--ignore` names."""
        return self._named(pairs, self._options.ignore)

    def skips(self, pairs: Int64Array) -> BoolArray:
        """Which of (k, 2) bodies are ignored, or are not between the chosen groups."""
        between = self._options.between
        return self.ignores(pairs) | (bool(between) & ~self._named(pairs, between))

    def _some(self, option: str, pattern: str) -> BoolArray:
        if not self.bodies[pattern].any():
            raise InputError(f"{option}: no body is named like {pattern!r}; --json lists them")
        return self.bodies[pattern]

    def _named(self, pairs: Int64Array, patterns: PatternPairs) -> BoolArray:
        found = np.zeros(len(pairs), np.bool_)
        for first, second in patterns:
            found |= (self.bodies[first][pairs] & self.bodies[second][pairs[:, ::-1]]).any(axis=1)
        return found
