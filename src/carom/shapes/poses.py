"""Read poses in any accepted form into one checked array of (n, 3, 4) matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from carom.geometry.transforms import inversion_error, pose_at, posed, product, transposed
from carom.geometry.vectors import (
    Point,
    absolute,
    cross,
    cross_terms,
    dot,
    greater,
    max_norm,
    point_at,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE, check_coordinates, float_array
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.errors import InputError
from carom.runtime.primitives import with_row_shape
from carom.runtime.threads import in_spans

IDENTITY = np.eye(4)[None, :3].copy()


# A determinant below this share of its terms is zero but for rounding.
_LEAST_VOLUME = 2.0**-46
_CLEAR_OF_UNDERFLOW = 2.0**-900
# Inverting or multiplying float32 matrices leaves this much noise in a last row of 0, 0, 0, 1.
_LAST_ROW_NOISE = 1e-6

# Each entry of a matrix within 1e-5 of a rotation moves the products of its rows by 3.5e-5.
_RIGID_ERROR = 3.5e-5

_SOUND, _OUT_OF_RANGE, _PROJECTIVE, _SINGULAR = range(4)
_FAULTS = {
    _OUT_OF_RANGE: f"must be finite and at most {MAX_COORDINATE:g} in magnitude",
    _PROJECTIVE: "must end in the row 0, 0, 0, 1 (is it transposed?)",
    _SINGULAR: "is singular: it flattens the shape",
}


def read_poses(
    value: Any, name: str, per_row: int | None = None, workers: int | None = 1
) -> tuple[Float64Array, int | None]:
    """The poses as a new array, and their number if they are a batch.

    `per_row` is for naming a fault where each row of the caller's array held so many poses.
    """
    matrices = float_array(value.as_matrix() if hasattr(value, "as_matrix") else value, name)
    shape = matrices.shape
    if shape[-2:] != (4, 4) or len(shape) > 3:
        if shape == (0,):
            return np.empty((0, 3, 4)), 0
        raise InputError(_shape_complaint(name, shape))
    batch = shape[0] if len(shape) == 3 else None
    matrices = matrices.reshape(-1, 4, 4)
    poses = np.empty((len(matrices), 3, 4))
    for row, fault in in_spans(partial(_copy_some, matrices, poses), len(poses), workers):
        if fault:
            subject = name if batch is None else f"{name}: row {row}"
            if per_row:
                subject = f"{name}: row {row // per_row}, pose {row % per_row}"
            raise InputError(f"{subject} {_FAULTS[fault]}; it is {matrices[row].tolist()}")
    return poses, batch


def _shape_complaint(name: str, shape: tuple[int, ...]) -> str:
    complaint = f"{name} must have shape (4, 4) or (n, 4, 4), not {shape}"
    if shape[-1:] == (3,) or (shape[-1:] == (4,) and shape[-2:] != (3, 4)):
        complaint += "; a bare rotation, quaternion or position is ambiguous, so write"
        complaint += " at(position=..., rotation=...) with a matrix or a SciPy Rotation"
    return complaint


def assemble(
    position: Any,
    rotation: Any,
    xp: Any = np,
    read: Callable[[Any, str], Float64Array] = float_array,
    check: Callable[[Float64Array, str], float] = check_coordinates,
) -> Float64Array:
    """Matrices from positions and rotations, either of which may be missing or a batch."""
    shift = xp.zeros(3) if position is None else read(position, "position")
    shift = shift.reshape(0, 3) if shift.shape == (0,) else shift
    if hasattr(rotation, "as_matrix"):
        rotation = rotation.as_matrix()
    linear = xp.eye(3) if rotation is None else read(rotation, "rotation")
    if shift.shape[-1:] != (3,) or shift.ndim > 2:
        raise InputError(f"position must have shape (3,) or (n, 3), not {shift.shape}")
    if linear.shape[-2:] != (3, 3) or linear.ndim > 3:
        raise InputError(
            "rotation must be a SciPy Rotation or have shape (3, 3) or (n, 3, 3),"
            f" not {linear.shape}; a bare quaternion is ambiguous, so use Rotation.from_quat"
        )
    check(shift.reshape(-1, 3), "position")
    check(linear.reshape(-1, 9), "rotation")
    batches = {shift.shape[:-1], linear.shape[:-2]} - {()}
    if len(batches) > 1:
        raise InputError(f"position has {len(shift)} rows and rotation has {len(linear)}")
    matrices = xp.zeros((*max(batches, default=()), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = linear, shift, 1
    return matrices


def make_rigid(poses: Float64Array, describe: Callable[[int], tuple[object, str]]) -> None:
    """Take out, in place, what rounding has left of scale and shear, so that all queries agree.

    The first pose that is no rotation is refused. `describe` gives its shape and its name.
    """
    row = first_not_rigid(poses)
    if row >= 0:
        shape, name = describe(row)
        raise InputError(
            f"{name} scales, mirrors or shears, which {shape!r} cannot take;"
            " change its size, or use a Convex or a Mesh"
        )
    _square_up(poses)


def square_matrices(poses: Float64Array) -> Float64Array:
    """(n, 3, 4) poses as (n, 4, 4)."""
    matrices = np.zeros((len(poses), 4, 4))
    matrices[:, :3], matrices[:, 3, 3] = poses, 1
    return matrices


@inline
def _unit_sized(vector: Point) -> Point:
    size = max_norm(vector)
    return vector[0] / size, vector[1] / size, vector[2] / size


@inline
def _spare_volume(x: Point, y: Point, z: Point) -> float:
    return abs(dot(x, cross(y, z))) - _LEAST_VOLUME * dot(absolute(x), cross_terms(y, z))


@inline
def copy_checked(matrices: Float64Array, poses: Float64Array, row: int) -> int:
    """The row's fault, or 0."""
    in_range = affine = True
    for j in range(4):
        for i in range(3):
            poses[row, i, j] = matrices[row, i, j]
            in_range &= abs(poses[row, i, j]) <= MAX_COORDINATE
        in_range &= abs(matrices[row, 3, j]) <= MAX_COORDINATE
        affine &= abs(matrices[row, 3, j] - (j == 3)) <= _LAST_ROW_NOISE
    if not in_range:
        return _OUT_OF_RANGE
    if not affine:
        return _PROJECTIVE
    x, y, z = transposed(pose_at(poses, row).linear)
    if _spare_volume(x, y, z) > _CLEAR_OF_UNDERFLOW:
        return _SOUND
    x, y, z = _unit_sized(x), _unit_sized(y), _unit_sized(z)
    return _SOUND if _spare_volume(x, y, z) > 0 else _SINGULAR


