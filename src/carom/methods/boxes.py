"""The methods that serve only boxes. Their searches are in `broad`."""

from dataclasses import dataclass

from carom.methods.method import Method


@dataclass(frozen=True)
class Sweep(Method):
    """For boxes: sweep and prune along one axis."""


@dataclass(frozen=True)
class Grid(Method):
    """For boxes: an adaptive grid, whose full cells are split 4 ways along each axis."""
