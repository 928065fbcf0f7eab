"""How to look at one finding: where to cut its bodies open, and how much of them to show."""

import math
from typing import NamedTuple

import numpy as np

from carom.queries.intersections import intersections
from carom.queries.points import closest_points, contains
from carom.review.bodies import CheckedBodies
from carom.runtime.arrays import Float64Array
from carom.shapes.shape import Placed
from carom.view.findings import Finding

# The view's radius in measures: at most so many that the measure's line has some 20 pixels, and at
# least enough to show what is round it.
_MOST_MEASURES, _LEAST_MEASURES = 14, 2.5
_OF_SMALLER_BODY = 0.6  # of its diagonal
_MOST_SEGMENTS = 400  # of a curve, the nearest to the point
# The cuts that are tried, by their angle round the measure. Of equally good ones the first is
# taken, so those square to a body's axes come first.
_ANGLES = np.radians([0, 90, 180, 270, 45, 135, 225, 315])
# Where a cut is sampled, in radii of the view: along the measure, across it, and behind the cut.
_STEPS = np.array([0.03, 0.1, 0.25, 0.5])
_SAMPLES = np.array([(a, b, -0.02) for a in (*-_STEPS, *_STEPS) for b in (*-_STEPS, *_STEPS)])
_COARSE = 6  # scores within about a sixth of the best are ties


class CloseUp(NamedTuple):
    """All in the world."""

    radius: float  # of the view, round the finding's point
    facing: Float64Array  # toward the camera, and the normal of the cut
    is_cut: bool  # whether the bodies are best seen cut open
    line: Float64Array  # (0 or 2, 3): the ends of the gap or of the thickness
    curve: Float64Array  # (k, 2, 3): where the surfaces cross


def close_up(finding: Finding, bodies: CheckedBodies) -> CloseUp:
    entry, ids = finding.entry, finding.entry["ids"]
    point, poses = np.array(entry["point"]), bodies.poses[ids]
    if finding.shift is not None:
        poses[0, :3, 3] += finding.shift
    shapes = [bodies.portions(body)[0] for body in ids]
    placed = [shape.at(pose) for shape, pose in zip(shapes, poses, strict=True)]
    measure = entry.get("thickness") or entry.get("depth") or entry.get("distance", 0.0)
    axis, line = _measured_along(finding, placed, point)
    curve = _curve(finding, placed, point)
    sizes = np.linalg.norm(np.diff(bodies.tolerances.boxes[ids], axis=1), axis=2)
    radius = _OF_SMALLER_BODY * sizes.min() or sizes.max() or 1.0
    if finding.kind in ("self", "open") and len(curve):
        radius = np.clip(2.5 * np.linalg.norm(curve - point, axis=2).max(), radius / 20, radius)
    elif finding.kind != "touch" and measure:
        radius = np.clip(radius, _LEAST_MEASURES * measure, _MOST_MEASURES * measure)
    is_cut = len(ids) == 2 and all(shape.solid for shape in shapes)
    if is_cut:
        facing = _clearest_cut(placed, point, axis, poses[sizes.argmin(), :3, :3], radius)
    else:
        facing = axis if len(ids) == 1 else _across(axis, np.eye(3))
    return CloseUp(float(radius), facing, is_cut, line, curve)


def _measured_along(
    finding: Finding, placed: list[Placed], point: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """The direction in which a finding is thinnest, and the line that shows its measure."""
    entry, line = finding.entry, np.empty((0, 3))
    feet = [closest_points(each, [point]) for each in placed]
    if finding.kind == "near":
        # The point is the middle of the gap, so its nearest point on each body is an end.
        line = np.array([foot.point[0] for foot in feet])
        if length := math.dist(*line):
            return (line[1] - line[0]) / length, line
    nearest = min(feet, key=lambda foot: foot.distance[0])
    axis = nearest.normal[0]
    if entry.get("thickness"):
        line = point + np.outer([-0.5, 0.5], entry["thickness"] * axis)
    return axis, line


def _curve(finding: Finding, placed: list[Placed], point: Float64Array) -> Float64Array:
    curve = finding.curve
    if curve is None:
        curve = (
            intersections(*placed).segments if finding.kind == "overlap" else np.empty((0, 2, 3))
        )
    return curve[np.argsort(np.linalg.norm(curve - point, axis=2).min(axis=1))[:_MOST_SEGMENTS]]


def _across(axis: Float64Array, frame: Float64Array) -> Float64Array:
    """The unit vector that is square to `axis`, and to the column of `frame` that is most so."""
    sideways = np.cross(axis, (frame / np.linalg.norm(frame, axis=0)).T)
    longest = sideways[np.linalg.norm(sideways, axis=1).argmax()]
    return longest / math.hypot(*longest)


def _clearest_cut(
    placed: list[Placed],
    point: Float64Array,
    axis: Float64Array,
    frame: Float64Array,
    radius: float,
) -> Float64Array:
    """The normal of a plane along `axis` that has both bodies close behind it, and least overlap.

    The point is often on an edge, where a plane in one direction would cut a body away.
    """
    first = _across(axis, frame)
    normals = np.outer(np.cos(_ANGLES), first) + np.outer(np.sin(_ANGLES), np.cross(axis, first))
    frames = np.stack([np.broadcast_to(axis, normals.shape), np.cross(normals, axis), normals], 1)
    samples = (point + radius * _SAMPLES @ frames).reshape(-1, 3)
    a, b = (contains(each, samples).reshape(len(normals), -1) for each in placed)
    # Where one body is inside the other, no sample is in it alone.
    scores = np.sqrt(
        ((a & ~b).sum(axis=1) + 0.1 * a.sum(axis=1)) * ((b & ~a).sum(axis=1) + 0.1 * b.sum(axis=1))
    )
    return normals[np.argmax(scores >= scores.max() * (1 - 1 / _COARSE))]
