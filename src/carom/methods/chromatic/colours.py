"""Colour the faces so that two of one colour share no vertex and have no common neighbour.

Each face is then adjacent to at most one face of any colour.
"""

import numpy as np

from carom.runtime.arrays import Array, IndexArray, Int64Array
from carom.runtime.compile.jit import kernel
from carom.runtime.primitives import lowest_bit
from carom.shapes.topology.connectivity import Connectivity
from carom.shapes.topology.edges import welded_corners
from carom.shapes.topology.fans import AFTER, BEFORE, Fans

# A positive word has a bit for each colour. The faces of a large fan would each need their own, so
# the last takes all that find no other. It is no independent set, which only makes it cull less.
LAST_COLOUR = 62


def colour_faces(connectivity: Connectivity) -> Array:
    """The colour of each face, chosen greedily in the order of the faces."""
    faces, welded = connectivity.faces, connectivity.welded
    colours = np.empty(len(faces), np.uint8)
    _colour(faces, welded, connectivity.fans, np.zeros(len(welded), np.int64), colours)
    return colours


@kernel
def _colour(
    faces: IndexArray, welded: IndexArray, fans: Fans, taken: Int64Array, colours: Array
) -> None:
    """Colour the faces. `taken` has a bit for each colour at a vertex, or one edge away from it."""
    for face in range(len(faces)):
        a, b, c = welded_corners(faces, welded, face)
        colours[face] = colour = lowest_bit(~(taken[a] | taken[b] | taken[c]))
        if colour < LAST_COLOUR:
            for hub in (a, b, c):
                taken[hub] |= 1 << colour
                for blade in range(fans.starts[hub], fans.starts[hub + 1]):
                    taken[fans.blades[blade, AFTER]] |= 1 << colour
                    taken[fans.blades[blade, BEFORE]] |= 1 << colour
