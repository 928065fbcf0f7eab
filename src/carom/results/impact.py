"""The result of `first_impact`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from carom.runtime.arrays import Float64Array
from carom.runtime.stored import Record


@dataclass(frozen=True, eq=False)
class Impact(Record):
    """Numbers and (3,) vectors, or arrays of them with a leading axis for a batch of motions.

    - `time` is that of `time_of_impact`, and inf for a miss.
    - `point` is midway between the operands' nearest points at that time, in the world. It is NaN
      for a miss.
    - `normal` is of unit length, from `a` toward `b`. It is zero for a miss, and for operands that
      collide at the start.
    - `body_a` and `body_b` are ids in a scene. They are -1 for a lone shape, and for a miss.
    - `itself` says that `body_b` is another of the bodies of `a`, where `itself=True` allowed that.
    """

    time: Any
    point: Float64Array
    normal: Float64Array
    body_a: Any
    body_b: Any
    itself: ClassVar[Any] = False  # no field, as in `Distance`
