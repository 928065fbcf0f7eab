"""Compile the large kernels of a first `carom check` on the other cores, before it needs them.

Numba compiles one function at a time in a process. The other processes have no mesh to call a
kernel with until the check has compiled what builds one, so they compile for the types of samples.
"""

import atexit
import contextlib
import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

from carom.bvh.volumes import Bvh
from carom.clash import nesting, pair_gaps, thickness
from carom.clash.carving import BALL_SEARCH, Pool
from carom.clash.skinned import Rows
from carom.geometry.cells import CELL
from carom.runtime.checks import largest_magnitude
from carom.runtime.compile.cache import check_writable, on_compile
from carom.runtime.compile.collector import collector_paused
from carom.runtime.threads import thread_count
from carom.search import containment, pair_tree, self_fans, self_tree
from carom.search.cursor import CURSOR
from carom.search.self_marks import Marks
from carom.search.self_search import Surface
from carom.shapes.bodies import SHAPE_RECORD, Bodies
from carom.shapes.topology.fans import Fans


def _array(dtype: Any, dimensions: int = 1) -> Any:
    return np.empty((0,) * dimensions, dtype)


_FLOATS, _POINTS, _FLAGS = _array(float), _array(float, 2), _array(bool)
_INTEGERS, _PAIRS, _INT32 = _array(np.int64), _array(np.int64, 2), _array(np.int32, 2)
_BODIES = Bodies(_array(SHAPE_RECORD), _array(float, 3))
_SURFACE = Surface(_POINTS, _array(np.uint32, 2), _array(np.int32), False)
_TREE = Bvh(_INT32, _array(np.float32, 3), _POINTS, 1.0, _array(float, 3))
_FANS = Fans(_array(np.uint32), _array(np.uint32, 2), _FLAGS, _array(np.int32))
_MARKS, _POOL = Marks(_array(np.int32, 3), _INT32, _INT32), Pool(_array(CELL), _INTEGERS, _FLOATS)

# Arguments of the types that a check calls each kernel with, as a test confirms.
SAMPLES: dict[Any, tuple[Any, ...]] = {
    pair_gaps._measure: (_BODIES, _PAIRS, 0.0, _FLOATS, _FLOATS, _POINTS, 0, 0),
    pair_tree.search_trees: (_BODIES[:], _BODIES[:], _PAIRS, _FLAGS, _INT32, _array(CURSOR), 0),
    containment._mark: (_BODIES[:], _BODIES[:], _PAIRS, _FLAGS, 0, 0),
    nesting._mark_in_meshes: (_BODIES, _PAIRS, _INTEGERS, _FLOATS, _POINTS),
    thickness._advance: (_BODIES, Rows(0, 0), Rows(0, 0), False, _POOL, _array(BALL_SEARCH)),
    self_fans._search: (_SURFACE, _FANS, 0.0, _FLAGS, 0, 0, _INTEGERS),
    self_tree._search: (_SURFACE, _TREE, _array(np.int32), _MARKS, 0, 0, _INTEGERS, _INTEGERS),
}


def _name(kernel: Any) -> str:
    return f"{kernel.__module__}.{kernel.__qualname__}"


def _shares(measures_gaps: bool, cores: int) -> list[list[Any]]:
    """The kernels of each other process, in the order of need. The check compiles the rest.

    Each process compiles the helpers again, so more of them than this would only slow two cores.
    """
    between, within = [pair_tree.search_trees], [self_fans._search, self_tree._search]
    gaps, thick = [pair_gaps._measure] * measures_gaps, [thickness._advance]
    if cores > 2:
        inside = [containment._mark, nesting._mark_in_meshes]
        return [share for share in (gaps, between + within, inside + thick) if share]
    if cores == 2:
        return [gaps + thick, between + within] if gaps else [between + thick + within]
    return []


@contextlib.contextmanager
def compiling_ahead(measures_gaps: bool) -> Iterator[None]:
    """Within this context, the first kernel that is not in the cache starts the other processes."""
    makers: dict[str, subprocess.Popen[str]] = {}
    has_begun = False

    def await_kernel(name: str) -> None:
        nonlocal has_begun
        if not has_begun:
            has_begun = True
            stack.enter_context(_without_collector())
            with contextlib.suppress(OSError, RuntimeError):
                check_writable()
                for share in _shares(measures_gaps, thread_count(None)):
                    names = list(map(_name, share))
                    makers.update(dict.fromkeys(names, stack.enter_context(_maker(names))))
        # A process names each kernel that it has stored. If it dies, the check compiles the rest.
        while name in makers and (done := _next_line(makers[name])):
            del makers[done]

    with contextlib.ExitStack() as stack, on_compile(await_kernel):
        largest_magnitude(_FLOATS)  # so that they start before the files are read
        yield


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """The compiler leaves millions of live objects, which it takes seconds to walk, at exit too."""
    with collector_paused():
        yield
        gc.freeze()
        gc.unfreeze()  # which leaves them in the oldest generation, unwalked
    atexit.register(gc.freeze)


@contextlib.contextmanager
def _maker(names: list[str]) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *names],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _next_line(process: "subprocess.Popen[str]") -> str:
    return process.stdout.readline().strip() if process.stdout else ""


if __name__ == "__main__":
    gc.disable()
    kernels = {_name(kernel): kernel for kernel in SAMPLES}
    for name in sys.argv[1:]:
        kernels[name].compile(tuple(map(numba.typeof, SAMPLES[kernels[name]])))
        print(name, flush=True)
    gc.freeze()
