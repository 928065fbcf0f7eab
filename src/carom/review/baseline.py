"""Compare a report with an earlier one, whose faults were accepted."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from carom.io.names import real_name, unnumbered
from carom.io.units import factor
from carom.results.clash import KINDS
from carom.review.bodies import CheckedBodies
from carom.review.options import CheckOptions
from carom.review.patterns import Selection
from carom.review.schema import LENGTHS, Entry, Report
from carom.runtime.arrays import Float64Array

# A thickness or a depth is found to within 1%, in either report.
_REMEASURED = 1.02


class _Old(NamedTuple):
    """A body of the baseline."""

    entry: Entry
    matches: list[int]  # today's bodies that it may be
    is_certain: bool  # whether its label tells which, in both reports


def compare(report: Report, baseline: Report, bodies: CheckedBodies, options: CheckOptions) -> None:
    """Give each clash its `status`, each body what is `accepted`, and the report `resolved`."""
    units = baseline["units"], report["units"]
    earlier = [_scaled(x, factor(*units) if all(units) else 1.0) for x in baseline["clashes"]]
    olds = _match_bodies(baseline["bodies"], report["bodies"])
    paired = _match_clashes(earlier, olds, report["clashes"], bodies)
    for row, clash in enumerate(report["clashes"]):
        clash["status"] = "new"
        if row in paired:
            was, noise = earlier[paired[row]], bodies.noise(clash["ids"])
            clash["status"] = "worse" if _is_worse(clash, was, noise) else "accepted"
            clash["was"] = {key: was[key] for key in ("kind", *LENGTHS)}
    _accept_bodies(report["bodies"], olds, bool(baseline.get("require_closed")))
    gone = [earlier[k] for k in sorted(set(range(len(earlier))) - set(paired.values()))]
    report["resolved"] = list(_checked_again(gone, baseline["bodies"], report, options))


def _scaled(clash: Entry, scale: float) -> Entry:
    lengths = {key: None if clash.get(key) is None else clash[key] * scale for key in LENGTHS}
    return clash | lengths | {"point": [x * scale for x in clash["point"]]}


def _match_bodies(earlier: list[Entry], bodies: list[Entry]) -> list[_Old]:
    """By path, or by name for a report that has no paths. Numbers that were added do not count."""
    key = "path" if all("path" in body for body in earlier) else "name"
    old_labels, labels = ([unnumbered(x[key]) for x in each] for each in (earlier, bodies))
    if key == "path" and all(map(_has_one_root, (old_labels, labels))):
        # The root is often named after the file, or has a version in its name.
        old_labels, labels = ([x.partition("/")[2] for x in each] for each in (old_labels, labels))
    by_label, counts, olds = defaultdict(list), Counter(old_labels), []
    for body, label in enumerate(labels):
        by_label[label].append(body)
    by_guid = {body["guid"]: k for k, body in enumerate(bodies) if "guid" in body}
    unclaimed = [body for body, label in enumerate(labels) if label not in counts]
    for entry, label in zip(earlier, old_labels, strict=True):
        if entry.get("guid") in by_guid:
            olds.append(_Old(entry, [by_guid[entry["guid"]]], True))
        elif key == "name" and (not real_name(label) or label == Path(entry["file"]).stem):
            # Such a body may have a better name by now.
            olds.append(_Old(entry, by_label[label] + unclaimed, False))
        else:
            olds.append(_Old(entry, by_label[label], counts[label] == len(by_label[label]) == 1))
    return olds


def _has_one_root(paths: list[str]) -> bool:
    return all("/" in path for path in paths) and len({x.partition("/")[0] for x in paths}) == 1


def _match_clashes(
    earlier: list[Entry], olds: list[_Old], clashes: list[Entry], bodies: CheckedBodies
) -> dict[int, int]:
    """The row in the baseline of each clash that has one, the nearest first."""
    rows = {frozenset(clash["ids"]): row for row, clash in enumerate(clashes)}
    candidates = []
    for k, was in enumerate(earlier):
        first, second = (_at_place(olds[body], was, bodies) for body in was["ids"])
        for pair in rows.keys() & {frozenset((i, j)) for i in first for j in second}:
            candidates.append(
                (math.dist(was["point"], clashes[rows[pair]]["point"]), rows[pair], k)
            )
    paired: dict[int, int] = {}
    taken = set()
    for _, row, k in sorted(candidates):
        if row not in paired and k not in taken:
            paired[row] = k
            taken.add(k)
    return paired


def _at_place(old: _Old, was: Entry, bodies: CheckedBodies) -> list[int]:
    """Of several bodies that are named alike, those whose boxes reach to the earlier clash."""
    if old.is_certain or not old.matches:
        return old.matches
    boxes: Float64Array = bodies.tolerances.boxes[old.matches]
    beyond = np.maximum(boxes[:, 0] - was["point"], was["point"] - boxes[:, 1]).max(axis=1)
    slack = max(was[key] or 0 for key in LENGTHS) + bodies.tolerances.default[old.matches]
    return np.compress(beyond <= slack, old.matches).tolist()


def _is_worse(clash: Entry, was: Entry, noise: float) -> bool:
    if KINDS.index(clash["kind"]) < KINDS.index(was["kind"]):
        return True
    grew = any(
        (clash[x] or 0) > _REMEASURED * (was[x] or 0) + noise for x in ("thickness", "depth")
    )
    return grew or (clash["kind"] == "near" and clash["distance"] < was["distance"] - noise)


def _accept_bodies(bodies: list[Entry], olds: list[_Old], required_closed: bool) -> None:
    """Mark each body that had the faults which it has now."""
    for body in bodies:
        body["accepted"] = []
    for entry, matches, _ in olds:
        for body in map(bodies.__getitem__, matches):
            pairs, earlier = (x.get("self_intersections", 0) for x in (body, entry))
            known = {
                "self_intersections": 0 < pairs <= earlier,
                "closed": required_closed and not (body["closed"] or entry["closed"]),
            }
            if any(known.values()) and not body["accepted"]:
                body["accepted"] = [fault for fault, is_known in known.items() if is_known]
                break


def _checked_again(
    gone: Iterable[Entry], earlier: Sequence[Entry], report: Report, options: CheckOptions
) -> Iterator[Entry]:
    """Those clashes that today's options would have listed if they were still there."""
    names, paths = [x["name"] for x in earlier], [x.get("path") or x["name"] for x in earlier]
    selection = Selection(options, names, paths)
    for was in gone:
        unasked = {"touch": not report["touching"], "near": was["distance"] >= report["clearance"]}
        if not (unasked.get(was["kind"]) or selection.skips(np.array([was["ids"]]))[0]):
            labels = {
                "names": [names[k] for k in was["ids"]],
                "paths": [paths[k] for k in was["ids"]],
            }
            yield labels | {key: was[key] for key in ("kind", *LENGTHS, "point")}
