"""A URDF's links and joints, checked to be one tree."""

import math
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
import scipy

from carom.io.markup import Element
from carom.io.messages import quoted
from carom.io.robots.values import direction, number, origin_of, text, within
from carom.robot.description import FIXED, PRISMATIC, REVOLUTE, Joint
from carom.runtime.arrays import Float64Array
from carom.runtime.errors import InputError

_KINDS = {"fixed": FIXED, "revolute": REVOLUTE, "continuous": REVOLUTE, "prismatic": PRISMATIC}
_DEFAULT_AXIS = 1.0, 0.0, 0.0
# The most links that a message lists.
_MOST_LISTED = 5


class LinkTree(NamedTuple):
    links: dict[str, Element]  # by name, in file order
    placements: dict[str, tuple[int, Joint]]  # of each link: its parent's number, and its joint
    joints: tuple[str, ...]  # those that take a value
    limits: Float64Array


class _Drive(NamedTuple):
    """A joint's value is `multiplier * q[column] + offset`, or the offset if the column is -1."""

    column: int
    multiplier: float = 1.0
    offset: float = 0.0


def read_tree(robot: Element) -> LinkTree:
    """Only the robot's own children count: <transmission> and <gazebo> have <joint> tags too."""
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    if not links:
        raise robot.fault("it has no links")
    numbers = {name: k for k, name in enumerate(links)}
    moving = {name: joint for name, joint in joints.items() if _kind(joint) != FIXED}
    free = [name for name, joint in moving.items() if not joint.every("mimic")]
    drives = _drives(joints, moving, free)

    parents: dict[str, str] = {}
    placements = {}
    for name, joint in joints.items():
        with within(joint):
            parent, child = (_link_named(joint.child(tag), links) for tag in ("parent", "child"))
            if child in parents:
                raise joint.child("child").fault(
                    f"the link {child!r} is already a child of {parents[child]!r}; "
                    "a URDF cannot have a closed loop"
                )
            parents[child] = parent
            placements[child] = numbers[parent], _joint(joint, drives[name])
    placements[_root(links, parents)] = -1, Joint(FIXED, np.eye(4), np.zeros(3))
    limits = np.array([_limits(joints[name]) for name in free]).reshape(-1, 2)
    return LinkTree(links, placements, tuple(free), limits)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.every(tag):
        earlier = found.setdefault(text(element, "name"), element)
        if earlier is not element:
            raise element.fault(f"the {tag} on line {earlier.line} has the same name")
    return found


def _link_named(reference: Element, links: dict[str, Element]) -> str:
    name = text(reference, "link")
    if name not in links:
        raise reference.fault(f"the file does not define the link {name!r}")
    return name


def _kind(joint: Element) -> int:
    kind = text(joint, "type")
    if kind in ("planar", "floating"):
        raise joint.fault(
            f"a {kind} joint is not read; make it fixed, and move the whole robot with "
            "robot.at(q, base=pose)"
        )
    if kind not in _KINDS:
        raise joint.fault(f"unknown type {quoted(kind)}: expected one of {', '.join(_KINDS)}")
    return _KINDS[kind]


def _drives(
    joints: dict[str, Element], moving: dict[str, Element], free: list[str]
) -> dict[str, _Drive]:
    """The drive of every joint, with each chain of mimics followed to its start."""
    drives = {name: _Drive(-1) for name in joints if name not in moving}
    drives |= {name: _Drive(column) for column, name in enumerate(free)}
    leaders = {}
    for name, joint in moving.items():
        if name not in drives:
            with within(joint):
                leaders[name] = text(joint.child("mimic"), "joint")
                if leaders[name] not in joints:
                    raise joint.child("mimic").fault(
                        f"the file does not define the joint {leaders[name]!r}"
                    )
    for name in _ordered(leaders, joints, "joints mimic each other"):
        if name in leaders:
            mimic, leader = joints[name].child("mimic"), drives[leaders[name]]
            with within(joints[name]):
                factor, offset = number(mimic, "multiplier", 1), number(mimic, "offset", 0)
                drive = _Drive(
                    leader.column, factor * leader.multiplier, factor * leader.offset + offset
                )
                if not all(map(math.isfinite, drive)):
                    raise mimic.fault("the product of the multipliers is not finite")
            drives[name] = drive
    return drives


def _ordered(above: dict[str, str], elements: dict[str, Element], relation: str) -> list[str]:
    """The names, each after the one that is above it. A cycle is refused."""
    try:
        return list(TopologicalSorter({x: [y] for x, y in above.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][1:]
        raise elements[cycle[0]].fault(f"these {relation} in a cycle: {_listed(cycle)}") from None


def _root(links: dict[str, Element], parents: dict[str, str]) -> str:
    _ordered(parents, links, "links are joined")
    roots = [name for name in links if name not in parents]
    if len(roots) > 1:
        raise InputError(
            f"{links[roots[1]].where}: a robot has one root, but {len(roots)} links are no "
            f"joint's child: {_listed(roots)}"
        )
    return roots[0]


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return ", ".join(map(repr, names[:_MOST_LISTED])) + more


def _joint(joint: Element, drive: _Drive) -> Joint:
    kind, origin = _kind(joint), origin_of(joint)
    if kind == FIXED:
        return Joint(FIXED, origin, np.zeros(3))
    given = joint.first("axis")
    axis = np.array(_DEFAULT_AXIS) if given is None else direction(given, "xyz", _DEFAULT_AXIS)
    if drive.column >= 0:
        return Joint(kind, origin, axis, *drive)
    # It mimics a fixed joint, as when a gripper was locked, and so stays at its offset.
    motion = np.eye(4)
    if kind == REVOLUTE:
        motion[:3, :3] = scipy.spatial.transform.Rotation.from_rotvec(
            axis * drive.offset
        ).as_matrix()
    else:
        motion[:3, 3] = axis * drive.offset
    return Joint(FIXED, origin @ motion, np.zeros(3))


def _limits(joint: Element) -> tuple[float, float]:
    if joint.get("type") == "continuous":
        return -math.inf, math.inf
    limit = joint.child("limit")
    with within(joint):
        lower, upper = number(limit, "lower", 0), number(limit, "upper", 0)
        if lower > upper:
            raise limit.fault(f"its lower end, {lower:g}, is above its upper end, {upper:g}")
    return lower, upper
