"""The kinds of shape. Their numbers are only labels, with no order."""

from carom.runtime.compile.jit import inline

MESH, HULL, BOX, CAPSULE, CYLINDER, HALF_SPACE = range(6)  # a sphere is a capsule of no height
# These are bounded by triangles, and take any affine pose. The rest are the primitives, which are
# described by a few lengths and take only rigid poses.
FACETED = MESH, HULL


@inline
def is_primitive(kind: int) -> bool:
    return kind != MESH and kind != HULL
