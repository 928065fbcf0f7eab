"""Run one method through the steps of a motion on one thread, and measure it."""

import hashlib
import time
from typing import NamedTuple

import numpy as np

from carom.cli.compare_scenarios import Scenario
from carom.cli.models import torus
from carom.methods.brute import Brute
from carom.methods.method import Method
from carom.methods.tree import Tree
from carom.queries.intersections import intersections
from carom.queries.self_intersections import self_intersections
from carom.results.stats import Stats
from carom.runtime.arrays import Float64Array
from carom.shapes.mesh import Mesh

_TIMED_PASSES = 2  # after one that is not timed, since a method may build more as it goes


class Sample(NamedTuple):
    seconds: float
    stats: Stats
    pairs: int
    digest: bytes  # of the pairs


class Run(NamedTuple):
    method: Method
    build_seconds: float
    memory: int  # in bytes
    samples: list[Sample]  # one a step
    digests: set[bytes]  # of all the pairs, from each pass


def run_method(method: Method, scenario: Scenario) -> Run:
    """On new meshes, so that no method finds anything that another has left."""
    _query(method, [Mesh(*torus(8)) for _ in scenario.meshes], np.eye(4))  # loads the kernels
    start = time.perf_counter()
    meshes = [Mesh(mesh.vertices, mesh.faces, workers=1) for mesh in scenario.meshes]
    own_trees = time.perf_counter() - start

    def one_pass() -> list[Sample]:
        return [_step(method, scenario, meshes, step) for step in range(scenario.steps)]

    if isinstance(method, Brute):  # it builds nothing, and is too slow to repeat
        samples = one_pass()
        return Run(method, 0.0, 0, samples, {_digest(samples)})
    first, again = (_step(method, scenario, meshes, 0).seconds for _ in range(2))
    passes = [one_pass() for _ in range(1 + _TIMED_PASSES)]
    samples = [min(tries, key=lambda x: x.seconds) for tries in zip(*passes[1:], strict=True)]
    build = own_trees if isinstance(method, Tree) else max(first - again, 0.0)
    memory = sum(method._memory(mesh._snapshot) for mesh in meshes)
    return Run(method, build, memory, samples, set(map(_digest, passes)))


def _digest(samples: list[Sample]) -> bytes:
    return b"".join(sample.digest for sample in samples)


def _step(method: Method, scenario: Scenario, meshes: list[Mesh], step: int) -> Sample:
    """A mesh refits its own tree whatever the method, so that is charged only to `tree`."""
    if not scenario.deforms:
        return _query(method, meshes, scenario.pose(step))
    vertices, start = scenario.vertices(step), time.perf_counter()
    meshes[0].update(vertices, workers=1)
    refit, sample = time.perf_counter() - start, _query(method, meshes, scenario.pose(step))
    if not isinstance(method, Tree):
        return sample
    snapshot = meshes[0]._snapshot
    updates = Stats(0, 0, len(snapshot.tree.children) + len(snapshot.faces))
    return sample._replace(seconds=sample.seconds + refit, stats=sample.stats + updates)


def _query(method: Method, meshes: list[Mesh], pose: Float64Array) -> Sample:
    placed, start = meshes[-1].at(pose), time.perf_counter()
    if len(meshes) == 1:
        found = self_intersections(meshes[0], method=method, workers=1)
    else:
        found = intersections(meshes[0], placed, method=method, workers=1)
    seconds = time.perf_counter() - start
    return Sample(seconds, found.stats, len(found), hashlib.sha256(found.pairs.tobytes()).digest())
