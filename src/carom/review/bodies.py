"""The bodies of a check, as its later steps and its pictures need them."""

from functools import cache

import numpy as np

from carom.clash.portions import portions_of
from carom.clash.tolerances import Limits
from carom.io.loading import Loaded
from carom.shapes.mesh import Mesh
from carom.shapes.shape import Placed


class CheckedBodies:
    """Each list and array has a row per id."""

    def __init__(self, loaded: Loaded, limits: Limits) -> None:
        self.loaded, self.limits = loaded, limits
        self.table, _, self.tolerances = loaded.scene._for_clashes(limits)
        self.names, self.paths = (
            list(map(str, x)) for x in (loaded.scene.names, loaded.scene.paths)
        )
        self.meshes, self.poses = loaded.meshes, loaded.scene.poses
        self._portions = cache(_portions)

    def __len__(self) -> int:
        return len(self.names)

    def placed(self, body: int) -> Placed:
        return self.meshes[body].at(self.poses[body])

    def portions(self, body: int) -> list[Mesh]:
        """What the check takes a body for: a solid, a sheet, or a solid and then a sheet."""
        return self._portions(self.meshes[body])

    def filled(self, body: int) -> Placed:
        """The body with its small holes mended."""
        return self.portions(body)[0].at(self.poses[body])

    def noise(self, bodies: list[int]) -> float:
        """How much rounding and faceting may change a measure of these bodies."""
        return float(np.minimum(self.tolerances.allowed, self.tolerances.default)[bodies].max())


def _portions(mesh: Mesh) -> list[Mesh]:
    return [
        mesh if x is mesh._snapshot else Mesh(x.vertices, x.faces, solid=x.solid)
        for x in portions_of(mesh._snapshot)
    ]
