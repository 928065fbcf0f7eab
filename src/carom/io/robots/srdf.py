"""The pairs of links that an SRDF leaves out of self-collision checks."""

from carom.io.markup import Element
from carom.io.robots.values import check_expanded, text


def disabled_pairs(robot: Element, links: list[str]) -> frozenset[tuple[int, int]]:
    """Pairs of link numbers, the lower first.

    As in MoveIt, unknown links are passed over, <enable_collisions> makes exceptions only to
    <disable_default_collisions>, and the order in the file does not matter.
    """
    check_expanded(robot)
    if robot.every("link"):
        raise robot.every("link")[0].fault("this is a URDF, not an SRDF")
    numbers = {name: k for k, name in enumerate(links)}

    def numbered(pairs: list[tuple[str, str]]) -> set[tuple[int, int]]:
        known = [(numbers[a], numbers[b]) for a, b in pairs if a in numbers and b in numbers]
        return {(min(a, b), max(a, b)) for a, b in known if a != b}

    def listed(tag: str) -> set[tuple[int, int]]:
        return numbered([(text(x, "link1"), text(x, "link2")) for x in robot.every(tag)])

    loners = [text(each, "link") for each in robot.every("disable_default_collisions")]
    defaults = numbered([(link, other) for link in loners for other in links])
    return frozenset((defaults - listed("enable_collisions")) | listed("disable_collisions"))
