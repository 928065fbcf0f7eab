"""Put frames, parts and the pairs to test together into a model."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from carom.geometry.convex.kinds import MESH
from carom.robot.fitting import Fit
from carom.robot.skeleton import Skeleton, lever_lengths, moved_by
from carom.runtime.arrays import Array, Float64Array, address
from carom.runtime.simd.lanes import WIDTH
from carom.search.motion.contact import DEFAULT_TOLERANCE
from carom.search.robots.model import Model, Mounts
from carom.search.robots.rig import BASE, COVER_BLOCKS, ITEM, LEVER, PART, packed, room_numbers
from carom.search.robots.tables import CELLS_PER_JOINT, MOST_JOINTS
from carom.shapes.bodies import SHAPE_RECORD, Bodies, Filters, Table
from carom.shapes.shape import Shape

_LOOSENESS = 0.25  # of the mean radius of the covering spheres


class Part(NamedTuple):
    shape: Shape  # which nothing else can change
    link: int
    pose: Float64Array  # (4, 4), in the link's frame
    fit: Fit  # in the link's frame too
    padding: float


class Pair(NamedTuple):
    a: int
    b: int
    padding: float = 0.0


def assemble(skeleton: Skeleton, parts: Sequence[Part], pairs: Sequence[Pair]) -> Model:
    frames, link_frames, link_mounts = skeleton
    rows = np.array([_part_row(skeleton, part) for part in parts], PART).reshape(-1)
    items, levers, cells = _items(frames, rows, parts, pairs)
    links, count = np.array([part.link for part in parts], np.int64), len(parts)
    held = (*(part.shape for part in parts), *(part.fit.hull or part.shape for part in parts))
    records = [shape._record() for shape in held]
    shapes = np.concatenate([np.empty(0, SHAPE_RECORD), *(record for record, _ in records)])
    tested = {pair[:2] for pair in pairs}
    ignored = [
        a << 32 | b for a, b in itertools.combinations(range(count), 2) if (a, b) not in tested
    ]
    filters = Filters(np.full((count, 2), -1), np.array(ignored, np.int64))
    owners, meshes_only = (
        [owner for _, owner in records[:count]],
        bool((shapes["kind"][:count] == MESH).all()),
    )
    return Model(
        packed(frames, rows, items, levers, np.zeros(cells, np.float32)),
        address(shapes),
        room_numbers(len(frames), count, len(items)),
        Table(
            Bodies(shapes[:count], np.empty((0, 3, 4))), None, owners, meshes_only, filters, links
        ),
        held,
        Mounts(link_frames[links], np.ascontiguousarray(rows["pose"][:, 0])),
        Mounts(link_frames, np.ascontiguousarray(link_mounts[:, :3])),
        frames,
        moved_by(frames),
        np.array([part.padding for part in parts], np.float64),
        (count, len(items)),
        DEFAULT_TOLERANCE * 2 * float(rows["ball"][:, 3].max(initial=0)),
    )


def side_by_side(first: Skeleton, second: Skeleton, joints: int) -> Skeleton:
    """Two robots, with the second's links and joints after the first's. The first has `joints`."""
    frames, is_base = second.frames.copy(), second.frames["kind"] == BASE
    frames["parent"][~is_base] += len(first.frames)
    frames["column"] += np.where(is_base, 1, joints)
    return Skeleton(
        np.concatenate([first.frames, frames]),
        np.concatenate([first.link_frames, second.link_frames + len(first.frames)]),
        np.concatenate([first.link_mounts, second.link_mounts]),
    )


def _part_row(skeleton: Skeleton, part: Part) -> tuple[object, ...]:
    mount, (ball, cover, inner, _) = skeleton.link_mounts[part.link], part.fit
    spheres = np.tile([0, 0, 0, -np.inf], ((COVER_BLOCKS + 1) * WIDTH + 1, 1))
    spheres[: len(cover)], spheres[COVER_BLOCKS * WIDTH :][: len(inner)], spheres[-1] = (
        cover,
        inner,
        ball,
    )
    spheres[:, :3] = spheres[:, :3] @ mount[:3, :3].T + mount[:3, 3]
    blocks = spheres[:-1].reshape(-1, WIDTH, 4).transpose(0, 2, 1)
    return (
        [(mount @ part.pose)[:3]],
        spheres[-1],
        blocks.ravel(),
        skeleton.link_frames[part.link],
    )


def _items(
    frames: Array, rows: Array, parts: Sequence[Part], pairs: Sequence[Pair]
) -> tuple[Array, Array, int]:
    """The items, their levers, and how many cells their tables have."""
    blocks = rows["spheres"].reshape(-1, COVER_BLOCKS + 1, 4, WIDTH)[:, :-1].transpose(0, 1, 3, 2)
    covers = [cover[cover[..., 3] >= 0] for cover in blocks]
    lengths = [
        lever_lengths(frames, *each) for each in zip(rows["frame"].tolist(), covers, strict=True)
    ]
    moved, sizes = moved_by(frames)[rows["frame"]], [_LOOSENESS * x[:, 3].mean() for x in covers]
    levers: list[tuple[Any, ...]] = []
    items, cells = [], 0
    for a, b, padding in [*(Pair(k, -1, part.padding) for k, part in enumerate(parts)), *pairs]:
        # Only the gap matters, so either side of a joint may be taken to move.
        joints = np.flatnonzero(moved[a] if b < 0 else moved[a] != moved[b])
        arms = lengths[a] if b < 0 else np.minimum(lengths[a], lengths[b])
        is_one_robot = b >= 0 and np.isfinite(lengths[a][joints] + lengths[b][joints]).all()
        has_table = is_one_robot and 0 < len(joints) <= MOST_JOINTS
        span = len(levers), len(levers) + len(joints), cells if has_table else -1
        mover = a if b < 0 or rows["ball"][a, 3] <= rows["ball"][b, 3] else b
        items.append((a, b, mover, padding, sizes[a] + (sizes[b] if b >= 0 else 0.0), *span))
        levers += zip(joints, arms[joints], lengths[mover][joints], strict=True)
        cells += CELLS_PER_JOINT ** len(joints) if has_table else 0
    return np.array(items, ITEM), np.array(levers, LEVER), cells
