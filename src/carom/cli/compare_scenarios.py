"""The motions over which `carom compare` runs the methods. They follow from the meshes alone."""

import math
from typing import NamedTuple

import numpy as np

from carom.queries.collide import collides
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.shapes.mesh import Mesh

# No pose is further from the origin than 8 times the meshes' largest coordinate.
LARGEST_COORDINATE = MAX_COORDINATE / 10

_TURN = np.pi * np.array([1.0, 2.0, 3.0]) / 14**0.5  # over the whole flight, about no special axis
_ALONG, _ASIDE = np.array([6.0, 2.0, 3.0]) / 7, np.array([2.0, 3.0, -6.0]) / 7
_TRIAL_POSES, _TRIAL_OFFSETS = 48, 20
_SHARE_IN_CONTACT = 1 / 3
_AMPLITUDE, _WAVENUMBER = 0.02, 12.0  # for a diagonal of 1


class Scenario(NamedTuple):
    """The meshes, and how they move or deform from step to step."""

    meshes: list[Mesh]  # one or two, as they were loaded
    steps: int
    deforms: bool  # whether a wave runs through the first mesh
    poses: Float64Array  # of the second mesh: one per step, or one for all steps

    def pose(self, step: int) -> Float64Array:
        return self.poses[step % len(self.poses)]

    def vertices(self, step: int) -> Float64Array:
        return wave(self.meshes[0], step / self.steps)


def scenario_for(meshes: list[Mesh], steps: int, deform: bool) -> Scenario:
    """A wave through one mesh, or the flight of the second mesh past the first.

    With two meshes and `deform`, the wave runs through the first, and the second stands at the
    middle one of the poses of its flight that collide.
    """
    if len(meshes) == 1:
        return Scenario(meshes, steps, True, np.eye(4)[None])
    a, b = meshes
    poses = flight(a, b, _TRIAL_POSES if deform else steps)
    if deform:
        hits = collides(_surface(a), _surface(b).at(poses))
        poses = poses[hits] if hits.any() else poses
        poses = poses[None, len(poses) // 2]
    return Scenario(meshes, steps, deform, poses)


class _FlightLine(NamedTuple):
    """A straight line on which the second mesh's pivot passes the first mesh's pivot."""

    pivots: Float64Array  # (2, 3): a point of each mesh, in that mesh's own frame
    extent: float  # two thirds of the length of the line
    offset: float  # how far from the first pivot the line passes, as a share of `extent`


def flight(a: Mesh, b: Mesh, steps: int) -> Float64Array:
    """The (steps, 4, 4) poses in which `b` flies past `a` while it makes half a turn.

    The flight follows the first trial line on which the surfaces meet for a third of the way, or
    else the one on which they meet longest.
    """
    a, b = _surface(a), _surface(b)

    def contact(line: _FlightLine) -> float:
        return min(collides(a, b.at(_poses(line, _TRIAL_POSES))).mean(), _SHARE_IN_CONTACT)

    return _poses(max(_trial_lines(a, b), key=contact), steps)


def _trial_lines(a: Mesh, b: Mesh) -> list[_FlightLine]:
    """Lines past the larger mesh's centre, and then short ones past one of its vertices.

    The short lines are for meshes whose sizes differ much.
    """
    sizes, centers = (_diagonal(a), _diagonal(b)), np.mean([a.bounds, b.bounds], axis=1)
    larger, near = int(sizes[1] > sizes[0]), centers.copy()
    near[larger] = (a, b)[larger].vertices[(a, b)[larger].faces[0, 0]]
    return [
        _FlightLine(pivots, extent, offset)
        for pivots, extent in ((centers, sum(sizes) / 2), (near, min(sizes)))
        for offset in np.linspace(1, 0, _TRIAL_OFFSETS + 1)
    ]


def _poses(line: _FlightLine, count: int) -> Float64Array:
    from scipy.spatial.transform import Rotation  # would slow the start of every other command

    times = (np.arange(count)[:, None] + 0.5) / count - 0.5
    turns = Rotation.from_rotvec(times * _TURN).as_matrix()
    places = line.pivots[0] + line.extent * (1.5 * times * _ALONG + line.offset * _ASIDE)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = turns, places - turns @ line.pivots[1]
    return matrices


def _surface(mesh: Mesh) -> Mesh:
    """The mesh as a surface, since one solid inside another has no face pairs to find."""
    return Mesh(mesh.vertices, mesh.faces, solid=False)


def wave(mesh: Mesh, time: float) -> Float64Array:
    """The vertices under a travelling wave of period 1, whose height is 2% of the diagonal."""
    size = _diagonal(mesh) or 1.0
    within = mesh.vertices.clip(*mesh.bounds)  # one that no face uses may be anywhere
    across = np.roll(within - mesh.bounds.mean(axis=0), 1, axis=1) / size
    phases = _WAVENUMBER * across + 2 * np.pi * time
    return mesh.vertices + _AMPLITUDE * size * np.sin(phases)


def _diagonal(mesh: Mesh) -> float:
    return math.hypot(*(mesh.bounds[1] - mesh.bounds[0]))
