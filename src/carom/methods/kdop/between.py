"""Two placed meshes: follow each pair of bodies through its poses, with a front of its own."""

from typing import Any, cast

import numpy as np

from carom.methods.kdop.front import new_front, with_room
from carom.methods.kdop.rigid import search_pair
from carom.methods.kdop.trees import DopParameters, fitted_dop_tree
from carom.runtime.arrays import Int64Array
from carom.runtime.threads import checkpoint, parallel_map, spans, thread_count
from carom.search.pair_search import PairSearch
from carom.shapes.bodies import PlainBodies
from carom.shapes.body_pairs import INSTANCE_A, INSTANCE_B
from carom.shapes.snapshot import Snapshot

_MOST_FRONTS = 4096  # for two meshes that a scene holds many times
_POSES_WORTH_A_THREAD = 32
_RUNS_PER_THREAD = 4

# The numbers of two bodies, and body pairs that are instances of those two.
PoseRun = tuple[tuple[int, int], Int64Array]


def search_between(method: DopParameters, search: PairSearch, workers: int | None) -> None:
    if len(search.body_pairs) == 1 and search.a.meshes_only and search.b.meshes_only:
        _, i, j = search.body_pairs[0].tolist()  # sorting out runs would take longer than a pose
        bodies = i % len(search.a.owners), j % len(search.b.owners)
        _follow(method, search, (bodies, search.body_pairs))
        return
    threads = thread_count(workers) if len(search.body_pairs) > _POSES_WORTH_A_THREAD else 1
    runs = _runs(search, threads)
    if threads > 1:  # or else each thread would build the same trees
        poses = dict.fromkeys((search.a.owners[i] for (i, _), _ in runs), 0)
        for (_, j), body_pairs in runs:
            poses[search.b.owners[j]] = poses.get(search.b.owners[j], 0) + len(body_pairs)
        parallel_map(lambda item: _prepare(method, search, *item), [*poses.items()], threads)
    parallel_map(lambda run: _follow(method, search, run), runs, threads)


def _prepare(method: DopParameters, search: PairSearch, mesh: Any, poses_as_query: int) -> None:
    tree = fitted_dop_tree(method, mesh, search)
    if poses_as_query:
        tree.as_query(mesh, poses_as_query)


def _runs(search: PairSearch, threads: int) -> list[PoseRun]:
    body_pairs, counts = (
        search.body_pairs[search.open_body_pairs()],
        (len(search.a.owners), len(search.b.owners)),
    )
    if not len(body_pairs):
        return []
    keys = body_pairs[:, INSTANCE_A] % counts[0] * counts[1] + body_pairs[:, INSTANCE_B] % counts[1]
    order = keys.argsort(kind="stable")
    keys, starts = np.unique(keys[order], return_index=True)
    longest = len(body_pairs) if threads == 1 else len(body_pairs) // (_RUNS_PER_THREAD * threads)
    return [
        (divmod(key, counts[1]), own[start:stop])
        for key, own in zip(keys.tolist(), np.split(body_pairs[order], starts[1:]), strict=True)
        for start, stop in spans(len(own), max(longest, _POSES_WORTH_A_THREAD))
    ]


def _follow(method: DopParameters, search: PairSearch, run: PoseRun) -> None:
    bodies, body_pairs = run
    a, b = cast(Snapshot, search.a.owners[bodies[0]]), cast(Snapshot, search.b.owners[bodies[1]])
    if not (len(a.faces) and len(b.faces)):
        return
    target, query = fitted_dop_tree(method, a, search), fitted_dop_tree(method, b, search)
    still, moving = target.packed, query.as_query(b, len(body_pairs))
    fronts = target.tree.fronts.setdefault(query.tree, {})
    front = fronts.pop(bodies, None) or new_front()

    def step(first: PlainBodies, second: PlainBodies, *rest: Any) -> bool:
        nonlocal front
        finished = search_pair(still.record, moving.record, *front, *first, *second, *rest)
        if not finished:
            checkpoint()
            front = with_room(front)
        return finished

    search.traverse(step, 1, body_pairs)
    if len(fronts) >= _MOST_FRONTS:
        fronts.clear()
    fronts[bodies] = front
