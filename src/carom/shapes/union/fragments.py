"""Cut faces into fragments, each of which has the same shells next to it all over.

A face is lifted a little off either side, and cut up by its knives: the faces that pass through it
there. No face crosses a lifted fragment, so one sample tells what is on that side of all of it.
Faces that coincide, exactly or to rounding, are less than the lift apart and need no special case.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carom.geometry.clipping import clip_polygon, clip_segment, plane_section, put_triangle
from carom.geometry.closest import between
from carom.geometry.convex.primitives import unit_or
from carom.geometry.neighbours import faces_cross
from carom.geometry.prisms import triangle_axes
from carom.geometry.vectors import (
    ZERO,
    Point,
    Triangle,
    add,
    cross,
    dot,
    norm,
    point_at,
    put,
    same,
    scaled,
    subtract,
    triangle_at,
    triangle_of,
)
from carom.runtime.arrays import Array, BoolArray, Float64Array, IndexArray, Int64Array
from carom.runtime.compile.jit import helper, inline, kernel
from carom.runtime.primitives import int64
from carom.runtime.threads import checkpoint, spans
from carom.shapes.union.box_search import padded_boxes
from carom.shapes.union.shell_set import ShellSet

_NOISE = 1 / 16  # of the lift: what is left to rounding
_FIRST_ROOM = 1 << 15  # rows of each buffer, which take some milliseconds to fill
_FACES_PER_SEARCH = 1 << 19  # which bounds the memory for their boxes
_FEW_SEGMENTS = 16
_SCATTER = 2654435761  # 2^32 over the golden ratio, whose multiples are spread evenly
# The columns of a polygon that is yet to be cut. Its corners lie in `_Room.points` from `_START`,
# and its segments follow, at three rows each. `_LOPSIDED` says that it kept nearly all.
_START, _CORNERS, _SEGMENTS, _LOPSIDED = range(4)


class FaceFragments(NamedTuple):
    """Convex polygons. Those no wider than the lift are left out, unless they are whole faces."""

    sides: Int64Array  # twice the row of its face, plus 1 for the back
    samples: Float64Array  # (n, 3): its centroid, lifted off that side
    sizes: Int64Array  # its number of corners, or 0 for a whole face
    corners: Float64Array  # (sizes.sum(), 3): in the plane of the face, fragment after fragment


class _Room(NamedTuple):
    found: FaceFragments
    counts: Int64Array  # (2,): the rows of `found` that are in use, and those of its corners
    points: Float64Array  # (n, 3), relative to the face's first corner
    pending: Int64Array  # (n, 4): a stack of polygons


class _LiftedFace(NamedTuple):
    origin: Point  # the first corner, which the rest is relative to
    corners: Triangle
    normal: Point
    height: float  # the lift, negative on the back


def find_knives(
    union: ShellSet, faces: Int64Array, shells: Int64Array, lift: float
) -> tuple[Int64Array, Int64Array]:
    """For each face, the faces of its row of `shells` that cut it: sorted rows, and those faces."""
    labels, found = union.shells.labels, [np.empty((2, 0), np.int64)]

    def cuts(some: Int64Array, rows: Int64Array, knives: Int64Array) -> BoolArray:
        marks = np.empty(len(rows), np.bool_)
        _mark_knives(union.vertices, union.faces, labels, some[rows], knives, lift, marks)
        return marks

    for start, stop in spans(len(faces), _FACES_PER_SEARCH):
        boxes = padded_boxes(union.face_boxes[faces[start:stop]], 2 * lift)
        wanted = partial(cuts, faces[start:stop])
        rows, knives = union.faces_in_boxes(boxes, shells[start:stop], wanted)
        found.append(np.stack([start + rows, knives]))
    rows, knives = np.hstack(found)
    return rows, knives


def cut_faces(
    union: ShellSet, faces: Int64Array, rows: Int64Array, knives: Int64Array, lift: float
) -> FaceFragments:
    """Cut both sides of each face by its knives, whose `rows` of `faces` are sorted."""
    starts, chunks = rows.searchsorted(np.arange(len(faces) + 1)), list[list[Array]]()
    done, size = 0, _FIRST_ROOM
    while done < len(faces) or not chunks:
        checkpoint()
        numbers, points = np.empty((2, size), np.int64), np.empty((3, size, 3))
        found = FaceFragments(numbers[0], points[0], numbers[1], points[1])
        room = _Room(found, np.zeros(2, np.int64), points[2], np.empty((size, 4), np.int64))
        reached = _cut_faces(union.vertices, union.faces, faces, starts, knives, lift, room, done)
        count, corner_count = room.counts
        chunks.append([*(x[:count].copy() for x in found[:3]), found.corners[:corner_count].copy()])
        done, size = reached, 2 * size if reached == done else size
    return FaceFragments(*map(np.concatenate, zip(*chunks, strict=True)))


@inline
def _relative(triangle: Triangle, origin: Point) -> Triangle:
    return (
        subtract(triangle[0], origin),
        subtract(triangle[1], origin),
        subtract(triangle[2], origin),
    )


@helper
def _lifted(triangle: Triangle, height: float) -> _LiftedFace:
    corners = _relative(triangle, triangle[0])
    return _LiftedFace(triangle[0], corners, triangle_axes(corners)[2], height)


@inline
def _other_side(face: _LiftedFace) -> _LiftedFace:
    return _LiftedFace(face.origin, face.corners, face.normal, -face.height)


@helper
def _section(face: _LiftedFace, knife: Triangle) -> tuple[bool, Point, Point]:
    """Whether a knife passes through a lifted face, and the segment along which it does."""
    found, p, q = plane_section(_relative(knife, face.origin), face.normal, face.height)
    for k in range(3):
        if found:
            start, end = face.corners[k], face.corners[(k + 1) % 3]
            outward = unit_or(cross(subtract(end, start), face.normal), ZERO)
            offset = dot(outward, start) + _NOISE * abs(face.height)
            found, p, q = clip_segment(p, q, outward, offset)
    return found, p, q


@inline
def _share_a_corner(p: Triangle, q: Triangle) -> bool:
    shared = False
    for i in range(3):
        for j in range(3):
            shared |= same(p[i], q[j])
    return shared


@kernel
def _mark_knives(
    vertices: Float64Array,
    faces: IndexArray,
    labels: Int64Array,
    subjects: Int64Array,
    knives: Int64Array,
    lift: float,
    marks: BoolArray,
) -> None:
    """A neighbour in the face's own shell is no knife, unless the two really cross."""
    for k in range(len(marks)):
        own, knife = (
            triangle_at(vertices, faces, subjects[k]),
            triangle_at(vertices, faces, knives[k]),
        )
        if labels[subjects[k]] == labels[knives[k]] and _share_a_corner(own, knife):
            marks[k] = faces_cross(own, knife)
        else:
            face = _lifted(own, lift)
            marks[k] = _section(face, knife)[0] or _section(_other_side(face), knife)[0]


