"""How to move one shape so that it leaves another."""

from typing import Any

from carom.backends.select import backend_of_operands
from carom.queries.reading.operands import read_operands
from carom.results.distance import Penetration
from carom.runtime.checks import worker_limit
from carom.runtime.errors import InputError


def penetration(a: Any, b: Any, *, workers: int | None = None) -> Penetration:
    """How deep two shapes overlap: moving `b` by `depth * normal` leaves them just touching.

    For two convex shapes, convex meshes included, and for anything against a half-space, it is the
    shortest such translation. For other meshes it is checked to separate them and no small change
    shortens it, but another may be shorter: the depth is an upper bound. Scenes are refused.

    >>> import carom
    >>> wall = carom.Box([4, 0.5, 3])
    >>> found = carom.penetration(wall, wall.at(position=[4 - 1 / 64, 0, 0]))
    >>> round(found.depth, 12), found.normal.round(9).tolist() == [1, 0, 0]
    (0.015625, True)
    """
    backend, workers = backend_of_operands(a, b), worker_limit(workers)
    with backend.session():
        first, second, batch = read_operands(backend, a, b)
        if first.ids is not None or second.ids is not None:
            raise InputError(
                "penetration takes two shapes, not a scene; see Scene.collisions for pairs"
            )
        found = backend.penetration(first, second, 1 if batch is None else batch, workers)
        return found if batch is not None else found._only_row()
