"""The label of a contact on a body of many elements, which does not change at an inner edge."""

import numpy as np

from carom.geometry.convex.kinds import MESH, has_triangles
from carom.geometry.convex.primitives import unit_or
from carom.geometry.convex.support import ConvexSet
from carom.geometry.manifold.features import OUTLINE, support_feature
from carom.geometry.manifold.frame import contact_frame, set_in_frame
from carom.geometry.manifold.labels import NEAR, label_at
from carom.geometry.manifold.triangle import wound_normal
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import ZERO, Point, add, dot, lesser, same, scaled
from carom.runtime.compile.jit import helper, inline
from carom.runtime.hashing import mixed_with
from carom.runtime.pairs import key_rows, pair_key
from carom.runtime.primitives import int64, local_array
from carom.search.manifolds.around import Surface, is_whole, slopes_at
from carom.search.manifolds.screening import ON_ELEMENT
from carom.shapes.bodies import Body
from carom.shapes.convex_sets import element_set

# A normal's coordinates are rounded to steps of one over this. No usual slope is between two.
_STEPS = 4.2
_CREASE = 2.0**-10  # a sine: a surface that bends by less has no edge there
_ALONG_FACE = 1.0 - 2.0**-16  # a cosine


@inline
def _face_label(body: Body, normal: Point) -> int:
    """Faces go by the way that they look in the body's own frame, so coplanar ones are one."""
    x, y, z = scaled(unit_or(apply(transposed(body.pose.linear), normal), ZERO), _STEPS)
    return ~(int64(x + 8.5) << 8 | int64(y + 8.5) << 4 | int64(z + 8.5))


@inline
def _is_edge(
    surface: Surface, triangle: ConvexSet, i: int, j: int, own: Point, tolerance: float
) -> bool:
    """Whether the surface is convex or ends at a corner, or between two."""
    corners = ZERO, triangle.axes[0], triangle.axes[1]
    middle = add(triangle.origin, scaled(add(corners[i], corners[j]), 0.5))
    _, fall, is_rim = slopes_at(surface, middle, ON_ELEMENT * tolerance, own, own, 2.0)
    return is_rim or fall > _CREASE


@helper
def contact_label(
    surface: Surface, face: int, point: Point, direction: Point, size: float, tolerance: float
) -> int:
    """For a point of an element, from which the body pushes along a direction."""
    body, outline = surface.body, local_array(1, OUTLINE)[0]
    element = element_set(body, face)
    wound = wound_normal(element) if element.kind == MESH else ZERO
    cosine, is_triangle = dot(wound, direction), not same(wound, ZERO)
    up = (scaled(wound, -1.0) if cosine < 0.0 else wound) if is_triangle else direction
    feature = support_feature(set_in_frame(contact_frame(point, up), element), 1.0, ZERO, outline)
    near = NEAR * (size if is_whole(body) else lesser(size, element.extent + element.radius))
    label = label_at(feature, outline, 0.0, 0.0, near)
    if not is_triangle:
        return label if is_whole(body) else int64(mixed_with(mixed_with(np.uint64(1), face), label))
    i, j = key_rows(label)
    if label < 0 or (
        abs(cosine) > _ALONG_FACE and not _is_edge(surface, element, i, j, up, tolerance)
    ):
        return _face_label(body, up)
    if has_triangles(body.kind):
        return pair_key(body.faces[face, i], body.faces[face, j])
    return pair_key(3 * face + i, 3 * face + j)
