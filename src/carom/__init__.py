"""Exact collision detection: what touches, where, how far apart, and when."""

from carom import elementary, methods
from carom.queries.box_index import BoxIndex
from carom.queries.collide import collides
from carom.queries.intersect import Intersections, intersections
from carom.queries.pairs import box_pairs, sphere_pairs
from carom.runtime.errors import CaromError, InputError, TooManyPairs
from carom.shapes.mesh import Mesh

__version__ = "0.1.0"

__all__ = [
    "BoxIndex",
    "CaromError",
    "InputError",
    "Intersections",
    "Mesh",
    "TooManyPairs",
    "box_pairs",
    "collides",
    "elementary",
    "intersections",
    "methods",
    "sphere_pairs",
]
