"""The self-intersections of curves or points, which are their contacts at no distance."""

import sys
from collections.abc import Iterator
from typing import cast

import numpy as np

from carom.backends.arguments import ElementQuery, Frames, SweptMesh
from carom.backends.cpu.contacts import contacts
from carom.backends.cpu.overlap.self_intersections import frame_source
from carom.results.element_pairs import Contacts
from carom.results.intersections import Intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array, read_only
from carom.runtime.pairs import PairCounter
from carom.shapes.ground.capsules import Capsules, CapsuleState


def overlapping_capsules(
    query: ElementQuery, frames: Frames, first: bool, counter: PairCounter, workers: int | None
) -> Intersections:
    pairs, points = [np.empty((0, 2), np.int64)], [np.empty((0, 3))]
    for mesh in _states(query.meshes[0], frames, workers):
        own = PairCounter(sys.maxsize) if first else counter
        found = contacts(query._replace(meshes=[mesh]), own, workers, first)
        rows = slice(counter.add(min(len(found), 1)) if first else None)
        pairs.append(found.pairs[rows])
        points.append(_common_points(mesh, found)[rows])
    batch = np.repeat(np.arange(len(pairs) - 1), np.array([*map(len, pairs[1:])], np.int64))
    segments = np.vstack(points)[:, None].repeat(2, axis=1)
    return Intersections(
        read_only(np.vstack(pairs)), read_only(batch), Stats(0, 0), lambda: segments
    )


def _states(mesh: SweptMesh, frames: Frames, workers: int | None) -> Iterator[SweptMesh]:
    (count, read_frame), held = frame_source(frames), cast(Capsules, mesh.at_start)._state
    for row in range(count):
        at = mesh.start if read_frame is None else read_frame(row)[0]
        if (
            frames.vertices is not None
        ):  # a pose is rigid, and leaves the hierarchy as good as it is
            faces = held.faces if mesh.dimension else None
            held = CapsuleState(at, faces, held.radius, workers, held)
        yield mesh._replace(snapshot=held.cores, start=at, end=at)


def _common_points(mesh: SweptMesh, found: Contacts) -> Float64Array:
    """Between the nearest points of the cores, in the ratio of their radii."""
    terms = abs(found.weights)[:, :, None] * mesh.start[found.vertices]
    on_a, on_b = terms[:, :2].sum(axis=1), terms[:, 2:].sum(axis=1)
    of_a, of_b = np.broadcast_to(mesh.radius, len(mesh.start))[found.vertices[:, ::2].T]
    return on_a + (on_b - on_a) * (of_a / np.where(of_a > 0, of_a + of_b, 1.0))[:, None]
