"""One question about single poses, answered by a compiled call on what the operands already hold.

Each function takes its arguments unchecked. It returns None unless they are plainly valid and on
the CPU, and the query then goes the usual way, which names any fault. The kernels are those of the
usual way, so the answers are the same.
"""

import ctypes
import math
from functools import partial
from typing import Any

import numpy as np

from carom.backends.closest import closest_record
from carom.backends.cpu.distance.nearest import measure_bodies, measure_convex
from carom.backends.cpu.overlap.lone_meshes import UNDECIDED, meshes_collide
from carom.backends.cpu.points.closest import describe_feet
from carom.backends.cpu.points.nearest_faces import search_faces
from carom.backends.cpu.points.signed import give_signs, mark_held
from carom.backends.cpu.rays import cast_at_scene, cast_at_shape
from carom.backends.cpu.robots import NO_WORLD, follow
from carom.backends.select import CPU
from carom.results.distance import Distance
from carom.results.points import Closest, RayHits
from carom.runtime.checks import MAX_COORDINATE, one_vector
from carom.runtime.compile.shortcut import Shortcut
from carom.shapes.base import STATE_LOCK, Jointed, JointedMotion, Operand
from carom.shapes.bodies import SHAPE_RECORD, lone_table
from carom.shapes.store.indexed import LONE_HEADER
from carom.shapes.union.skin_mesh import kept_skin

_NO_NUMBERS, _NO_VECTORS, _NO_IDS = np.empty(0), np.empty((0, 3)), np.empty((0, 0), np.int64)
_TOUCHING, _UNLIMITED, _FIRST_ROW = np.zeros(1), np.full(1, math.inf), np.zeros(1, np.int64)
_UNREAD = np.empty((1, 3)), np.empty(1, np.bool_)  # written by every thread, and read by none
_convex, _bodies, _meshes = map(Shortcut, (measure_convex, measure_bodies, meshes_collide))
_at_shape, _at_scene = Shortcut(cast_at_shape), Shortcut(cast_at_scene)
_search, _describe = Shortcut(search_faces), Shortcut(describe_feet)
# A frozen dataclass sets each field by a call, which would double the time.
_new, _set = object.__new__, object.__setattr__


def _handles(a: Any, b: Any, at_a: int, at_b: int) -> Any:
    """Both at one moment, if one of them is a lone shape. Two scenes may be worth threads."""
    if not (isinstance(a, Operand) and isinstance(b, Operand)):
        return None
    if at_a or at_b:  # a convex shape never changes
        first = (at_a, a._poses, LONE_HEADER, False, a) if at_a else a._handle()
        second = (at_b, b._poses, LONE_HEADER, False, b) if at_b else b._handle()
        return first and second and (first, second)
    with STATE_LOCK:
        first, second = a._handle(), b._handle()
    if first and second and (first[2] is LONE_HEADER or second[2] is LONE_HEADER):
        return first, second
    return None


def _limits(limit: Any) -> Any:
    if type(limit) not in (float, int) or not limit >= 0:
        return None
    return _UNLIMITED if limit > MAX_COORDINATE else np.array([limit], np.float64)


def collides(a: Any, b: Any, margin: Any) -> bool | None:
    if type(margin) is float and margin == 0.0:
        limits = _TOUCHING
    elif (limits := _limits(margin)) is None or limits is _UNLIMITED:
        return None
    at_a, at_b = getattr(a, "_address", 0), getattr(b, "_address", 0)
    if at_a and at_b:
        gap = _convex.call(
            at_a, a._poses, at_b, b._poses, margin + 0.0, limits, _NO_NUMBERS, _NO_VECTORS, 0, 1
        )
        return gap <= margin if gap >= 0.0 else None
    handles = _handles(a, b, at_a, at_b)
    if handles is None:
        return None
    (at_a, poses_a, header_a, meshes_a, _), (at_b, poses_b, header_b, meshes_b, _) = handles
    if meshes_a and meshes_b and not margin:
        verdict = _meshes.call(at_a, poses_a, header_a, at_b, poses_b, header_b)
        return None if verdict == UNDECIDED else verdict > 0
    gap = _bodies.call(
        at_a, poses_a, header_a, at_b, poses_b, header_b, False, False, True, limits,
        _NO_NUMBERS, _NO_VECTORS, _NO_IDS, 0, 1,
    )[0]  # fmt: skip
    return gap <= margin if gap >= 0.0 else None


def robot_collides(a: Any, b: Any, margin: Any, itself: Any) -> bool | None:
    """For one configuration or one edge."""
    start, ends = (a._start, a._end._q) if isinstance(a, JointedMotion) else (a, _NO_VECTORS)
    limits = _TOUCHING if type(margin) is float and margin == 0.0 else _limits(margin)
    is_one = isinstance(start, Jointed) and start._batch is None and start._device is None
    if not is_one or type(itself) is not bool or limits is None or limits is _UNLIMITED:
        return None
    world = NO_WORLD if b is None else isinstance(b, Operand) and b._handle()
    if not world:
        return None
    model = start._robot._setup.model
    items = 0 if b is not None else model.stops[0], model.stops[itself or b is None]
    question = start._q, ends, start._bases, limits, model.tolerance, True, *items
    return follow(model, question, world, _NO_NUMBERS, 0, 1) <= 1.0


