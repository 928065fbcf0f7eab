"""Exact collision detection: what touches, where, how far apart, and when."""

from carom import elementary, methods
from carom.io.loading import load, load_scene
from carom.queries.box_index import BoxIndex
from carom.queries.collide import collides
from carom.queries.contacts import contacts
from carom.queries.distance import Distance, distance
from carom.queries.element_records import Contacts, Impacts
from carom.queries.field import DistanceField
from carom.queries.impact import impacts, time_of_impact
from carom.queries.intersect import intersections
from carom.queries.intersections import Intersections
from carom.queries.pairs import box_pairs, sphere_pairs
from carom.queries.penetration import Penetration, penetration
from carom.queries.points import Closest, closest_points, contains, signed_distance
from carom.queries.rays import RayHits, raycast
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
    "Closest",
    "Contacts",
    "Convex",
    "Cylinder",
    "Distance",
    "DistanceField",
    "HalfSpace",
    "Impacts",
    "InputError",
    "Intersections",
    "Mesh",
    "Penetration",
    "RayHits",
    "Scene",
    "Sphere",
    "TooManyPairs",
    "box_pairs",
    "closest_points",
    "collides",
    "contacts",
    "contains",
    "distance",
    "elementary",
    "impacts",
    "intersections",
    "load",
    "load_scene",
    "methods",
    "penetration",
    "raycast",
    "self_intersections",
    "signed_distance",
    "sphere_pairs",
    "time_of_impact",
]
