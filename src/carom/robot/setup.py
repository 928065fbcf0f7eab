"""One immutable state of a robot: its description, what it holds, and its pairs and paddings."""

import itertools
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from carom.queries.collide import collides
from carom.robot.assembling import Pair, Part, assemble, side_by_side
from carom.robot.description import Description
from carom.robot.fitting import fit_spheres
from carom.robot.skeleton import skeleton_of
from carom.runtime.arrays import Float64Array
from carom.search.robots.model import Model
from carom.shapes.poses import IDENTITY, square_matrices
from carom.shapes.shape import Shape

LinkPair = tuple[int, int]  # the lower first

# Links are taken to touch in every configuration if they do in so many. Most fail the first few.
_SAMPLES = 4, 1024


class Held(NamedTuple):
    shape: Shape
    link: int
    pose: Float64Array  # (4, 4), in the link's frame
    touching: frozenset[int]


class Mechanism:
    """What follows from a description alone, and is shared by all states of its robot."""

    def __init__(self, description: Description) -> None:
        self.description, self.skeleton = description, skeleton_of(description)

    @cached_property
    def bare(self) -> Model:
        """A model with no parts, which is enough for kinematics."""
        return assemble(self.skeleton, [], [])

    @cached_property
    def parts(self) -> list[Part]:
        links = enumerate(self.description.links)
        mounted = [(shape, k, pose) for k, link in links for shape, pose in link.shapes]
        return [_part(*each) for each in mounted if _has_faces(each[0])]

    @cached_property
    def left_out(self) -> frozenset[LinkPair]:
        """The pairs of links with shapes that are never tested."""
        solid, frames = sorted({part.link for part in self.parts}), self.skeleton.link_frames
        pairs, disabled = set(itertools.combinations(solid, 2)), self.description.disabled
        rigid = {(a, b) for a, b in pairs if frames[a] == frames[b]}
        if disabled is not None:
            return frozenset(rigid | (pairs & disabled))
        joined = rigid | self._joined(solid)
        return frozenset(joined | self._always_touching(pairs - joined))

    def _joined(self, solid: list[int]) -> set[LinkPair]:
        """Each link with its parent, passing over those that have no shape."""
        links, pairs = self.description.links, set()
        for link in solid:
            parent = links[link].parent
            while parent >= 0 and parent not in solid:
                parent = links[parent].parent
            pairs |= {(min(link, parent), max(link, parent))} if parent >= 0 else set()
        return pairs

    def _always_touching(self, pairs: set[LinkPair]) -> set[LinkPair]:
        model, random = assemble(self.skeleton, self.parts, []), np.random.default_rng(0)
        limits = self.description.limits
        lower, upper = np.where(np.isfinite(limits), limits, [-np.pi, np.pi]).T
        for count in _SAMPLES:
            q = lower + (upper - lower) * random.random((count, len(limits)))
            poses = model.posed(None, model.parts, q, IDENTITY[None], count)[1]
            placed: dict[int, list[Any]] = {}
            for k, part in enumerate(self.parts):
                placed.setdefault(part.link, []).append(part.shape.at(square_matrices(poses[:, k])))
            pairs = {
                (a, b)
                for a, b in pairs
                if np.any(
                    [collides(*x) for x in itertools.product(placed[a], placed[b])], axis=0
                ).all()
            }
        return pairs


@dataclass(frozen=True, eq=False)
class Setup:
    mechanism: Mechanism
    held: Mapping[str, Held] = field(default_factory=dict)
    ignored: frozenset[LinkPair] = frozenset()
    paddings: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        return assemble(self.mechanism.skeleton, self.parts, self.pairs)

    @cached_property
    def parts(self) -> list[Part]:
        held = [_part(*each[:3]) for each in self._solid_held]
        return [
            x._replace(padding=self.paddings.get(x.link, 0.0)) for x in self.mechanism.parts + held
        ]

    @property
    def _solid_held(self) -> list[Held]:
        return [each for each in self.held.values() if _has_faces(each.shape)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """A held object is tested against all that moves against it, but for what it may touch."""
        own, frames, pairs = len(self.mechanism.parts), self.mechanism.skeleton.link_frames, []
        left_out, held = self.mechanism.left_out | self.ignored, self._solid_held
        for (i, a), (j, b) in itertools.combinations(enumerate(self.parts), 2):
            links = min(a.link, b.link), max(a.link, b.link)
            may_touch = (
                links in left_out if j < own else i < own and a.link in held[j - own].touching
            )
            pairs += [] if may_touch or frames[a.link] == frames[b.link] else [Pair(i, j)]
        return pairs

    @cached_property
    def _with_others(self) -> "weakref.WeakKeyDictionary[Setup, dict[bool, Model]]":
        return weakref.WeakKeyDictionary()

    def model_with(self, other: "Setup", itself: bool) -> Model:
        """The model of both robots, with the pairs between them, and perhaps this one's own."""
        known = self._with_others.setdefault(other, {})
        if itself not in known:
            description, count = self.mechanism.description, len(self.parts)
            skeleton = side_by_side(
                self.mechanism.skeleton, other.mechanism.skeleton, len(description.joints)
            )
            theirs = [
                part._replace(link=part.link + len(description.links)) for part in other.parts
            ]
            pairs = [
                Pair(i, count + j, a.padding + b.padding)
                for (i, a), (j, b) in itertools.product(enumerate(self.parts), enumerate(theirs))
            ]
            known[itself] = assemble(skeleton, self.parts + theirs, pairs + self.pairs * itself)
        return known[itself]


def _has_faces(shape: Shape) -> bool:
    return bool(shape._record()[0]["face_count"][0])


def _part(shape: Shape, link: int, pose: Float64Array) -> Part:
    shape = shape._frozen()
    return Part(shape, link, pose, fit_spheres(shape, pose), 0.0)
