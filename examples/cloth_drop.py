"""A cloth falls over a ball, and never passes through the ball or itself.

Springs and `contacts` propose each step. They only try: `time_of_impact` decides how much of the
step is taken.
"""

import numpy as np
from numpy.typing import NDArray

import carom

Floats, Integers = NDArray[np.float64], NDArray[np.int64]

SIZE, STEPS, SWEEPS = 21, 70, 10
FALL = np.array([0, 0, -0.008])  # what gravity adds to a step
DAMPING = 0.97
CUSHION, THICKNESS = 0.02, 0.002  # the gap that the solver aims for, and the one that is kept


def sheet() -> carom.Mesh:
    i, j = np.divmod(np.arange(SIZE * SIZE), SIZE)
    a = np.flatnonzero((i < SIZE - 1) & (j < SIZE - 1))
    faces = np.vstack([np.c_[a, a + SIZE, a + SIZE + 1], np.c_[a, a + SIZE + 1, a + 1]])
    return carom.Mesh(np.c_[i, j, 0 * i] * 3 / (SIZE - 1) + [-1.5, -1.5, 1.8], faces)


def spread(pushes: Floats, vertices: Integers, count: int) -> Floats:
    """The mean of the pushes on each of so many vertices."""
    rows, pushes = vertices.ravel(), pushes.reshape(-1, 3)
    sums = [np.bincount(rows, pushes[:, axis], count) for axis in range(3)]
    active = np.bincount(rows, pushes.any(axis=1), count)
    return np.column_stack(sums) / np.maximum(active, 1)[:, None]


def propose(cloth: carom.Mesh, ball: carom.Sphere, lengths: Floats, target: Floats) -> Floats:
    """Move the target toward the rest lengths, and out to the cushion at every contact."""
    own, on_ball = (carom.contacts(cloth, other, within=2 * CUSHION) for other in (None, ball))
    vertices = np.vstack([own.vertices, on_ball.vertices])
    weights = np.vstack([own.weights, on_ball.weights])
    ways = np.einsum("ij,ijk->ik", own.weights, cloth.vertices[own.vertices])
    normals = np.vstack([ways / own.distance[:, None], on_ball.normal])
    fixed = np.vstack([0 * ways, on_ball.point])  # the end of a gap that does not move
    shares = weights / (weights**2).sum(axis=1, keepdims=True)
    points, count = target.copy(), len(target)
    for _ in range(SWEEPS):
        sides = np.diff(points[cloth.edges], axis=1)
        slack = sides * (1 - lengths / np.linalg.norm(sides, axis=2, keepdims=True))
        points += spread(slack * [[0.5], [-0.5]], cloth.edges, count)
        gaps = ((np.einsum("ij,ijk->ik", weights, points[vertices]) + fixed) * normals).sum(axis=1)
        pushes = np.maximum(CUSHION - gaps, 0)[:, None] * normals
        points += spread(shares[:, :, None] * pushes[:, None], vertices, count)
    return points


def main() -> None:
    cloth, ball = sheet(), carom.Sphere(1)
    lengths = np.linalg.norm(np.diff(cloth.vertices[cloth.edges], axis=1), axis=2, keepdims=True)
    step, cut = np.zeros_like(cloth.vertices), 0
    for _ in range(STEPS):
        end = propose(cloth, ball, lengths, cloth.vertices + DAMPING * step + FALL)
        motion = cloth.moving_to(end)
        time = carom.time_of_impact(motion, ball, itself=True, min_distance=THICKNESS)
        # Stopping short of the impact leaves the solver room to push back.
        step = min(0.8 * time, 1) * (end - cloth.vertices)
        cut += time <= 1
        cloth.update(cloth.vertices + step)
    print(f"{cut} of {STEPS} steps were cut short; the hem hangs at {cloth.bounds[0, 2]:.2f}")
    touching, tangled = carom.contacts(cloth, ball, within=0), carom.self_intersections(cloth)
    through = touching.pairs[touching.kind == touching.FACE_BODY]
    print(f"{len(through)} faces cross the ball and {len(tangled)} cross each other")


if __name__ == "__main__":
    main()