def distance(a: Any, b: Any, max_distance: Any) -> Distance | None:
    limits = _UNLIMITED if max_distance is math.inf else _limits(max_distance)
    if limits is None:
        return None
    at_a, at_b, vectors = getattr(a, "_address", 0), getattr(b, "_address", 0), np.empty((3, 3))
    if at_a and at_b:
        gap = _convex.call(at_a, a._poses, at_b, b._poses, 0.0, limits, _NO_NUMBERS, vectors, 0, 1)
        face_a = face_b = body_a = body_b = -1
    elif handles := _handles(a, b, at_a, at_b):
        (at_a, poses_a, header_a, _, _), (at_b, poses_b, header_b, _, _) = handles
        gap, face_a, face_b, body_a, body_b = _bodies.call(
            at_a, poses_a, header_a, at_b, poses_b, header_b, False, False, False, limits,
            _NO_NUMBERS, vectors, _NO_IDS, 0, 1,
        )  # fmt: skip
    else:
        return None
    if not gap >= 0.0:
        return None
    found = _new(Distance)
    fields = {
        "distance": gap,
        "point_a": vectors[0],
        "point_b": vectors[1],
        "face_a": face_a,
        "face_b": face_b,
        "body_a": body_a,
        "body_b": body_b,
        "normal": vectors[2],
    }
    _set(found, "__dict__", fields)
    return found


def raycast(shape: Any, origins: Any, directions: Any, max_distance: Any) -> RayHits | None:
    origin = one_vector(origins)
    direction = origin and one_vector(directions)
    limits = _UNLIMITED if max_distance is math.inf else _limits(max_distance)
    if not (direction and any(direction) and limits is not None and isinstance(shape, Operand)):
        return None
    handle = shape._handle()
    if not handle:
        return None
    found, ray = _new(RayHits), np.array((origin, direction))
    fields = found.__dict__
    fields["distance"] = length = np.empty(1)
    fields["face"] = face = np.empty(1, np.int64)
    fields["normal"] = normal = np.empty((1, 3))
    fields["body"] = body = np.empty(1, np.int64)
    cast = _at_shape if handle[2] is LONE_HEADER else _at_scene
    cast.call(
        handle[0], handle[1], handle[2], ray, ray[1:], limits, length, face, normal, body, 0, 1
    )
    return found


def _shape_and_point(shape: Any, points: Any) -> Any:
    point = one_vector(points)
    handle = point and isinstance(shape, Operand) and shape._handle(False)
    return (handle, np.array((point,))) if handle else None


def closest_points(shape: Any, points: Any, max_distance: Any) -> Closest | None:
    limits = _UNLIMITED if max_distance is math.inf else _limits(max_distance)
    if limits is None or not (given := _shape_and_point(shape, points)):
        return None
    (handle, point), found = given, _new(Closest)
    fields = found.__dict__
    fields["distance"] = length = np.empty(1)
    fields["point"] = foot = np.empty((1, 3))
    fields["face"] = face = np.empty(1, np.int64)
    fields["normal"] = normal = np.empty((1, 3))
    fields["barycentric"] = barycentric = np.empty((1, 3))
    at, pose, (direction, unsigned) = handle[0], handle[1], _UNREAD
    _search.call(at, pose, point, limits, _FIRST_ROW, False, length, face, 0, 1)
    _describe.call(
        at, pose, point, limits, length, foot, face, normal, barycentric, direction, unsigned, 0, 1
    )
    _set(found, "_find_gradient", partial(_gradient, handle, point, limits))
    return found


def _gradient(handle: Any, point: Any, limits: Any) -> Any:
    """By the usual way, for the shape as the handle holds it."""
    at, pose, _, is_mesh, owner = handle
    record = np.frombuffer(ctypes.string_at(at, SHAPE_RECORD.itemsize), SHAPE_RECORD).copy()
    table = lone_table(record, owner, pose, None, is_mesh)
    return closest_record(CPU, table, point, limits, 1).gradient


def signed_distance(shape: Any, points: Any) -> Any:
    if not (given := _shape_and_point(shape, points)):
        return None
    (handle, point), length, face = given, np.empty(1), np.empty(1, np.int64)
    _search.call(handle[0], handle[1], point, _UNLIMITED, _FIRST_ROW, False, length, face, 0, 1)
    give_signs(handle[0], handle[1], point, length, 0, 1)
    return None if length[0] <= 0.0 and kept_skin(handle[4]) is not None else length


def contains(shape: Any, points: Any) -> Any:
    if not (given := _shape_and_point(shape, points)):
        return None
    (handle, point), held = given, np.empty(1, np.bool_)
    mark_held(handle[0], handle[1], point, held, 0, 1)
    if not handle[3] and not held[0]:  # a point within a hull's tolerance is on it
        length, face = np.empty(1), np.empty(1, np.int64)
        _search.call(handle[0], handle[1], point, _UNLIMITED, _FIRST_ROW, True, length, face, 0, 1)
        held[0] = face[0] >= 0
    return held
