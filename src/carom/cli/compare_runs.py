"""Take one method through the steps of a motion on one thread, and measure it."""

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


class Measurement(NamedTuple):
    """The time, the counts and the answer of one query."""

    seconds: float
    stats: Stats
    pairs: int
    digest: bytes  # a hash of the pairs


class MethodRun(NamedTuple):
    """What one method cost and found over all steps."""

    method: Method
    build_seconds: float
    memory: int  # in bytes
    measurements: list[Measurement]  # one per step
    digests: set[bytes]  # one per pass, of the pairs of all steps; they should be equal


def run_method(method: Method, scenario: Scenario) -> MethodRun:
    """Measure a method on new copies of the meshes, which hold no other method's structures."""
    _query(method, [Mesh(*torus(8)) for _ in scenario.meshes], np.eye(4))  # loads the kernels
    start = time.perf_counter()
    meshes = [Mesh(mesh.vertices, mesh.faces, workers=1) for mesh in scenario.meshes]
    own_trees = time.perf_counter() - start

    def one_pass() -> list[Measurement]:
        return [_step(method, scenario, meshes, step) for step in range(scenario.steps)]

    if isinstance(method, Brute):  # it builds nothing, and is too slow to repeat
        measurements = one_pass()
        return MethodRun(method, 0.0, 0, measurements, {_digest(measurements)})
    first, again = (_step(method, scenario, meshes, 0).seconds for _ in range(2))
    passes = [one_pass() for _ in range(1 + _TIMED_PASSES)]
    measurements = [min(tries, key=lambda x: x.seconds) for tries in zip(*passes[1:], strict=True)]
    build = own_trees if isinstance(method, Tree) else max(first - again, 0.0)
    memory = sum(method._memory(mesh._snapshot) for mesh in meshes)
    return MethodRun(method, build, memory, measurements, set(map(_digest, passes)))


def _digest(measurements: list[Measurement]) -> bytes:
    return b"".join(measurement.digest for measurement in measurements)


def _step(method: Method, scenario: Scenario, meshes: list[Mesh], step: int) -> Measurement:
    """Measure one step. Every mesh refits its own BVH, which is charged only to `tree`."""
    if not scenario.deforms:
        return _query(method, meshes, scenario.pose(step))
    vertices, start = scenario.vertices(step), time.perf_counter()
    meshes[0].update(vertices, workers=1)
    refit, measurement = time.perf_counter() - start, _query(method, meshes, scenario.pose(step))
    if not isinstance(method, Tree):
        return measurement
    snapshot = meshes[0]._snapshot
    updates = Stats(0, 0, len(snapshot.tree.children) + len(snapshot.faces))
    return measurement._replace(
        seconds=measurement.seconds + refit, stats=measurement.stats + updates
    )


def _query(method: Method, meshes: list[Mesh], pose: Float64Array) -> Measurement:
    placed, start = meshes[-1].at(pose), time.perf_counter()
    if len(meshes) == 1:
        found = self_intersections(meshes[0], method=method, workers=1)
    else:
        found = intersections(meshes[0], placed, method=method, workers=1)
    seconds = time.perf_counter() - start
    return Measurement(
        seconds, found.stats, len(found), hashlib.sha256(found.pairs.tobytes()).digest()
    )