@kernel
def _cut_faces(
    vertices: Float64Array,
    faces: IndexArray,
    subjects: Int64Array,
    starts: Int64Array,
    knives: Int64Array,
    lift: float,
    room: _Room,
    first: int,
) -> int:
    """Work until some buffer is full, and return the first row of `subjects` that is left."""
    for row in range(first, len(subjects)):
        if 3 + 3 * (starts[row + 1] - starts[row]) > len(room.points):
            return row
        face = _lifted(triangle_at(vertices, faces, subjects[row]), lift)
        count, corner_count = room.counts[0], room.counts[1]
        for side in range(2 * row, 2 * row + 2):
            put_triangle(room.points, face.corners)
            segments = int64(0)
            for knife in knives[starts[row] : starts[row + 1]]:
                triangle = triangle_at(vertices, faces, knife)
                found, p, q = _section(face, triangle)
                if found:
                    along = unit_or(cross(face.normal, triangle_axes(triangle)[2]), ZERO)
                    put_triangle(room.points[3 + 3 * segments :], (p, q, cross(along, face.normal)))
                    segments += 1
            if not _cut_side(face, side, segments, room):
                room.counts[0], room.counts[1] = count, corner_count
                return row
            face = _other_side(face)
    return len(subjects)


@inline
def _put_pending(row: Int64Array, start: int, corners: int, segments: int, lopsided: bool) -> None:
    row[_START], row[_CORNERS], row[_SEGMENTS], row[_LOPSIDED] = start, corners, segments, lopsided


