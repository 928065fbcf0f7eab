"""The page of `carom demo --view`: many bodies in motion, red while they collide."""

import itertools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from carom.queries.intersections import intersections
from carom.runtime.arrays import Float64Array, Int64Array
from carom.scene.scene import Scene
from carom.shapes.body_bounds import body_boxes
from carom.shapes.mesh import Mesh
from carom.view.picture import GREY, RED, YELLOW

if TYPE_CHECKING:
    from viser import ViserServer

# Moves the scene on by a frame. Returns its rigid (n, 4, 4) poses and the (k, 2) ids that collide.
NextFrame = Callable[[], tuple[Float64Array, Int64Array]]

_FRAME_SECONDS = 1 / 60
_FRAMES_PER_STATUS = 15
_BOX_COLOUR = 60, 130, 220
# For each end of each of a box's twelve edges, whether it is at the upper bound on each axis.
_BOX_EDGES = np.array(
    [
        ends
        for ends in itertools.combinations(itertools.product((False, True), repeat=3), 2)
        if np.not_equal(*ends).sum() == 1
    ]
)


def play_demo(
    server: "ViserServer", scene: Scene, mesh: Mesh, step: NextFrame, frames: int | None = None
) -> None:
    """Show a scene of copies of one mesh for `frames` frames, or else until Ctrl-C."""
    count, (poses, pairs), no_lines = len(scene), step(), np.empty((0, 2, 3))
    _set_stage(server, poses[:, :3, 3], float(np.abs(mesh.bounds).max()))
    bodies = server.scene.add_batched_meshes_simple(
        "/bodies",
        mesh.vertices,
        mesh.faces,
        np.tile([1.0, 0, 0, 0], (count, 1)),
        poses[:, :3, 3],
        flat_shading=True,
        side="double",
        cast_shadow=False,
        receive_shadow=False,
    )
    curves, boxes = (
        server.scene.add_line_segments(
            name, no_lines, colour, thickness=width, thickness_units="screen"
        )
        for name, colour, width in (("/curves", YELLOW, 3), ("/boxes", _BOX_COLOUR, 2))
    )
    status = server.gui.add_markdown("")
    playing = server.gui.add_checkbox("Play", True)
    with_boxes = server.gui.add_checkbox("Bounding boxes", False)
    with_curves = server.gui.add_checkbox("Intersection curves", True)

    frame, shown = 1, None
    while frames is None or frame <= frames:
        deadline = time.monotonic() + _FRAME_SECONDS
        wanted = frame, with_boxes.value, with_curves.value, playing.value
        if wanted != shown:
            shown, colours = wanted, np.tile(np.array(GREY, np.uint8), (count, 1))
            colours[pairs] = RED
            lines = _curves(mesh, poses, pairs) if with_curves.value else no_lines
            with server.atomic():
                turns = Rotation.from_matrix(poses[:, :3, :3]).as_quat(scalar_first=True)
                edges = _box_edges(mesh, poses) if with_boxes.value else no_lines
                bodies.batched_wxyzs, bodies.batched_colors = turns, colours
                bodies.batched_positions = poses[:, :3, 3].astype(np.float32)
                curves.points, boxes.points = lines.astype(np.float32), edges.astype(np.float32)
                if frame % _FRAMES_PER_STATUS == 1 or not playing.value:
                    status.content = f"Frame {frame:,}. Colliding pairs: {len(pairs):,}"
        # With nobody watching, there is nothing to play for.
        if playing.value and (frames is not None or server.get_clients()):
            frame, (poses, pairs) = frame + 1, step()
        time.sleep(max(0.0, deadline - time.monotonic()))


def _set_stage(server: "ViserServer", positions: Float64Array, radius: float) -> None:
    """Add a floor at z = 0, and aim the camera so that it sees all the bodies."""
    middle = (positions.min(axis=0) + positions.max(axis=0)) / 2
    side = float(np.ptp(positions, axis=0).max()) + 4 * radius
    server.scene.add_grid(
        "/floor",
        1.5 * side,
        1.5 * side,
        cell_size=radius,
        section_size=5 * radius,
        position=(middle[0], middle[1], 0),
    )
    target = middle * [1, 1, 0.7]
    server.initial_camera.position = target + side * np.array([0.8, -1.6, 0.6])
    server.initial_camera.look_at, server.initial_camera.fov = target, 0.7


def _curves(mesh: Mesh, poses: Float64Array, pairs: Int64Array) -> Float64Array:
    """The (k, 2, 3) segments along which the colliding pairs of bodies intersect."""
    return intersections(mesh.at(poses[pairs[:, 0]]), mesh.at(poses[pairs[:, 1]])).segments


def _box_edges(mesh: Mesh, poses: Float64Array) -> Float64Array:
    """The (k, 2, 3) edges of the boxes that the broad phase uses for the bodies."""
    boxes = body_boxes(mesh.at(poses)._table().bodies, 0.0)[:, None, None]
    return np.where(_BOX_EDGES, boxes[..., 3:], boxes[..., :3]).reshape(-1, 2, 3)
