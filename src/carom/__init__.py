"""Exact collision detection: what touches, where, how far apart, and when."""

from carom import elementary, methods
from carom.queries.collide import collides
from carom.queries.intersect import Intersections, intersections
from carom.runtime.errors import CaromError, InputError, TooManyPairs
from carom.shapes.mesh import Mesh

__version__ = "0.1.0"

__all__ = [
    "CaromError",
    "InputError",
    "Intersections",
    "Mesh",
    "TooManyPairs",
    "collides",
    "elementary",
    "intersections",
    "methods",
]
