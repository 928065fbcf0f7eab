# The public names. `__init__.py` reads this file, and imports each when it is first used.
# ruff: noqa: TID252

from . import compat as compat
from . import dask as dask
from . import elementary, methods
from . import torch as torch
from .io.loading import load, load_scene
from .io.points import Points
from .io.robots.loading import load_robot
from .queries.box_index import BoxIndex
from .queries.collide import collides
from .queries.contacts import contacts
from .queries.distance import distance
from .queries.field import DistanceField
from .queries.impact import first_impact, impacts, time_of_impact
from .queries.intersections import intersections
from .queries.manifolds import manifolds
from .queries.neighbors import neighbors
from .queries.pairs import box_pairs, sphere_pairs
from .queries.penetration import penetration
from .queries.points import closest_points, contains, signed_distance
from .queries.rays import raycast
from .queries.self_intersections import self_intersections
from .results.clash import Clash
from .results.distance import Distance, Penetration
from .results.element_pairs import Contacts, Impacts
from .results.impact import Impact
from .results.intersections import Intersections
from .results.manifolds import Manifolds
from .results.neighbors import Neighbors
from .results.points import Closest, RayHits
from .robot.robot import Robot
from .runtime.errors import CaromError, InputError, TooManyPairs
from .scene.scene import Scene
from .shapes.convex import Box, Capsule, Cone, Convex, Cylinder, Ellipsoid, HalfSpace, Sphere
from .shapes.ground.curves import Curves
from .shapes.ground.height_field import HeightField
from .shapes.ground.voxels import Voxels
from .shapes.mesh import Mesh

__version__: str

__all__ = [
    "Box",
    "BoxIndex",
    "Capsule",
    "CaromError",
    "Clash",
    "Closest",
    "Cone",
    "Contacts",
    "Convex",
    "Curves",
    "Cylinder",
    "Distance",
    "DistanceField",
    "Ellipsoid",
    "HalfSpace",
    "HeightField",
    "Impact",
    "Impacts",
    "InputError",
    "Intersections",
    "Manifolds",
    "Mesh",
    "Neighbors",
    "Penetration",
    "Points",
    "RayHits",
    "Robot",
    "Scene",
    "Sphere",
    "TooManyPairs",
    "Voxels",
    "box_pairs",
    "closest_points",
    "collides",
    "contacts",
    "contains",
    "distance",
    "elementary",
    "first_impact",
    "impacts",
    "intersections",
    "load",
    "load_robot",
    "load_scene",
    "manifolds",
    "methods",
    "neighbors",
    "penetration",
    "raycast",
    "self_intersections",
    "signed_distance",
    "sphere_pairs",
    "time_of_impact",
]
