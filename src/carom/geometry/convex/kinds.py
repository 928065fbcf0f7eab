"""The kinds of shape. Their numbers are only labels, with no order."""

from carom.runtime.compile.jit import inline

# A sphere is a capsule of no height.
MESH, HULL, BOX, CAPSULE, CYLINDER, HALF_SPACE, CONE, ELLIPSOID = range(8)
# A box of a BVH, which its body's pose may have sheared. No shape has this kind.
SKEW_BOX = 8
# These are bounded by triangles, and take any affine pose. The rest are the primitives, which are
# described by a few lengths and take only rigid poses.
FACETED = MESH, HULL


@inline
def is_primitive(kind: int) -> bool:
    return kind != MESH and kind != HULL
