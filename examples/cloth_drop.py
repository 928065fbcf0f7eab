"""A cloth falls over a ball, and never passes through the ball or itself.

Springs and `contacts` propose each step. They only try: `time_of_impact` decides how much of the
step is taken.
"""

import numpy as np
from numpy.typing import NDArray

import carom
from carom.cli.models import sphere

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
    """The mean of the pushes on each vertex. Vertices from `count` on do not move."""
    rows, pushes = vertices.ravel(), pushes.reshape(-1, 3)
    sums = [np.bincount(rows, pushes[:, axis], count)[:count] for axis in range(3)]
    active = np.bincount(rows, pushes.any(axis=1), count)[:count]
    return np.column_stack(sums) / np.maximum(active, 1)[:, None]


def propose(cloth: carom.Mesh, ball: carom.Mesh, lengths: Floats, target: Floats) -> Floats:
    """Move the target toward the rest lengths, and out to the cushion at every contact."""
    points, count = np.vstack([cloth.vertices, ball.vertices]), len(target)
    near = (
        carom.contacts(cloth, ball, within=2 * CUSHION),
        carom.contacts(cloth, within=2 * CUSHION),
    )
    vertices = np.vstack([found.vertices for found in near])
    weights = np.vstack([found.weights for found in near])
    normals = np.einsum("ij,ijk->ik", weights, points[vertices])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    shares = weights / (weights**2 * (vertices < count)).sum(axis=1, keepdims=True)
    points[:count] = target
    for _ in range(SWEEPS):
        sides = np.diff(points[cloth.edges], axis=1)
        slack = sides * (1 - lengths / np.linalg.norm(sides, axis=2, keepdims=True))
        points[:count] += spread(slack * [[0.5], [-0.5]], cloth.edges, count)
        gaps = np.einsum("ij,ijk,ik->i", weights, points[vertices], normals)
        pushes = np.maximum(CUSHION - gaps, 0)[:, None] * normals
        points[:count] += spread(shares[:, :, None] * pushes[:, None], vertices, count)
    return points[:count]


def main() -> None:
    cloth, ball = sheet(), carom.Mesh(*sphere(3))
    lengths = np.linalg.norm(np.diff(cloth.vertices[cloth.edges], axis=1), axis=2, keepdims=True)
    step, cut = np.zeros_like(cloth.vertices), 0
    for _ in range(STEPS):
        end = propose(cloth, ball, lengths, cloth.vertices + DAMPING * step + FALL)
        motion = cloth.moving_to(end)
        time = min(
            carom.time_of_impact(motion, other, min_distance=THICKNESS) for other in (ball, None)
        )
        # Stopping short of the impact leaves the solver room to push back.
        step = min(0.8 * time, 1) * (end - cloth.vertices)
        cut += time <= 1
        cloth.update(cloth.vertices + step)
    print(f"{cut} of {STEPS} steps were cut short; the hem hangs at {cloth.bounds[0, 2]:.2f}")
    through, tangled = carom.intersections(cloth, ball), carom.self_intersections(cloth)
    print(f"{len(through)} faces cross the ball and {len(tangled)} cross each other")


if __name__ == "__main__":
    main()