@helper
def _cut_side(face: _LiftedFace, side: int, segments: int, room: _Room) -> bool:
    """Partition a lifted face by the lines of its segments. False if the room runs out.

    Segments are taken in a scattered order, which keeps a binary space partition small. Those of a
    convex ring all lie to one side of each other, so such a set is also cut across. A segment is
    its two ends and its normal, which the ends of a short one would not give.
    """
    points, pending, noise = room.points, room.pending, _NOISE * abs(face.height)
    _put_pending(pending[0], int64(0), int64(3), segments, False)
    depth, steps = int64(1), int64(0)
    while depth:
        depth, steps = depth - 1, steps + 1
        start, corners, segments, lopsided = _pending_at(pending[depth])
        polygon, listed = points[start : start + corners], points[start + corners :]
        if segments == 0:
            if not _emit(face, side, polygon, start == 0, room):
                return False
            continue
        chosen = (steps * _SCATTER & 0xFFFFFFFF) * segments >> 32
        p, q, normal = triangle_of(listed[3 * chosen :])
        if lopsided:
            normal = cross(normal, face.normal)
        else:
            segments -= 1
            put_triangle(listed[3 * chosen :], triangle_of(listed[3 * segments :]))
        offset = dot(normal, between(p, q, 0.5))
        if not _straddles(polygon, normal, offset, noise):
            _put_pending(pending[depth], start, corners, segments, False)
            depth += 1
            continue
        top = start + corners + 3 * segments
        if top + 4 * corners + 6 * segments > len(points) or depth + 2 > len(pending):
            return False
        for way in (1.0, -1.0):
            outward = scaled(normal, way)
            count, kept = clip_polygon(polygon, outward, way * offset, points[top:]), int64(0)
            for k in range(segments):
                p, q, own_normal = triangle_of(listed[3 * k :])
                # With the margin, a segment is not lost where it crosses the tip of a needle.
                found, p, q = clip_segment(p, q, outward, way * offset + noise)
                put_triangle(points[top + count + 3 * kept :], (p, q, own_normal))
                kept += found
            uneven = kept > _FEW_SEGMENTS and segments - kept <= segments // _FEW_SEGMENTS
            _put_pending(pending[depth], top, count, kept, uneven and not lopsided)
            depth, top = depth + 1, top + count + 3 * kept
    return True


@inline
def _pending_at(row: Int64Array) -> tuple[int, int, int, bool]:
    return row[_START], row[_CORNERS], row[_SEGMENTS], row[_LOPSIDED] != 0


@inline
def _straddles(polygon: Float64Array, normal: Point, offset: float, noise: float) -> bool:
    above = below = False
    for k in range(len(polygon)):
        height = dot(normal, point_at(polygon, k)) - offset
        above, below = above or height > noise, below or height < -noise
    return above and below


@helper
def _centroid_and_width(polygon: Float64Array, normal: Point) -> tuple[Point, float]:
    """The width is twice the area over the perimeter, as it is for a long strip."""
    first, moment, doubled_area, perimeter = point_at(polygon, 0), ZERO, 0.0, 0.0
    for k in range(len(polygon)):
        u = subtract(point_at(polygon, k), first)
        v = subtract(point_at(polygon, (k + 1) % len(polygon)), first)
        part = abs(dot(cross(u, v), normal))
        moment, doubled_area = add(moment, scaled(add(u, v), part)), doubled_area + part
        perimeter += norm(subtract(v, u))
    return add(first, scaled(moment, 1.0 / (3.0 * doubled_area))), doubled_area / perimeter


@helper
def _emit(face: _LiftedFace, side: int, polygon: Float64Array, whole: bool, room: _Room) -> bool:
    """Append a fragment, unless it is so thin that it may lie in a crack. False if out of room."""
    found, count, used = room.found, room.counts[0], room.counts[1]
    center, size = scaled(add(face.corners[1], face.corners[2]), 1 / 3), int64(0)
    if not whole:
        (center, width), size = _centroid_and_width(polygon, face.normal), len(polygon)
        if not width > abs(face.height):
            return True
    if count == len(found.sides) or used + size > len(found.corners):
        return False
    found.sides[count], found.sizes[count] = side, size
    put(found.samples[count], add(face.origin, add(center, scaled(face.normal, face.height))))
    for k in range(size):
        put(found.corners[used + k], add(face.origin, point_at(polygon, k)))
    room.counts[0], room.counts[1] = count + 1, used + size
    return True
