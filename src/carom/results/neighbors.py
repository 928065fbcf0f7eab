"""The result of `neighbors`."""

from dataclasses import dataclass

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record


@dataclass(frozen=True, eq=False)
class Neighbors(Record):
    """A row for each image of an atom `j` that is within the cutoff of an atom `i`.

    - `pairs`, (k, 2), are `i` and `j`. They are equal where an atom is near an image of itself.
    - `shifts`, (k, d), count the cell vectors by which `j` is moved, and are 0 on an open axis.
    - `vectors`, (k, d), are `positions[j] - positions[i] + shifts @ cell`.
    - `distance`, (k,), is the length of each vector, and never more than the cutoff.
    """

    pairs: Int64Array
    shifts: Int64Array
    vectors: Float64Array
    distance: Float64Array

    def __len__(self) -> int:
        return len(self.distance)
