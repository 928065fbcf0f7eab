"""The outcome of a check in words, the same for the terminal and the page."""

from collections import Counter

from carom.io.messages import counted
from carom.review.schema import (
    DEFECTS,
    Entry,
    Report,
    crossing_bodies,
    failing_clashes,
    unclosed_bodies,
)


def warnings_for(report: Report) -> list[str]:
    lone = "there is just one body, so no pair to check; --self checks it against itself"
    return report["warnings"] + [lone] * checked_nothing(report)


def checked_nothing(report: Report) -> bool:
    first, *others = report["bodies"]
    return not (others or DEFECTS[0] in first or report["require_closed"])


def contents(report: Report) -> str:
    """What was read, such as "2 bodies, 24 faces, in mm"."""
    bodies = report["bodies"]
    faces = counted(sum(body["faces"] for body in bodies), "face", "faces")
    units = f"in {report['units']}" if report["units"] else "no units stated"
    return f"{counted(len(bodies), 'body', 'bodies')}, {faces}, {units}"


def outcome(report: Report) -> str:
    """What was found, such as "3 clashes (1 overlap, 2 near)"."""
    phrases = [_clashes(report)]
    if DEFECTS[0] in report["bodies"][0]:
        count = len(crossing_bodies(report))
        phrases.append(counted(count, "body intersects itself", "bodies intersect themselves"))
    if report["require_closed"]:
        phrases.append(
            f"{counted(len(unclosed_bodies(report)), 'body is', 'bodies are')} not closed"
        )
    if accepted := sum(bool(body.get("accepted")) for body in report["bodies"]):
        phrases.append(f"{counted(accepted, 'faulty body', 'faulty bodies')} accepted")
    return ", ".join(phrases + [_move(move) for move in report.get("moves", ())])


def _clashes(report: Report) -> str:
    if len(report["bodies"]) == 1:
        return "no pair to check"
    clashes, sort = failing_clashes(report), "new or worse " * ("resolved" in report)
    phrase = f"no {sort}clashes"
    if kinds := Counter(clash["kind"] for clash in clashes):
        phrase = counted(len(clashes), f"{sort}clash", f"{sort}clashes")
        phrase += f" ({', '.join(f'{count:,} {kind}' for kind, count in kinds.items())})"
    if "resolved" in report:
        accepted = len(report["clashes"]) - len(clashes)
        phrase += f", {accepted:,} accepted, {len(report['resolved']):,} resolved"
    return phrase


def _move(move: Entry) -> str:
    if not move["stops"]:
        return f"{move['pattern']} moves freely"
    stop = move["stops"][0]
    when = f"after {stop['travel']:.4g}" if stop["travel"] else "at once"
    return f"{stop['names'][1]} stops {stop['names'][0]} {when}"
