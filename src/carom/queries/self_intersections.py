"""Which faces of one mesh cross each other, or which capsules of curves or points overlap."""

from typing import Any, cast

from numpy.typing import ArrayLike

from carom.backends.arguments import Frames
from carom.backends.cpu.overlap.capsules import overlapping_capsules
from carom.backends.interface import Backend
from carom.backends.select import backend_of
from carom.methods.method import FACES_WITHIN, Method
from carom.queries.reading.elements import read_element_query
from carom.queries.reading.groups import read_groups
from carom.results.intersections import Intersections
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
from carom.shapes.ground.capsules import Capsules
from carom.shapes.mesh import Mesh
from carom.shapes.operands import as_operand
from carom.shapes.shape import Placed


def self_intersections(
    mesh: Any,
    frames: ArrayLike | None = None,
    *,
    first: bool = False,
    groups: ArrayLike | None = None,
    method: str | Method = "auto",
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Intersections:
    """Every pair of faces, `i < j`, that meet beyond the corners and edges they share. Exact.

    Corners are shared by number or by position. Neighbours that cross or fold flat onto each other
    count. Faces of no area, and a face with its duplicate, do not: see `Mesh.degenerate_faces` and
    `Mesh.duplicate_faces`.

    - `frames`, (n, vertices, 3), checks each in place of the mesh's own vertices; `batch` in the
      result is the frame of each pair. The mesh does not change.
    - `first=True` stops at one pair per frame, which may be any.
    - `groups` is an integer label per vertex. A pair whose six vertices have one label is skipped,
      unless it is negative. Vertices at one position are one corner only if they are in the same
      group, or both in none (negative labels). Otherwise their faces touch there, and are a pair.

    For `Curves` and `Points`, the pairs are the edges or points whose capsules or balls share a
    point, less the neighbours that `contacts` leaves out.

    >>> import carom
    >>> flap = carom.Mesh([[0, 0, 0], [0, 2, 0], [2, 0, 0], [-1, 1, 0]], [[0, 2, 1], [0, 1, 3]])
    >>> folded = [[0, 0, 0], [0, 2, 0], [2, 0, 0], [1, 1, 0]]
    >>> found = carom.self_intersections(flap, [flap.vertices, folded])
    >>> found.batch.tolist(), found.pairs.tolist()
    ([1], [[0, 1]])
    """
    backend, workers = backend_of(mesh=mesh, frames=frames), worker_limit(workers)
    chosen, first = backend.method(FACES_WITHIN, method), flag(first, "first")
    with backend.session():
        (shape, states), counter = _read_frames(backend, mesh, frames), PairCounter(max_pairs)
        labels = read_groups(backend, groups, [len(states.snapshot.vertices)], "vertices")
        if isinstance(shape, Capsules):
            query = read_element_query(backend, shape, None, groups, 0.0, method)
            return overlapping_capsules(query, states, first, counter, workers)
        return backend.self_intersections(states, labels, first, chosen, counter, workers)


def _read_frames(backend: Backend, mesh: Any, frames: ArrayLike | None) -> tuple[Any, Frames]:
    """Check the mesh and its frames. A pose is a frame, since exactness is for posed vertices."""
    operand = as_operand(mesh, "mesh")
    shape, poses = (
        (operand._shape, operand._poses) if isinstance(operand, Placed) else (operand, None)
    )
    if isinstance(shape, Capsules):
        shape = cast(Capsules, shape._frozen())
    elif not isinstance(shape, Mesh):
        raise InputError(f"mesh must be a Mesh, Curves or Points, not {shape!r}")
    snapshot = shape._state if isinstance(shape, Mesh) else shape._state.cores
    if frames is None:
        return shape, Frames(snapshot, poses, None)
    if poses is not None:
        raise InputError("frames takes the place of a pose; give the mesh without one")
    given, count = backend.reals(frames, "frames"), len(snapshot.vertices)
    if given.shape != (0,) and given.shape[1:] != (count, 3):
        raise InputError(f"frames must have shape (n, {count}, 3), not {given.shape}")
    return shape, Frames(snapshot, None, given)
