"""The results of `distance` and `penetration`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from carom.runtime.arrays import Float64Array
from carom.runtime.stored import Record


@dataclass(frozen=True, eq=False)
class Distance(Record):
    """Numbers and (3,) points, or arrays of them with a leading axis for a batch.

    - `distance` is 0 where the shapes collide, and inf beyond `max_distance` or for an empty shape.
    - `point_a` and `point_b` are the nearest points, in the world. Where the shapes collide they
      are one point that both hold, and at inf they are NaN.
    - `face_a` and `face_b` are the faces of a mesh that they lie on. They are -1 for other shapes,
      at inf, and where one shape holds the other whole.
    - `body_a` and `body_b` are ids in a scene. They are -1 for a lone shape, and at inf.
    - `normal` is of unit length, and `point_b - point_a` is `distance * normal`. It is zero at inf,
      and where the shapes collide unless the distance is signed.
    - `itself` says that `body_b` is another of the bodies of `a`, where `itself=True` allowed that.
    - `gradient` is for a robot: how the distance changes with each joint, on a last axis. It is
      zero where the normal is, and None without a robot. Of two robots it is for the first.

    A signed distance is minus the depth where the shapes overlap. The points and the normal are
    then those of `Penetration`, and the faces are -1.
    """

    distance: Any
    point_a: Float64Array
    point_b: Float64Array
    face_a: Any
    face_b: Any
    body_a: Any
    body_b: Any
    normal: Any = None
    # These are no fields, so that every field of a batch has a row for each pose.
    itself: ClassVar[Any] = False
    gradient: ClassVar[Any] = None

    def __post_init__(self) -> None:
        if self.normal is None:  # as in the first release, whose pickles have none
            vectors = np.subtract(self.point_b, self.point_a)
            lengths = np.hypot(np.hypot(vectors[..., :1], vectors[..., 1:2]), vectors[..., 2:])
            normal = np.where(lengths > 0, vectors, 0.0) / np.where(lengths > 0, lengths, 1.0)
            vars(self)["normal"] = normal

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False)
class Penetration(Record):
    """A number and (3,) vectors, or arrays of them with a leading axis for a batch.

    - `depth` is how far `b` must move. It is 0 where the shapes only touch or are apart.
    - `normal` is the way to move it, of unit length, or zero where they are apart.
    - `point_a` is where they touch once `b` has moved, and `point_b` is the same point of `b`
      before the move. Both are NaN where they are apart.
    """

    depth: Any
    normal: Float64Array
    point_a: Float64Array
    point_b: Float64Array
