"""All overlapping pairs among more boxes or spheres than one machine holds."""

import math
from typing import Any

from numpy.typing import ArrayLike

from carom.broad.inputs import Options, read_options, read_period
from carom.dask.elements import BoxKind, ShapeKind, SphereKind
from carom.dask.graph import DaskArray, Graph
from carom.dask.inputs import alongside, in_rows, is_one_number, shapes_restored, without_rows
from carom.dask.ordering import MAX_ROWS, pair_array
from carom.dask.search import Source, search
from carom.methods.method import Method
from carom.queries import pairs as single
from carom.runtime.checks import DEFAULT_MAX_PAIRS, integer, length
from carom.runtime.errors import InputError

_ROWS_PER_PARTITION = 2_000_000  # at the most by default: a task then needs some 400 MB


def box_pairs(
    boxes: Any,
    other: Any = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    method: str | Method = "auto",
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
    partitions: int | None = None,
) -> DaskArray:
    """`carom.box_pairs` for Dask arrays: the same pairs in the same order, as a lazy (k, 2) array.

    Space is cut into `partitions` regions, by default one for each chunk, and a task searches each.
    `max_pairs` bounds what one task may find, and `workers` its threads, by default one.
    `sort=False` saves sending the pairs between workers.

    >>> import dask.array as da
    >>> boxes = da.from_array([[0, 0, 2, 2], [2, 1, 3, 3], [5, 5, 6, 6], [1, 1, 5, 5]], (2, 4))
    >>> box_pairs(boxes).compute().tolist()
    [[0, 1], [0, 3], [1, 3], [2, 3]]
    """
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    given = {"boxes": boxes} if other is None else {"boxes": boxes, "other": other}
    arrays = [in_rows(value, name, _ROWS_PER_PARTITION) for name, value in given.items()]
    with shapes_restored(*arrays):
        single.box_pairs(*map(without_rows, arrays), period=period, method=method)
    dimensions = max(math.prod(array.shape[1:]) // 2 for array in arrays)
    kind = BoxKind(_for_tasks(options) | {"method": method}, read_period(period, dimensions))
    return _find("box_pairs", kind, [(array,) for array in arrays], options, partitions)


def sphere_pairs(
    centers: Any,
    radii: Any,
    other: tuple[Any, Any] | None = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
    partitions: int | None = None,
) -> DaskArray:
    """`carom.sphere_pairs` for Dask arrays, in the manner of `carom.dask.box_pairs`."""
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    sets = [_read_spheres(centers, radii, "")]
    if other is not None:
        if not isinstance(other, tuple | list) or len(other) != 2:
            raise InputError("other must be a pair: (centers, radii)")
        sets.append(_read_spheres(*other, "other's "))
    arrays = [points for points, _ in sets]
    first, *rest = [(without_rows(array), 0.0) for array in arrays]
    with shapes_restored(*arrays):
        single.sphere_pairs(*first, *rest, period=period)
    dimensions = max(array.shape[-1] for array in arrays)
    kind = SphereKind(_for_tasks(options), read_period(period, dimensions))
    return _find("sphere_pairs", kind, sets, options, partitions)


def _read_spheres(centers: Any, radii: Any, prefix: str) -> tuple[Any, ...]:
    points, name = in_rows(centers, f"{prefix}centers", _ROWS_PER_PARTITION), f"{prefix}radii"
    sizes = length(radii, name) if is_one_number(radii, name) else alongside(radii, name, points)
    return points, sizes


def _for_tasks(options: Options) -> dict[str, Any]:
    """The options of each task's search. It has one thread by default: Dask fills the cores."""
    return {
        "margin": options.margin,
        "touching": options.touching,
        "max_pairs": options.max_pairs,
        "workers": options.workers or 1,
    }


def _find(
    name: str, kind: ShapeKind, sets: list[tuple[Any, ...]], options: Options, partitions: Any
) -> DaskArray:
    arrays = [values[0] for values in sets]
    counts = [len(array) for array in arrays]
    if max(counts) > MAX_ROWS:
        raise InputError(f"there are {max(counts):,} rows in one set; the limit is {MAX_ROWS:,}")
    if partitions is None:
        chunks = max(array.numblocks[0] for array in arrays)
        partitions = max(chunks, math.ceil(sum(counts) / _ROWS_PER_PARTITION))
    partitions = min(integer(partitions, "partitions", 1), sum(counts))
    sources = list(map(Source, sets, _read_groups(options.groups, arrays)))
    graph = Graph(name, kind.options, kind.period, sources, partitions, options.sort)
    return pair_array(graph, name, search(graph, kind, sources, partitions), options.sort)


def _read_groups(groups: Any, arrays: list[DaskArray]) -> list[Any]:
    if groups is None:
        return [None] * len(arrays)
    if len(arrays) == 1:
        return [alongside(groups, "groups", arrays[0])]
    if not (hasattr(groups, "__len__") and getattr(groups, "ndim", 1) > 0 and len(groups) == 2):
        raise InputError("with two sets, groups must be a pair of arrays, one for each set")
    return [alongside(groups[k], f"groups[{k}]", array) for k, array in enumerate(arrays)]
