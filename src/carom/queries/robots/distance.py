"""A robot's distance and its gradient, by link, from those of its parts less their padding."""

from collections.abc import Callable
from typing import Any

import numpy as np

from carom.backends.interface import Backend
from carom.queries.nearer import chosen
from carom.queries.robots.checks import padded_tables
from carom.results.distance import Distance
from carom.search.robots.rig import BASE, TURNS
from carom.shapes.base import Jointed
from carom.shapes.bodies import Table

# Given two tables and how much further to look, the distance per row, or per row and body of `a`.
Between = Callable[[Table, Table | None, float], Distance]


def robot_distance(
    backend: Backend,
    a: tuple[Any, Table],
    b: tuple[Any, Table | None],
    between: Between,
    signed: bool,
) -> Distance:
    """Each side is an operand and its table, and at least one is a robot."""
    if b[1] is None:
        found = between(a[1], None, 0.0)
    else:
        found, *others = (
            _less_padding(backend, between(first, second, padding + more), padding, more, signed)
            for first, padding in padded_tables(backend, *a)
            for second, more in padded_tables(backend, b[0], b[1])
        )
        for other in others:
            found = chosen(backend, other.distance < found.distance, found, other)
    if isinstance(a[0], Jointed):
        found = _by_link(backend, a[0], found) if found.distance.ndim > 1 else found
        gradient = -_rates(backend, a[0], found, found.body_a, found.point_a)
        gradient += (
            _rates(backend, a[0], found, found.body_b, found.point_b) if b[1] is None else 0.0
        )
    else:
        gradient = _rates(backend, b[0], found, found.body_b, found.point_b)
    vars(found)["gradient"] = gradient
    return found


def _less_padding(
    backend: Backend, found: Distance, of_a: float, of_b: float, signed: bool
) -> Distance:
    """The points move out to the padded surfaces. Without a sign, those that overlap are at 0."""
    if not of_a + of_b:
        return found
    xp, gaps = backend.xp, found.distance - (of_a + of_b)
    point_a, point_b, normal = (
        found.point_a + of_a * found.normal,
        found.point_b - of_b * found.normal,
        found.normal,
    )
    if not signed:
        overlap = (gaps <= 0)[..., None]
        common = found.point_a + (found.point_b - found.point_a) * (of_a / (of_a + of_b))
        point_a, point_b = (xp.where(overlap, common, point) for point in (point_a, point_b))
        gaps, normal = xp.maximum(gaps, 0.0), xp.where(overlap, 0.0, normal)
    return Distance(
        gaps, point_a, point_b, found.face_a, found.face_b, found.body_a, found.body_b, normal
    )


def _by_link(backend: Backend, robot: Jointed, found: Distance) -> Distance:
    """From a column for each part to one for each link, which has its nearest part's."""
    xp, model, rows = backend.xp, robot._robot._setup.model, len(found.distance)
    blank = {"distance": np.inf, "point_a": np.nan, "point_b": np.nan, "normal": 0.0}
    shape = rows, len(model.links.frames)
    links = Distance(
        *(
            xp.full(shape + x.shape[2:], blank.get(name, -1), x.dtype)
            for name, x in vars(found).items()
        )
    )
    for part, link in enumerate(model.table.ids.tolist()):
        nearer = xp.flatnonzero(found.distance[:, part] < links.distance[:, link])
        for whole, own in zip(vars(links).values(), vars(found).values(), strict=True):
            whole[nearer, link] = own[nearer, part]
    return links


def _rates(backend: Backend, robot: Jointed, found: Distance, links: Any, points: Any) -> Any:
    """How fast points on links move along the normals, for each joint on a last axis."""
    xp, model, rows = backend.xp, robot._robot._setup.model, len(links)
    frames = model.frames
    poses = model.posed(backend.device, model.parts, robot._q, robot._bases, rows)[0]
    axes, origins = poses[..., 2], poses[..., 3]
    # The velocity of a point p is `spin × p + drift`. Both are taken about the base, for precision.
    turns, base = xp.asarray(frames["kind"] == TURNS)[:, None], origins[:, :1]
    spins, drifts = (
        xp.where(turns, axes, 0.0),
        xp.where(turns, xp.cross(origins - base, axes), axes),
    )
    count = links.size // max(rows, 1)
    normals, is_near = found.normal.reshape(rows, count, 3), (links >= 0).reshape(rows, count, 1)
    moments = xp.cross(xp.where(is_near, points.reshape(rows, count, 3) - base, 0.0), normals)
    rates = moments @ spins.transpose(0, 2, 1) + normals @ drifts.transpose(0, 2, 1)
    rates *= xp.asarray(model.moved[model.links.frames])[links.reshape(rows, count)]
    columns, moving = (
        np.zeros((len(frames), robot._q.shape[1])),
        np.flatnonzero(frames["kind"] != BASE),
    )
    columns[moving, frames["column"][moving]] = frames["multiplier"][moving]
    return (rates @ xp.asarray(columns)).reshape(*links.shape, columns.shape[1])
