"""The result of `manifolds`."""

from dataclasses import dataclass

from carom.runtime.arrays import Float64Array, Int64Array
from carom.runtime.stored import Record


@dataclass(frozen=True, eq=False)
class Manifolds(Record):
    """A row for each point of contact, in order of `batch` and then of `bodies`.

    - `bodies`, (k, 2), are the ids of the two bodies in their scenes, and -1 for a lone shape.
      Within one scene the lower id is first.
    - `batch`, (k,), is the pose or the configuration, and 0 without a batch.
    - `manifold`, (k,), numbers the patches of contact from 0 on. A patch has up to four rows, which
      are together, with the deepest first. Two convex shapes have one patch and one normal.
    - `point_a` and `point_b`, (k, 3), are on the surfaces of the two bodies, in the world.
    - `normal`, (k, 3), is of unit length, and is the way in which `a` pushes `b`.
    - `distance`, (k,), is negative where they overlap: `point_b - point_a` is `distance * normal`.
    - `feature`, (k,), stays the same while the same corners, edges and faces touch. No two rows of
      a pair of bodies share one. The numbers mean nothing else, and may differ between releases.
    """

    bodies: Int64Array
    batch: Int64Array
    manifold: Int64Array
    point_a: Float64Array
    point_b: Float64Array
    normal: Float64Array
    distance: Float64Array
    feature: Int64Array

    def __len__(self) -> int:
        return len(self.distance)
