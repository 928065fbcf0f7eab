"""How far apart shapes and scenes on a device are, or how deeply they overlap."""

import math
from typing import Any

import numpy as np

from carom.backends.cpu.distance import depths
from carom.backends.cpu.distance import penetration as on_cpu
from carom.backends.cpu.distance.convexity import near_hull
from carom.backends.cpu.manifolds.driver import manifolds as manifolds_on_cpu
from carom.backends.cuda.bodies.broad_phase import OF_BODY, OF_ROW, Reach, near_body_pairs
from carom.backends.cuda.bodies.claims import (
    Best,
    Claims,
    as_distance,
    award,
    blank_best,
    claim,
    open_claims,
)
from carom.backends.cuda.bodies.gaps import Goal, search_contained, search_gaps
from carom.backends.cuda.on_host import ask_host
from carom.gpu.device import Device, mirrored, per_group
from carom.gpu.workspace import Listing, listed
from carom.results.distance import Distance, Penetration
from carom.results.manifolds import Manifolds
from carom.runtime.arrays import Float64Array
from carom.search.nearest import convex_overlap
from carom.shapes.bodies import Bodies, Table, body_at
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B, rows_of
from carom.shapes.device.snapshot import DeviceSnapshot
from carom.shapes.device.tables import has_compounds, lengths_on
from carom.shapes.device.uploads import upload


def measure(
    device: Device, a: Table, b: Table | None, rows: int, limits: Float64Array, workers: int | None
) -> Distance:
    return measure_with_depths(device, a, b, rows, limits, False, False, workers)


def measure_with_depths(
    device: Device,
    a: Table,
    b: Table | None,
    rows: int,
    limits: Float64Array,
    signed: bool,
    each: bool,
    workers: int | None,
) -> Distance:
    xp, other, per_row = device.xp, a if b is None else b, len(a.bodies.shapes) if each else 1
    answers, kind = rows * per_row, OF_BODY if each else OF_ROW
    widest = lengths_on(device, limits.repeat(per_row) if len(limits) > 1 else limits)
    best, nearest = blank_best(device, answers), xp.full(answers, math.inf).view(np.int64)
    for work, pairs in near_body_pairs(
        device, a, b, rows, Reach(kind, widest, xp.empty(0, np.bool_), nearest)
    ):
        goal = Goal(widest, xp.zeros(answers, np.bool_), open_claims(work, answers))
        search_gaps(work, a, other, pairs, goal)
        search_contained(work, a, other, pairs, goal)
        award(work, goal.claims, a, other, best)
    found = as_distance(best)
    if signed and not (has_compounds(a) or has_compounds(other)):
        _lower_to_depths(device, a, b, rows, kind, best)
    elif signed and answers:
        chosen = xp.flatnonzero((best.measures.reshape(rows, per_row) == 0).any(axis=1))
        tables = rows_of(a, chosen), b and rows_of(b, chosen)
        own_limits = limits[device.to_host(chosen)] if len(limits) > 1 else limits
        deep = ask_host(
            device,
            depths.measure_with_depths,
            *tables,
            len(chosen),
            own_limits,
            True,
            each,
            workers,
        )
        places = (chosen[:, None] * per_row + xp.arange(per_row)).reshape(-1)
        for whole, part in zip(vars(found).values(), vars(deep).values(), strict=True):
            whole[places] = part
    return found


def penetration(device: Device, a: Table, b: Table, rows: int, workers: int | None) -> Penetration:
    first, second = _as_convex(device, a), _as_convex(device, b)
    if first is None or second is None:
        return ask_host(device, on_cpu.penetration, a, b, rows, workers)
    best = blank_best(device, rows)
    _lower_to_depths(device, first, second, rows, OF_ROW, best)
    (point_a, point_b, normal), gaps = best.vectors, best.measures
    return Penetration(device.xp.where(gaps < 0, -gaps, 0.0), normal, point_a, point_b)


def manifolds(device: Device, *arguments: Any) -> Manifolds:
    return ask_host(device, manifolds_on_cpu, *arguments)


def _as_convex(device: Device, table: Table) -> Table | None:
    """The table of a lone shape if that is convex, with a convex mesh as its hull."""
    (mesh,) = table.owners
    if not isinstance(mesh, DeviceSnapshot):
        return None if has_compounds(table) else table
    hull, key = near_hull(mesh.on_host), (__name__, "hull")
    if hull is None or hull.concavity:
        return None
    if key not in mesh.kept:
        copy = upload(device, hull.record, None)
        mesh.kept.setdefault(key, (mirrored(device, copy.record), copy))
    return table._replace(bodies=Bodies(mesh.kept[key][0], table.bodies.poses), meshes_only=False)


def _lower_to_depths(
    device: Device, a: Table, b: Table | None, rows: int, kind: int, best: Best
) -> None:
    """For convex bodies: where some overlap, put minus the depth of the deepest pair in `best`."""
    xp, other = device.xp, a if b is None else b
    reach = Reach(kind, lengths_on(device, None), xp.empty(0, np.bool_), xp.empty(0, np.int64))
    for work, pairs in near_body_pairs(device, a, b, rows, reach):
        claims = open_claims(work, len(best.measures))
        device.launch(_claim_depth, len(pairs.rows), a.bodies, other.bodies, pairs, claims)
        award(work, claims, a, other, best)


@per_group
def _claim_depth(k: int, a: Bodies, b: Bodies, pairs: Listing, claims: Claims) -> None:
    if k < listed(pairs):
        pair = pairs.rows[k]
        found = convex_overlap(body_at(a, pair[INSTANCE_A]), body_at(b, pair[INSTANCE_B]))
        if found.distance <= 0.0:
            claim(claims, pair, found)
