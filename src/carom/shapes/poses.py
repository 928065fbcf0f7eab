"""Read poses in any accepted form into one checked array of (n, 3, 4) matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from carom.geometry.transforms import (
    Matrix,
    inversion_error,
    pose_at,
    posed,
    product,
    scaled_matrix,
    transposed,
)
from carom.geometry.vectors import (
    Point,
    absolute,
    cross,
    cross_terms,
    dot,
    greater,
    max_norm,
    point_at,
    put,
    subtract,
)
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE, check_coordinates, float_array, one_vector
from carom.runtime.compile.jit import inline, kernel
from carom.runtime.compile.shortcut import Shortcut
from carom.runtime.errors import InputError
from carom.runtime.primitives import local_array, with_row_shape, with_rows
from carom.runtime.threads import in_spans

IDENTITY = np.eye(4)[None, :3].copy()
_NO_ROTATION, _FLOAT64 = np.eye(3), np.dtype(np.float64)
_MATRIX_NUMBERS = 16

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


def one_pose(pose: Any, position: Any, rotation: Any, is_rigid: bool) -> Float64Array | None:
    """The (1, 3, 4) pose that `at` would make, if it is plainly one valid pose; or else None."""
    x = y = z = 0.0
    if pose is not None:
        matrix = _one_matrix(pose, (4, 4)) if position is None and rotation is None else None
    elif position is None:
        matrix = _one_matrix(rotation, (3, 3))
    else:
        matrix = _NO_ROTATION if rotation is None else _one_matrix(rotation, (3, 3))
        if type(position) is np.ndarray and position.dtype == _FLOAT64 and position.shape == (3,):
            x, y, z = position.tolist()
        elif (given := one_vector(position)) and len(position) == 3:
            x, y, z = given
        else:
            return None
    poses = np.empty((1, 3, 4))
    return poses if matrix is not None and _placer.call(matrix, x, y, z, is_rigid, poses) else None


def _one_matrix(value: Any, shape: tuple[int, int]) -> Float64Array | None:
    if type(value) is not np.ndarray:
        value = value.as_matrix() if getattr(value, "single", False) is True else None
    if type(value) is not np.ndarray or value.shape != shape:
        return None
    if value.dtype == _FLOAT64 and value.flags.carray:
        return value
    return np.array(value, np.float64, order="C") if value.dtype.char in "fd" else None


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
    square_up(poses)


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
def copy_checked(matrix: Float64Array, pose: Float64Array) -> int:
    """Copy a (4, 4) matrix to a (3, 4) pose, and return its fault, or 0."""
    in_range = affine = True
    for j in range(4):
        for i in range(3):
            pose[i, j] = matrix[i, j]
            in_range &= abs(pose[i, j]) <= MAX_COORDINATE
        in_range &= abs(matrix[3, j]) <= MAX_COORDINATE
        affine &= abs(matrix[3, j] - (j == 3)) <= _LAST_ROW_NOISE
    if not in_range:
        return _OUT_OF_RANGE
    if not affine:
        return _PROJECTIVE
    x, y = (pose[0, 0], pose[1, 0], pose[2, 0]), (pose[0, 1], pose[1, 1], pose[2, 1])
    z = pose[0, 2], pose[1, 2], pose[2, 2]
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
        fault = copy_checked(matrices[row], poses[row])
        if fault:
            return row, fault
    return 0, _SOUND


@kernel
def _place(
    matrix: Float64Array, x: float, y: float, z: float, is_rigid: bool, poses: Float64Array
) -> bool:
    """Make one pose of a (4, 4) matrix, or of a (3, 3) one and a position. False at a fault."""
    whole = with_rows(local_array(_MATRIX_NUMBERS, np.float64), 4)
    put(whole[3], (0.0, 0.0, 0.0))
    whole[0, 3], whole[1, 3], whole[2, 3], whole[3, 3] = x, y, z, 1.0
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            whole[i, j] = matrix[i, j]
    if copy_checked(whole, poses[0]):
        return False
    linear = pose_at(poses, 0).linear
    if is_rigid:
        set_linear(poses, 0, squared_up(linear))
    return not is_rigid or is_rotation(linear)


_placer = Shortcut(_place)


@inline
def is_rotation(linear: Matrix) -> bool:
    """Whether a matrix is a rotation, but for the rounding of float32."""
    x, y, z = linear
    lengths = dot(x, x) - 1, dot(y, y) - 1, dot(z, z) - 1
    angles = dot(x, y), dot(y, z), dot(z, x)
    return greater(max_norm(lengths), max_norm(angles)) <= _RIGID_ERROR and dot(x, cross(y, z)) > 0


@kernel
def first_not_rigid(poses: Float64Array) -> int:
    for row in range(len(poses)):
        if not is_rotation(pose_at(poses, row).linear):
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


@inline
def squared_up(linear: Matrix) -> Matrix:
    """Newton's step toward the nearest rotation squares the error, so two leave only rounding."""
    for _ in range(2):
        if not inversion_error(transposed(linear), linear) > 2.0**-48:
            break
        a, b, c = scaled_matrix(linear, 1.5)
        p, q, r = scaled_matrix(product(product(linear, transposed(linear)), linear), 0.5)
        linear = subtract(a, p), subtract(b, q), subtract(c, r)
    return linear


@inline
def set_linear(poses: Float64Array, row: int, linear: Matrix) -> None:
    for i in range(3):
        put(poses[row, i], linear[i])


@kernel
def square_up(poses: Float64Array) -> None:
    for row in range(len(poses)):
        set_linear(poses, row, squared_up(pose_at(poses, row).linear))
