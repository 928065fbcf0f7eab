"""How deep a point lies in a body, and the faces that are near a point or pass through a cell."""

import math
from typing import NamedTuple

import numpy as np

from carom.bvh.frame import Frame, frame_of, gaps_to_children, into_tree
from carom.bvh.overlap import point_to_float32
from carom.bvh.volumes import in_node_axes, node_volumes, slot_child, span_along, used_lanes
from carom.geometry.cells import Cell, meets_cell, plane_of
from carom.geometry.convex.kinds import is_primitive
from carom.geometry.convex.primitives import unit_or
from carom.geometry.transforms import apply, transposed
from carom.geometry.vectors import ZERO, Point, dot, norm, same, scaled, sum_norm
from carom.runtime.arrays import Array
from carom.runtime.compile.jit import helper, inline
from carom.runtime.primitives import float32, int64, local_array, lowest_bit
from carom.runtime.simd.lanes import bits, lane
from carom.search.containment import is_inside
from carom.search.frontier import STACK_ENTRIES, Entries, entry, push_in_order
from carom.search.probes.point_probe import (
    POINT_PROBE,
    Metric,
    aim_at_point,
    metric_of,
    squared_cutoff,
    squared_gaps,
)
from carom.search.probes.surface import closest_to_origin, face_seen_from, primitive_foot
from carom.shapes.bodies import NO_FACE, Body, world_triangle


class Probed(NamedTuple):
    """A body that is not empty, with what it takes to walk its tree from a point."""

    body: Body
    frame: Frame
    metric: Metric


class Depth(NamedTuple):
    depth: float  # the distance to the surface, negative outside
    face: int  # the nearest, or NO_FACE for a shape that has none
    inward: Point  # the direction in which the depth grows


@helper
def probed(body: Body) -> Probed:
    frame = frame_of(body.tree, body.pose)
    return Probed(body, frame, metric_of(frame))


@helper
def depth_in(solid: Probed, point: Point) -> Depth:
    body = solid.body
    if is_primitive(body.kind):
        foot = primitive_foot(body, point)
        return Depth(-foot.height, int64(NO_FACE), scaled(foot.normal, -1.0))
    found = local_array(1, np.int64)
    if not _walk(solid, point, math.inf, None, found, True):
        return Depth(-math.inf, int64(NO_FACE), ZERO)
    step = closest_to_origin(face_seen_from(body, found[0], point))
    way = 1.0 if norm(step) > 0.0 and is_inside(body, body.pose, point) else -1.0
    return Depth(way * norm(step), found[0], scaled(unit_or(step, ZERO), -way))


@helper
def face_through(mesh: Probed, cell: Cell, middle: Point, limit: float) -> int:
    """The face nearest to a cell's middle among those that meet the cell in `limit`, or NO_FACE."""
    found = local_array(1, np.int64)
    return found[0] if _walk(mesh, middle, limit, cell, found, True) else int64(NO_FACE)


@helper
def faces_through(mesh: Probed, cell: Cell, middle: Point, limit: float, found: Array) -> int:
    """Count the faces that meet a cell within `limit` of its middle, and list as many as fit."""
    return _walk(mesh, middle, limit, cell, found, False)


@inline
def _walk(mesh: Probed, point: Point, limit: float, cell: Cell, found: Array, only: bool) -> int:
    """List and count the faces near a point that meet a cell. With `only`, just the nearest."""
    body, probe = mesh.body, local_array(1, POINT_PROBE)[0]
    aim_at_point(probe, mesh.frame, mesh.metric, point, limit)
    stack = Entries(local_array(STACK_ENTRIES, np.float64), local_array(STACK_ENTRIES, np.int64))
    depth, count = push_in_order(stack, 0, 0, 0.0, 0, 0), int64(0)
    while depth:
        (key, _, slot), depth = entry(stack, depth - 1), depth - 1
        node, cutoff = slot_child(body.tree, slot), squared_cutoff(probe)
        if key > cutoff:
            continue
        if node < 0:
            distance = norm(closest_to_origin(face_seen_from(body, ~node, point)))
            if distance < probe.best and _passes(body, ~node, cell):
                if only:
                    count, probe.best = int64(0), distance
                if count < len(found):
                    found[count] = ~node
                count += 1
            continue
        keys, first = squared_gaps(body.tree, node, probe), depth
        rest = bits(used_lanes(body.tree, node) & ~(keys > float32(cutoff)))
        if rest:
            rest &= ~_outside_cell(mesh, node, cell, point)
        while rest:
            child, rest = lowest_bit(rest), rest & (rest - 1)
            depth = push_in_order(stack, first, depth, lane(keys, child), 0, 8 * node + child)
    return count


@inline
def _passes(body: Body, face: int, cell: Cell) -> bool:
    """Whether a face meets the cell, if any. One with two equal corners bounds nothing."""
    a, b, c = world_triangle(body, face)
    if same(a, b) or same(b, c) or same(c, a):
        return False
    if cell is None:
        return True
    return meets_cell(cell, (a, b, c))


@inline
def _outside_cell(mesh: Probed, node: int, cell: Cell, point: Point) -> int:
    """A bit for each child of a node that is wholly beyond some plane of a cell near the point."""
    if cell is None:
        return 0
    tree, back = mesh.body.tree, transposed(mesh.body.pose.linear)
    local, error = into_tree(mesh.frame, point)
    gap, slack = gaps_to_children(tree, node, local, error)
    volumes, outside, rest = node_volumes(tree, node), int64(0), cell.used
    while rest:
        (normal, offset), rest = plane_of(cell, lowest_bit(rest)), rest & (rest - 1)
        turned = in_node_axes(tree, node, apply(back, normal))
        shrink = 1.0 / sum_norm(turned)
        direction = point_to_float32(scaled(turned, shrink))
        room = (offset - dot(normal, point)) * shrink * tree.scale
        middle, half = span_along(volumes, direction)
        # The slack on each axis also covers the slab, and the rounding of these few terms.
        allowed = float32(room + abs(room) * 2.0**-20 + 4.0 * slack)
        outside |= bits(dot(gap, direction) + middle - half > allowed)
    return outside
