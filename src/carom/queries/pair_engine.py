"""The steps of a search for pairs of boxes or spheres that differ between the CPU and a GPU."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from carom.broad.collector import Confirm
from carom.broad.confirm import Balls, Rules, WrappedBoxes, bound_ball, confirm_balls, confirm_boxes
from carom.broad.finder import Finder
from carom.methods.catalog import choose
from carom.queries.pair_inputs import Options, read_balls, read_boxes
from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.jit import kernel
from carom.runtime.pairs import pairs_from_keys
from carom.runtime.threads import parallel_map, spans

if TYPE_CHECKING:
    from carom.gpu.device import Device

MakeFinder = Callable[[Float64Array], Finder]

_ROWS_PER_CHUNK = 1 << 17


class Engine:
    """For the CPU. `DeviceEngine` is the other."""

    device: "Device | None" = None
    xp: Any = np

    def read_boxes(self, value: Any, name: str, workers: int | None) -> Float64Array:
        return read_boxes(value, name, workers)

    def read_balls(
        self, centers: Any, radii: Any, prefix: str
    ) -> tuple[Float64Array, Float64Array]:
        return read_balls(centers, radii, prefix)

    def on_host(self, option: Any, name: str) -> Any:
        return option

    def finder(self, method: Any, offered: Mapping[str, MakeFinder]) -> MakeFinder:
        return choose(method, offered)

    def ball_bounds(self, balls: Balls, options: Options) -> Float64Array:
        bounds = np.empty((len(balls.centers), 2 * balls.centers.shape[1]))
        chunks = spans(len(bounds), _ROWS_PER_CHUNK)
        parallel_map(
            lambda span: _bound_balls(balls, options.margin, bounds, *span), chunks, options.workers
        )
        return bounds

    def exact_test(self, shapes: Balls | WrappedBoxes, rules: Rules) -> Confirm:
        if isinstance(shapes, Balls):
            return partial(confirm_balls, shapes, rules)
        return partial(confirm_boxes, shapes, rules)

    def pairs(self, keys: list[Int64Array], counts: list[int], options: Options) -> Int64Array:
        return pairs_from_keys(keys, counts[0], sum(counts[:-1]), options.sort, options.workers)


def engine_on(device: "Device | None") -> Engine:
    if device is None:
        return Engine()
    from carom.queries.device.pairs import DeviceEngine

    return DeviceEngine(device)


@kernel
def _bound_balls(balls: Balls, margin: float, bounds: Float64Array, start: int, stop: int) -> None:
    for row in range(start, stop):
        bound_ball(balls, margin, bounds, row)
