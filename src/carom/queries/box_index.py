"""A set of boxes that is kept between queries."""

from typing import Any

from numpy.typing import ArrayLike

from carom.backends.select import backend_on
from carom.broad.finder import Finder
from carom.broad.inputs import Options, check_box_count, read_options
from carom.gpu.select import check_device, device_named, device_of, host_array, name_of
from carom.methods.catalog import KEPT_BOX_FINDERS, method_name
from carom.methods.method import Method
from carom.queries.pair_finding import find_box_pairs
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.checks import DEFAULT_MAX_PAIRS
from carom.runtime.stored import stamped, unstamped


class BoxIndex:
    """A copy of some boxes, and what the method has built over them.

    The boxes, the methods and the options of the queries are those of `box_pairs`.

    >>> walls = BoxIndex([[0, 0, 1, 9], [8, 0, 9, 9]])
    >>> walls.query([[4, 4, 5, 5], [7, 4, 8, 5]]).tolist()
    [[1, 1]]
    """

    def __init__(self, boxes: ArrayLike, *, method: str | Method = "auto") -> None:
        self._backend = backend_on(device_of(boxes))
        make_finder = self._backend.finder(method, KEPT_BOX_FINDERS)
        with self._backend.session():
            self._finder = make_finder(self._copied(boxes))
        self._grown: Finder | None = None  # over the boxes as the last margin or period made them
        self._method = method_name(method)

    def __len__(self) -> int:
        return len(self._finder.boxes)

    def __repr__(self) -> str:
        return f"BoxIndex({len(self)} boxes, method={self._method!r})"

    def update(self, boxes: ArrayLike) -> None:
        """Replace the boxes. With as many as before, `sweep` and `tree` repair what they have."""
        with self._backend.session():
            finder = self._finder.updated(self._copied(boxes))
        self._finder = finder

    def pairs(
        self,
        *,
        margin: float = 0.0,
        touching: bool = True,
        groups: Any = None,
        period: ArrayLike | None = None,
        sort: bool = True,
        max_pairs: int = DEFAULT_MAX_PAIRS,
        workers: int | None = None,
    ) -> Int64Array:
        """The (k, 2) rows of the index that overlap each other."""
        options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
        with self._backend.session():
            return self._find({}, options)

    def query(
        self,
        boxes: ArrayLike,
        *,
        margin: float = 0.0,
        touching: bool = True,
        groups: Any = None,
        period: ArrayLike | None = None,
        sort: bool = True,
        max_pairs: int = DEFAULT_MAX_PAIRS,
        workers: int | None = None,
    ) -> Int64Array:
        """The (k, 2) pairs of a row of `boxes` and a row of the index that overlap."""
        options = read_options(margin, touching, groups, period, sort, max_pairs, workers)
        with self._backend.session():
            return self._find({"boxes": self._read(boxes, options.workers)}, options)

    def _read(self, boxes: ArrayLike, workers: int | None) -> Float64Array:
        check_device(boxes, "boxes", self._backend.device, "the index")
        return self._backend.read_boxes(boxes, "boxes", workers)

    def _copied(self, boxes: ArrayLike) -> Float64Array:
        checked = self._read(boxes, 1)
        check_box_count(len(checked))
        return checked.copy()

    def _find(self, queries: dict[str, Float64Array], options: Options) -> Int64Array:
        kept = self._finder

        def finder_for(boxes: Float64Array) -> Finder:
            if boxes is kept.boxes:
                return kept
            self._grown = grown = (self._grown or kept).updated(boxes)
            return grown

        return find_box_pairs(
            self._backend, {**queries, "the index": kept.boxes}, finder_for, options
        )

    def __getstate__(self) -> dict[str, Any]:
        boxes = host_array(self._backend.device, self._finder.boxes)
        return stamped(
            boxes=boxes if boxes.shape[1] else [],
            method=self._method,
            device=name_of(self._backend.device),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        backend = backend_on(device_named(state["device"]))
        with backend.session():
            BoxIndex.__init__(self, backend.xp.asarray(state["boxes"]), method=state["method"])
