"""Look up the facet with which a hull touches something: a polygon of its coplanar triangles.

The facets follow the hull's support table, in the same array. First, for each lane of that table's
groups, comes the place of its point's ring. A ring is a count and the places of the facets round
the point. A facet is a header, and for each corner a place where the support table has that vertex.
Normals and heights are in the hull's own frame, from the centre of its box.
"""

import math

from carom.geometry.convex.support_table import (
    CELLS_PER_SIDE,
    GROUP_NUMBERS,
    STARTS,
    furthest_place,
)
from carom.geometry.vectors import Point, dot, greater
from carom.runtime.arrays import Float64Array
from carom.runtime.compile.jit import inline
from carom.runtime.primitives import int64
from carom.runtime.simd.lanes import WIDTH

MOST_CORNERS = 16  # a polygon with more keeps those that span the most area
# A facet's header: its unit normal, the height of its lowest vertex along that, and how many
# corners it has, negated if rounding has warped it. So a triangle takes 64 bytes.
LEVEL, CORNER_COUNT, FACET_HEADER = 3, 4, 5
# A facet that passes this share of the hull's size from the point of contact loses to any other.
_MISS = 2.0**-16


@inline
def _ring_at(table: Float64Array, place: int) -> int:
    side = int64(table[CELLS_PER_SIDE])
    first, stop = int64(table[STARTS]), int64(table[STARTS + greater(6 * side * side, 1)])
    return int64(table[stop + (place - first) // GROUP_NUMBERS * WIDTH + (place & (WIDTH - 1))])


@inline
def touching_facet(
    table: Float64Array, half_widths: Point, extent: float, direction: Point, point: Point
) -> int:
    """The place of the facet that best faces a unit direction, of those that hold the point.

    The point is one that is furthest along the direction. So its facets are among those round any
    vertex that is, and it does not matter which of several the support table names.
    """
    x, y, z = direction
    stretched = x * half_widths[0], y * half_widths[1], z * half_widths[2]
    ring, per_miss = _ring_at(table, furthest_place(table, stretched)), 1.0 / (_MISS * extent)
    best, chosen = -math.inf, int64(table[ring + 1])
    for k in range(int64(table[ring])):
        facet = int64(table[ring + 1 + k])
        normal = table[facet], table[facet + 1], table[facet + 2]
        miss = greater(table[facet + LEVEL] - dot(normal, point), 0.0)
        score = dot(normal, direction) - miss * per_miss
        best, chosen = greater(score, best), facet if score > best else chosen
    return chosen
