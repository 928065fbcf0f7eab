"""The motions over which `carom compare` runs the methods. They follow from the meshes alone."""

import math
from typing import NamedTuple

import numpy as np

from carom.queries.collide import collides
from carom.runtime.arrays import Float64Array
from carom.runtime.checks import MAX_COORDINATE
from carom.shapes.mesh import Mesh

# No pose is further from the origin than 8 times the meshes' largest coordinate.
MOST_REACH = MAX_COORDINATE / 10

_TURN = np.pi * np.array([1.0, 2.0, 3.0]) / 14**0.5  # over the whole flight, about no special axis
_ALONG, _ASIDE = np.array([6.0, 2.0, 3.0]) / 7, np.array([2.0, 3.0, -6.0]) / 7
_TRIAL_POSES, _TRIAL_LANES = 48, 20
_SHARE_IN_CONTACT = 1 / 3
_AMPLITUDE, _WAVENUMBER = 0.02, 12.0  # for a diagonal of 1


class Scenario(NamedTuple):
    meshes: list[Mesh]  # one or two, as they were loaded
    steps: int
    deforms: bool  # whether a wave runs through the first
    poses: Float64Array  # of the second: one a step, or one for all

    def pose(self, step: int) -> Float64Array:
        return self.poses[step % len(self.poses)]

    def vertices(self, step: int) -> Float64Array:
        return wave(self.meshes[0], step / self.steps)


def scenario_for(meshes: list[Mesh], steps: int, deform: bool) -> Scenario:
    """Beside a mesh that deforms, the other stands in the midst of the contact on its flight."""
    if len(meshes) == 1:
        return Scenario(meshes, steps, True, np.eye(4)[None])
    a, b = meshes
    poses = flight(a, b, _TRIAL_POSES if deform else steps)
    if deform:
        hits = collides(_surface(a), _surface(b).at(poses))
        poses = poses[hits] if hits.any() else poses
        poses = poses[None, len(poses) // 2]
    return Scenario(meshes, steps, deform, poses)


class _Lane(NamedTuple):
    """The pivot of the second mesh passes that of the first."""

    pivots: Float64Array  # (2, 3)
    reach: float  # two thirds of its length
    aside: float  # how far it passes, as a share of that


def flight(a: Mesh, b: Mesh, steps: int) -> Float64Array:
    """(steps, 4, 4): `b` flies past `a` in a straight line while it makes half a turn.

    The line is the first of some lanes on which their surfaces meet for a third of the way, or else
    the one on which they meet longest.
    """
    a, b = _surface(a), _surface(b)

    def contact(lane: _Lane) -> float:
        return min(collides(a, b.at(_poses(lane, _TRIAL_POSES))).mean(), _SHARE_IN_CONTACT)

    return _poses(max(_lanes(a, b), key=contact), steps)


def _lanes(a: Mesh, b: Mesh) -> list[_Lane]:
    """Past the whole of both, and then, for sizes that differ much, past a corner of the larger."""
    sizes, centers = (_diagonal(a), _diagonal(b)), np.mean([a.bounds, b.bounds], axis=1)
    larger, near = int(sizes[1] > sizes[0]), centers.copy()
    near[larger] = (a, b)[larger].vertices[(a, b)[larger].faces[0, 0]]
    return [
        _Lane(pivots, reach, aside)
        for pivots, reach in ((centers, sum(sizes) / 2), (near, min(sizes)))
        for aside in np.linspace(1, 0, _TRIAL_LANES + 1)
    ]


def _poses(lane: _Lane, count: int) -> Float64Array:
    from scipy.spatial.transform import Rotation  # would slow the start of every other command

    times = (np.arange(count)[:, None] + 0.5) / count - 0.5
    turns = Rotation.from_rotvec(times * _TURN).as_matrix()
    places = lane.pivots[0] + lane.reach * (1.5 * times * _ALONG + lane.aside * _ASIDE)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = turns, places - turns @ lane.pivots[1]
    return matrices


def _surface(mesh: Mesh) -> Mesh:
    """A mesh that is wholly inside another would give the methods no pair to find."""
    return Mesh(mesh.vertices, mesh.faces, solid=False)


def wave(mesh: Mesh, time: float) -> Float64Array:
    """The vertices under a travelling wave of period 1, which is 2% of the diagonal high."""
    size = _diagonal(mesh) or 1.0
    within = mesh.vertices.clip(*mesh.bounds)  # one that no face uses may be anywhere
    across = np.roll(within - mesh.bounds.mean(axis=0), 1, axis=1) / size
    phases = _WAVENUMBER * across + 2 * np.pi * time
    return mesh.vertices + _AMPLITUDE * size * np.sin(phases)


def _diagonal(mesh: Mesh) -> float:
    return math.hypot(*(mesh.bounds[1] - mesh.bounds[0]))
