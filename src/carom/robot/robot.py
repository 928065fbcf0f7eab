"""A robot: links on joints, the objects that it holds, and the pairs of links to test."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from carom.geometry.convex.kinds import UNBOUNDED
from carom.robot.description import Description, Joint, Link
from carom.robot.placed import PlacedRobot
from carom.robot.setup import Held, Mechanism, Setup
from carom.runtime.arrays import Float64Array, read_only
from carom.runtime.checks import length
from carom.runtime.errors import InputError
from carom.runtime.stored import stamped, unstamped
from carom.shapes.base import STATE_LOCK
from carom.shapes.operands import as_instance
from carom.shapes.poses import square_matrices
from carom.shapes.shape import Shape


class Robot:
    """A robot, as `load_robot` returns it. `at` puts it in configurations, which queries take.

    A link is given by its name or its number, which is also its body's id in results.
    """

    def __init__(self, description: Description) -> None:
        self._setup = Setup(Mechanism(description))
        self._joint_count = len(description.joints)

    def __repr__(self) -> str:
        name, links, joints, _, _ = self._setup.mechanism.description
        return f"Robot({name!r}, {len(joints)} joints, {len(links)} links)"

    @property
    def joints(self) -> list[str]:
        """The names of the joints that take a value, in file order. One that mimics takes none."""
        return list(self._setup.mechanism.description.joints)

    @property
    def limits(self) -> Float64Array:
        """(joints, 2), read-only: the lower and upper limits, infinite for a continuous joint."""
        return read_only(self._setup.mechanism.description.limits)

    @property
    def links(self) -> list[str]:
        """The names of the links, in file order."""
        return [link.name for link in self._setup.mechanism.description.links]

    @property
    def shapes(self) -> list[list[tuple[Shape, Float64Array]]]:
        """Per link, for drawing: copies of its collision shapes, with their (4, 4) poses on it."""
        links = self._setup.mechanism.description.links
        return [[(shape._frozen(), pose.copy()) for shape, pose in x.shapes] for x in links]

    @property
    def ignored(self) -> list[tuple[str, str]]:
        """The pairs of links that have shapes, but are not tested against each other.

        Those are the SRDF's, those given to `ignore`, and links that are fixed to each other. With
        no SRDF, so are links that a joint joins, and those that touch in every one of about a
        thousand random configurations.
        """
        setup, names = self._setup, self.links
        return [(names[a], names[b]) for a, b in sorted(setup.mechanism.left_out | setup.ignored)]

    def at(self, q: ArrayLike, *, base: Any = None) -> PlacedRobot:
        """The robot in one configuration, (joints,), or a batch of them, (n, joints).

        Values may be beyond the limits. `base` is the rigid pose of the root link, or one per row.
        """
        return PlacedRobot(self, q, base)

    def attach(
        self, shape: Any, link: str | int, *, name: str, touching: Iterable[str | int] = ()
    ) -> None:
        """Fix an object to a link. If the shape is placed, that is its pose in the link's frame.

        It counts as a part of that link, and is tested against all links but `touching` ones.
        """
        (held, pose), number = as_instance(shape, "shape"), self._link(link)
        if held._kind in UNBOUNDED or held._device is not None:
            raise InputError(f"a robot can hold only a bounded shape on the CPU, not {held!r}")
        if not isinstance(name, str):
            raise InputError(f"name must be a string, not {name!r}")
        links = frozenset(
            map(self._link, [touching] if isinstance(touching, str | int) else touching)
        )
        with STATE_LOCK:
            if name in self._setup.held:
                raise InputError(f"the robot already holds an object named {name!r}")
            new = Held(held, number, square_matrices(pose[None])[0], links)
            self._setup = replace(self._setup, held={**self._setup.held, name: new})
            held._watchers.add(self)

    def detach(self, name: str) -> None:
        """Let go of an object."""
        with STATE_LOCK:
            held = self._setup.held
            if not isinstance(name, str) or name not in held:
                raise InputError(f"the robot holds no object named {name!r}; it holds {list(held)}")
            self._setup = replace(self._setup, held={x: held[x] for x in held if x != name})

    def ignore(self, first: str | int, second: str | int) -> None:
        """Never test these two links against each other."""
        a, b = sorted((self._link(first), self._link(second)))
        if a == b:
            raise InputError(f"ignore needs two different links, but both are {self.links[a]!r}")
        with STATE_LOCK:
            self._setup = replace(self._setup, ignored=self._setup.ignored | {(a, b)})

    def pad(self, link: str | int, margin: float) -> None:
        """Keep a link, and what it holds, this much further from the world and other robots."""
        padding = {self._link(link): length(margin, "margin")}
        with STATE_LOCK:
            self._setup = replace(self._setup, paddings={**self._setup.paddings, **padding})

    def _note_update(self, shape: Shape) -> None:
        """A mesh calls this on each robot that has held it."""
        if any(each.shape is shape for each in self._setup.held.values()):
            self._setup = replace(self._setup)

    def _frozen(self) -> "Robot":
        """A copy that later edits leave alone."""
        twin = object.__new__(Robot)
        twin._setup, twin._joint_count = self._setup, self._joint_count
        _ = twin._setup.parts  # which takes the held shapes as they are now
        return twin

    def _link(self, link: Any) -> int:
        names = self.links
        if isinstance(link, str) and link in names:
            return names.index(link)
        if (
            isinstance(link, int | np.integer)
            and not isinstance(link, bool)
            and 0 <= link < len(names)
        ):
            return int(link)
        raise InputError(f"the robot has no link {link!r}; its links are {', '.join(names)}")

    def __getstate__(self) -> dict[str, Any]:
        setup = self._setup
        name, links, *rest = setup.mechanism.description
        return stamped(
            description=(
                name,
                [(x.name, x.parent, tuple(x.joint), x.shapes) for x in links],
                *rest,
            ),
            held={name: tuple(each) for name, each in setup.held.items()},
            ignored=sorted(setup.ignored),
            paddings=dict(setup.paddings),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unstamped(state)
        name, links, *rest = state["description"]
        links = tuple(Link(own, parent, Joint(*joint), x) for own, parent, joint, x in links)
        Robot.__init__(self, Description(name, links, *rest))
        held = {name: Held(*each) for name, each in state["held"].items()}
        self._setup = Setup(
            self._setup.mechanism, held, frozenset(state["ignored"]), state["paddings"]
        )
        for each in held.values():
            each.shape._watchers.add(self)
