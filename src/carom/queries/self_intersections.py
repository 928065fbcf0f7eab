"""Which faces of one mesh cross each other."""

from typing import Any

from numpy.typing import ArrayLike

from carom.backends.arguments import Frames
from carom.backends.interface import Backend
from carom.backends.select import backend_of
from carom.methods.method import FACES_WITHIN, Method
from carom.queries.groups import read_groups
from carom.results.intersections import Intersections
from carom.runtime.checks import DEFAULT_MAX_PAIRS, flag, worker_limit
from carom.runtime.errors import InputError
from carom.runtime.pairs import PairCounter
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
        states, counter = _read_frames(backend, mesh, frames), PairCounter(max_pairs)
        labels = read_groups(backend, groups, [len(states.snapshot.vertices)], "vertices")
        return backend.self_intersections(states, labels, first, chosen, counter, workers)


def _read_frames(backend: Backend, mesh: Any, frames: ArrayLike | None) -> Frames:
    """Check the mesh and its frames. A pose is a frame, since exactness is for posed vertices."""
    operand = as_operand(mesh, "mesh")
    shape, poses = (
        (operand._shape, operand._poses) if isinstance(operand, Placed) else (operand, None)
    )
    if not isinstance(shape, Mesh):
        raise InputError(f"mesh must be a Mesh, not {shape!r}")
    snapshot = shape._state
    if frames is None:
        return Frames(snapshot, poses, None)
    if poses is not None:
        raise InputError("frames takes the place of a pose; give the mesh without one")
    given, count = backend.reals(frames, "frames"), len(snapshot.vertices)
    if given.shape != (0,) and given.shape[1:] != (count, 3):
        raise InputError(f"frames must have shape (n, {count}, 3), not {given.shape}")
    return Frames(snapshot, None, given)
