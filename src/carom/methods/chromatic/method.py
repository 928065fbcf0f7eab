"""The method `chromatic`, for faces that cross and for elements that come near.

Govindaraju and others, "Interactive Collision Detection between Deformable Models using
Chromatic Decomposition" (2005).
"""

from dataclasses import dataclass
from functools import partial

from carom.methods.chromatic.elements import face_expander
from carom.methods.chromatic.sets import SweptFaces
from carom.methods.chromatic.stages import Stages
from carom.methods.method import ELEMENTS_WITHIN, FACES_WITHIN, Method
from carom.search.driver import Tally
from carom.search.elements.output import OutputBuffer
from carom.search.elements.search import ElementSearch
from carom.search.self_fans import search_fans
from carom.search.self_search import SelfSearch


@dataclass(frozen=True)
class Chromatic(Method):
    """Within one mesh: a box tree, then visibility tests between independent sets of faces.

    `stats.survivors` has the number of colours, and the faces and the pairs that are not adjacent
    which the box tree and then the 2.5D tests leave. Each is summed over the frames.
    """

    _serves = frozenset({FACES_WITHIN, ELEMENTS_WITHIN})

    def _search_within(self, search: SelfSearch, workers: int | None) -> None:
        search_fans(search, workers)
        mesh = search.snapshot
        still = SweptFaces(mesh.vertices, mesh.vertices, mesh.faces, 0.0)
        stages = Stages(self, mesh, still, search, workers)
        stages.cull_with_boxes(None)
        stages.cull_with_sets(search.candidates().keep)

    def _search_elements(self, search: ElementSearch, workers: int | None) -> None:
        (part,), start, end, *_ = search.elements
        output = OutputBuffer(search)
        take = partial(output.take, face_expander(part))
        swept = SweptFaces(start, end, part.snapshot.faces, output.margin / 2)
        stages = Stages(self, part.snapshot, swept, Tally(), workers)
        stages.cull_with_boxes(take)
        if search.horizon >= 0:
            stages.cull_with_sets(take)
