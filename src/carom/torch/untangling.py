"""A loss whose descent parts the faces of a mesh that cross."""

from typing import Any

from numpy.typing import ArrayLike

from carom.queries.self_intersections import self_intersections
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.shapes.mesh import Mesh
from carom.torch.lengths import dot, gap_lengths, unit_or
from carom.torch.tangles import Springs, find_springs
from carom.torch.tensors import (
    Tensor,
    beside,
    faces_for,
    pytorch,
    read_coordinates,
    rowwise,
    searched,
)

# Of the piercing edge's length. A spring aims this far beyond the face, so that its pull does not
# fade as the depth does, and the descent ends.
_OVERSHOOT = 0.4


def untangling_loss(
    vertices: Tensor,
    faces: ArrayLike,
    *,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Tensor:
    """A loss that is zero if `carom.self_intersections` finds nothing, and else pushes faces apart.

    `vertices` is (v, 3), which gives one number, or (b, v, 3), which gives (b,). The mesh may be
    open, and wound in any way.

    The loss is a sum of squared lengths: how far each edge reaches through a face that it pierces,
    and the edges of the parts that have sunk in, which therefore follow. So plain gradient descent
    with a step of 0.05 suits a mesh of any size. The loss jumps where faces begin to cross.
    """
    (vertices,), dtype = read_coordinates(vertices=vertices)

    def find(vertices: Tensor, faces: Any) -> Springs | None:
        mesh = Mesh(vertices, faces, workers=workers)
        crossing = self_intersections(mesh, max_pairs=max_pairs, workers=workers)
        return find_springs(mesh, crossing.pairs, workers) if len(crossing) else None

    def measure(vertices: Tensor) -> Tensor:
        springs = searched(find, vertices, corners)
        return vertices[:0].square().sum() if springs is None else _energy(vertices, springs)

    corners = faces_for(vertices, faces)
    if vertices.ndim == 2:
        return measure(vertices).to(dtype)
    rows = rowwise(measure, vertices)
    return (pytorch().stack(rows) if rows else vertices.sum(dim=(1, 2))).to(dtype)


def _energy(vertices: Tensor, springs: Springs) -> Tensor:
    edges, stiffness, *ways = (beside(vertices, x) for x in springs)
    sides, count = vertices[edges[:, 1]] - vertices[edges[:, 0]], len(springs.depths)
    piercing, others = sides[:count], sides[count:]
    overshoot = _OVERSHOOT * dot(unit_or(piercing, 0.0), piercing)[:, 0]
    stretch = gap_lengths(vertices, *ways) + overshoot
    return (stiffness * pytorch().cat([stretch.square(), dot(others, others)[:, 0]])).sum()
