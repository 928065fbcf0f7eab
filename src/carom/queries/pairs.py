"""All overlapping pairs among boxes or spheres."""

from typing import Any

from numpy.typing import ArrayLike

from carom.backends.select import backend_of
from carom.broad.inputs import read_balls, read_options
from carom.methods.catalog import BOX_FINDERS
from carom.methods.method import Method
from carom.queries.pair_finding import find_box_pairs, find_sphere_pairs
from carom.runtime.arrays import Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.errors import InputError


def box_pairs(
    boxes: ArrayLike,
    other: ArrayLike | None = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    method: str | Method = "auto",
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Int64Array:
    """The (k, 2) rows of `boxes` that overlap, or (row of `boxes`, row of `other`). Exact.

    Boxes are (n, 2, d), lower then upper corner, or (n, 2 * d), with d = 2 or 3.

    - `margin` also reports pairs with a gap up to that size along each axis.
    - `touching=False` leaves out the pairs that only touch, or whose gap is just the margin.
    - `groups` is an integer label per row, or with `other` a pair of such arrays. Rows with one
      label are not paired, unless it is negative.
    - `period` is the length of a periodic domain along each axis, and `inf` where it is open.
    - `sort=False` gives up the order for speed.

    >>> box_pairs([[0, 0, 2, 2], [2, 1, 3, 3], [5, 5, 6, 6], [1, 1, 5, 5]]).tolist()
    [[0, 1], [0, 3], [1, 3], [2, 3]]
    """
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    given = {"boxes": boxes} if other is None else {"boxes": boxes, "other": other}
    backend = backend_of(**given)
    make_finder = backend.finder(method, BOX_FINDERS)
    with backend.session():
        sets = {name: backend.read_boxes(x, name, options.workers) for name, x in given.items()}
        return find_box_pairs(backend, sets, make_finder, options)


def sphere_pairs(
    centers: ArrayLike,
    radii: ArrayLike,
    other: tuple[ArrayLike, ArrayLike] | None = None,
    *,
    margin: float = 0.0,
    touching: bool = True,
    groups: Any = None,
    period: ArrayLike | None = None,
    sort: bool = True,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    workers: int | None = None,
) -> Int64Array:
    """The (k, 2) circles or spheres that overlap, or (row of `centers`, row of `other`). Exact.

    `centers` is (n, 2) or (n, 3), `radii` a number or (n,), and `other` is `(centers, radii)`. The
    options are those of `box_pairs`, with `margin` a distance. `period` may also be a matrix with a
    cell vector in each row, where a row with `inf` is an open axis, and the cell may be of any
    size. A pair that meets through several images is listed once, and no sphere meets itself.

    >>> sphere_pairs([[0, 0], [3, 4], [9, 0]], [2, 3, 1]).tolist()
    [[0, 1]]
    >>> sphere_pairs([[0, 0], [3, 4], [9, 0]], 1, period=[10, float("inf")]).tolist()
    [[0, 2]]
    """
    options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
    if other is not None and (not isinstance(other, tuple | list) or len(other) != 2):
        raise InputError("other must be a pair: (centers, radii)")
    backend = backend_of(centers=centers, other=other and other[0])
    with backend.session():
        readers = backend.reals, backend.floats, backend.check_coordinates
        sets = {"centers": read_balls(centers, radii, "", *readers)}
        if other is not None:
            sets["other"] = read_balls(other[0], other[1], "other's ", *readers)
        return find_sphere_pairs(backend, sets, backend.finder("auto", BOX_FINDERS), options)
