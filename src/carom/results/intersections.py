"""The result of a search for faces that meet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, Int64Array, read_only
from carom.runtime.stored import stamped, unstamped


@dataclass(frozen=True, eq=False)
class Intersections:
    """Pairs of faces that share a point, ordered by pose and then by face.

    - `pairs`, (k, 2), is a face of each operand, or two faces of one mesh.
    - `batch`, (k,), is the pose or frame of each pair, and 0 without a batch.
    - `stats` counts the work, as `volume_tests`, `primitive_tests` and `volume_updates`. For a
      method with stages, `stats.survivors` has a (stage, count) for what each one left.

    The arrays are read-only, and `len` is the number of pairs.
    """

    pairs: Int64Array
    batch: Int64Array
    stats: Stats
    _find_segments: Callable[[], Float64Array] = field(repr=False)

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def segments(self) -> Float64Array:
        """The (k, 2, 3) ends of the segment that each pair shares, in world coordinates.

        The ends are equal for faces that touch in a point. For faces that overlap in a plane they
        are the longest chord of the overlap. They are computed on first use, for the shapes as
        they were at the time of the query.
        """
        return read_only(self._find_segments())

    def __getstate__(self) -> dict[str, Any]:
        return stamped(
            pairs=self.pairs, batch=self.batch, stats=vars(self.stats), segments=self.segments
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        arrays = {name: read_only(state[name]) for name in ("pairs", "batch", "segments")}
        vars(self).update(arrays, stats=Stats(**state["stats"]))
