"""Exact collision detection: what touches, where, how far apart, and when."""

from carom import elementary, methods
from carom.io.loading import load, load_scene
from carom.queries.box_index import BoxIndex
from carom.queries.collide import collides
from carom.queries.distance import Distance, distance
from carom.queries.intersect import intersections
from carom.queries.intersections import Intersections
from carom.queries.pairs import box_pairs, sphere_pairs
from carom.queries.penetration import Penetration, penetration
from carom.queries.self_intersect import self_intersections
from carom.runtime.errors import CaromError, InputError, TooManyPairs
from carom.scene.scene import Scene
from carom.shapes.convex import Box, Capsule, Convex, Cylinder, HalfSpace, Sphere
from carom.shapes.mesh import Mesh

__version__ = "0.1.0"

__all__ = [
    "Box",
    "BoxIndex",
    "Capsule",
    "CaromError",
    "Convex",
    "Cylinder",
    "Distance",
    "HalfSpace",
    "InputError",
    "Intersections",
    "Mesh",
    "Penetration",
    "Scene",
    "Sphere",
    "TooManyPairs",
    "box_pairs",
    "collides",
    "distance",
    "elementary",
    "intersections",
    "load",
    "load_scene",
    "methods",
    "penetration",
    "self_intersections",
    "sphere_pairs",
]
