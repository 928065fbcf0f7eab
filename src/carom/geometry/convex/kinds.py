"""The kinds of shape. Their numbers are only labels, with no order."""

from carom.runtime.compile.jit import inline

# A sphere is a capsule of no height.
MESH, HULL, BOX, CAPSULE, CYLINDER, HALF_SPACE, CONE, ELLIPSOID = range(8)
# A box of a BVH, which its body's pose may have sheared. No shape has this kind.
SKEW_BOX = 8
POINTS, VOXELS, HEIGHT_FIELD = range(9, 12)

# These are nothing but their vertices, and take any affine pose. The rest take only rigid poses.
FACETED = MESH, HULL
CHANGEABLE = MESH, POINTS  # by `update`
# For Python, the kinds for which `is_compound` and `is_unbounded` hold.
COMPOUND = MESH, POINTS, VOXELS, HEIGHT_FIELD
UNBOUNDED = HALF_SPACE, HEIGHT_FIELD


@inline
def is_compound(kind: int) -> bool:
    """Whether the leaves of the BVH are the elements. Any other shape is one convex element."""
    return has_triangles(kind) | has_solids(kind)


@inline
def has_triangles(kind: int) -> bool:
    """Whether the elements are triangles, which meet other triangles only exactly."""
    return (kind == MESH) | (kind == HEIGHT_FIELD)


@inline
def has_solids(kind: int) -> bool:
    """Whether the elements are balls or boxes, whose union is the shape."""
    return (kind == POINTS) | (kind == VOXELS)


@inline
def is_faceted(kind: int) -> bool:
    return (kind == MESH) | (kind == HULL)


@inline
def is_primitive(kind: int) -> bool:
    """Whether the shape is convex and described by a few lengths."""
    return not (is_compound(kind) | (kind == HULL))


@inline
def is_unbounded(kind: int) -> bool:
    return (kind == HALF_SPACE) | (kind == HEIGHT_FIELD)
