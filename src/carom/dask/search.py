"""The tasks of a search for pairs: sample each chunk, cut space, deal the rows, search each region.

Each is a pure function of its inputs, so Dask can run it again when a worker is lost.
"""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from carom.broad.inputs import check_half_period
from carom.dask.elements import ShapeKind
from carom.dask.graph import Graph, Parcel, Reference, merged
from carom.dask.inputs import first_rows, is_lazy, rows_from
from carom.dask.ordering import KEY_TYPE, keys_of
from carom.dask.regions import Cut, deal_into_regions, plan_cuts
from carom.runtime.arrays import Array, Float64Array
from carom.runtime.checks import integer_array
from carom.runtime.errors import InputError

_SAMPLES_PER_REGION = 1024  # a region's share is then right to some 3%


class Source(NamedTuple):
    """One set, in arrays that are chunked alike."""

    values: tuple[Any, ...]  # the boxes, or the centres and radii; radii may be one number
    labels: Any  # or None


class _Place(NamedTuple):
    side: int  # 0 for the first set, and 1 for the second
    start: int  # the first row of a chunk
    rows: int
    labels_name: str


class _Survey(NamedTuple):
    sample: Float64Array  # the bounds of some rows
    widest: Float64Array  # a few rows, with the two widest along each limited axis among them
    widest_numbers: Array


def search(graph: Graph, kind: ShapeKind, sources: list[Source], count: int) -> list[Reference]:
    """Add the tasks that give, for each of `count` regions, the keys of the pairs that it owns."""
    sizes, sets = [len(source.values[0]) for source in sources], []
    for side, (values, labels) in enumerate(sources):
        starts, name = first_rows(values[0]), f"groups[{side}]" if len(sources) > 1 else "groups"
        columns = [graph.chunks(x) if is_lazy(x) else [x] * len(starts) for x in (labels, *values)]
        extents = zip(starts, values[0].chunks[0], strict=True)
        places = [_Place(side, start, rows, name) for start, rows in extents]
        sets.append(list(zip(places, *columns, strict=True)))
    if min(sizes) == 0:
        return [graph.task(_only_check, kind, *chunk) for chunks in sets for chunk in chunks]
    rate = _SAMPLES_PER_REGION * count / sum(sizes)
    surveys = [[graph.task(_survey, kind, rate, *chunk) for chunk in chunks] for chunks in sets]
    plan = graph.task(_cut_space, kind, count, surveys)
    arrivals = [
        graph.exchange([graph.task(_deal, kind, plan, *chunk) for chunk in chunks], range(count))
        for chunks in sets
    ]
    return [graph.task(_search_region, kind, list(own)) for own in zip(*arrivals, strict=True)]


def _read(kind: ShapeKind, place: _Place, labels: Any, values: Any) -> tuple[Float64Array, Any]:
    for chunk in labels, *values:
        if np.ndim(chunk) and len(chunk) != place.rows:
            raise InputError(
                f"the chunk at row {place.start} has {len(chunk)} rows, but its Dask array declares"
                f" {place.rows}; call the array's compute_chunk_sizes() first"
            )
    with rows_from(place.start):
        rows = kind.read(place.side, *values)
        return rows, None if labels is None else integer_array(labels, place.labels_name)


def _only_check(kind: ShapeKind, place: _Place, labels: Any, *values: Any) -> Array:
    """Check a chunk and find nothing: no row pairs with an empty set, but a bad one is named."""
    _read(kind, place, labels, values)
    return np.empty(0, KEY_TYPE)


def _survey(kind: ShapeKind, rate: float, place: _Place, labels: Any, *values: Any) -> _Survey:
    rows, _ = _read(kind, place, labels, values)
    size = min(len(rows), math.ceil(rate * len(rows)))
    chosen = np.random.default_rng(place.start).choice(len(rows), size, replace=False)
    widest = set()
    for axis in kind.limited_axes if len(rows) else []:
        halves = kind.half_widths(rows, axis)
        widest |= {halves.argmax(), *halves.argpartition(max(0, len(rows) - 2))[-2:]}
    numbers = np.array(sorted(widest), np.int64)
    return _Survey(kind.bounds(rows[chosen]), rows[numbers], place.start + numbers)


def _cut_space(kind: ShapeKind, count: int, surveys: list[list[_Survey]]) -> Cut | int:
    sets = [_Survey(*map(np.concatenate, zip(*chunks, strict=True))) for chunks in surveys]
    if kind.period is not None and sum(len(each.widest) for each in sets) > 1:
        for axis in kind.limited_axes:
            _check_half_period(kind, sets, float(kind.period[axis]), axis)
    return plan_cuts(np.concatenate([each.sample for each in sets]), range(count))


def _check_half_period(kind: ShapeKind, sets: list[_Survey], period: float, axis: int) -> None:
    halves = [kind.half_widths(each.widest, axis) for each in sets]
    try:
        check_half_period(halves, kind.options["margin"], period, axis)
    except InputError as error:
        rows = (each.widest_numbers[x.argmax()] for each, x in zip(sets, halves, strict=True))
        named = " and ".join(map(str, rows))
        raise InputError(re.sub(r"(?<=see row )[^)]*", named, str(error))) from None


def _deal(kind: ShapeKind, plan: Cut | int, place: _Place, labels: Any, *values: Any) -> Parcel:
    rows, labels = _read(kind, place, labels, values)
    fields: list[Any] = [("values", np.float64, rows.shape[1:]), ("number", np.uint32)]
    fields += [("earlier", np.uint8)] + ([] if labels is None else [("label", np.int64)])
    parcel = {}
    for region, chosen, earlier in deal_into_regions(kind.bounds(rows), plan):
        copies = parcel[region] = np.zeros(len(chosen), np.dtype(fields, align=True))
        copies["values"], copies["number"] = rows.take(chosen, axis=0), place.start + chosen
        copies["earlier"] = earlier
        if labels is not None:
            copies["label"] = labels.take(chosen)
    return parcel


def _search_region(kind: ShapeKind, arrivals: list[list[Parcel]]) -> Array:
    """The keys that a region owns. Rows arrive in order, so `i < j` here is so in the whole."""
    sets = [copies for parcels in arrivals for copies in merged(parcels).values()]
    if len(sets) < len(arrivals):
        return np.empty(0, KEY_TYPE)
    labels = [copies["label"] for copies in sets if "label" in (copies.dtype.names or ())]
    groups = None if not labels else labels[0] if len(labels) == 1 else labels
    i, j = kind.pairs([copies["values"] for copies in sets], groups).T
    # The copies make each field contiguous, so that these look-ups stay in the cache.
    first, second = sets[0], sets[-1]
    owned = first["earlier"].copy().take(i) & second["earlier"].copy().take(j) == 0
    return keys_of(first["number"].copy().take(i), second["number"].copy().take(j))[owned]