@kernel
def _copy_some(
    matrices: Float64Array, poses: Float64Array, start: int, stop: int
) -> tuple[int, int]:
    """The first faulty row and its fault."""
    matrices, poses = with_row_shape(matrices, (4, 4)), with_row_shape(poses, (3, 4))
    for row in range(start, stop):
        fault = copy_checked(matrices, poses, row)
        if fault:
            return row, fault
    return 0, _SOUND


@kernel
def first_not_rigid(poses: Float64Array) -> int:
    for row in range(len(poses)):
        x, y, z = pose_at(poses, row).linear
        lengths = dot(x, x) - 1, dot(y, y) - 1, dot(z, z) - 1
        angles = dot(x, y), dot(y, z), dot(z, x)
        if not (
            greater(max_norm(lengths), max_norm(angles)) <= _RIGID_ERROR and dot(x, cross(y, z)) > 0
        ):
            return row
    return -1


def posed_vertices(
    vertices: Float64Array, poses: Float64Array, row: int
) -> tuple[Float64Array, float]:
    """In the world, at one of the poses, and their largest magnitude."""
    world = np.empty_like(vertices)
    _pose_all(vertices, poses, row, world)
    return world, float(np.abs(world).max(initial=0))


@kernel
def _pose_all(vertices: Float64Array, poses: Float64Array, row: int, world: Float64Array) -> None:
    pose = pose_at(poses, row)
    for k in range(len(vertices)):
        world[k, 0], world[k, 1], world[k, 2] = posed(pose, point_at(vertices, k))


@kernel
def _square_up(poses: Float64Array) -> None:
    """Newton's step toward the nearest rotation squares the error, so two leave only rounding."""
    for row in range(len(poses)):
        for _ in range(2):
            linear = pose_at(poses, row).linear
            if inversion_error(transposed(linear), linear) > 2.0**-48:
                cubed = product(product(linear, transposed(linear)), linear)
                for i in range(3):
                    for j in range(3):
                        poses[row, i, j] = 1.5 * linear[i][j] - 0.5 * cubed[i][j]
