"""`carom check --each`: every file of a data set by itself, on many processes or machines."""

import collections
import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

from carom.cli.terminal import progress_bar, tell
from carom.dask.extra import required
from carom.dask.files import outcomes
from carom.dask.local import local_client
from carom.dask.results import locked_results, stamp_of
from carom.io.messages import counted
from carom.io.reading import MESH_SUFFIXES
from carom.review.options import CheckOptions
from carom.runtime.errors import InputError
from carom.runtime.threads import thread_count

# Ctrl-C reaches the local workers too, and each would print a traceback. Errors travel as results.
_MUTE_WORKER = "import os; os.dup2(os.open(os.devnull, os.O_WRONLY), 2)\n"
_MEMORY_PER_PROCESS = 2**30  # the least to allow: a worker holds 200 MB before it reads a file


def check_each(
    paths: Sequence[str], options: CheckOptions, output: str | None, scheduler: str | None
) -> bool:
    """Give each file a row in `output`, unless it has one. Returns whether all are clear."""
    if output is None:
        raise InputError("--each needs --output, such as --output results.jsonl")
    required("distributed")
    # Taken before the checks, so that a file which changes meanwhile is checked again next time.
    stamps = {file: stamp_of(file) for file in mesh_files(paths)}
    names = os.path.abspath(output), os.path.realpath(output)
    if any(name.lower().endswith(MESH_SUFFIXES) or name in stamps for name in names):
        raise InputError(f"--output {output} names a file to check, not one for the results")
    with locked_results(output, options) as results:
        # A file that cannot be seen from here keeps its row: its disk may only be unmounted.
        known = results.entries
        changed = {
            x for x, stamp in stamps.items() if x in known and stamp not in (None, known[x].stamp)
        }
        pending = [file for file in stamps if file not in known or file in changed]
        if pending:
            with _client(scheduler, len(pending)) as client, progress_bar() as progress:
                results.drop(changed)
                done = len(stamps) - len(pending)
                progress("checking files", done, len(stamps))
                for count, outcome in enumerate(outcomes(client, pending, options), done + 1):
                    results.add(outcome, stamps[outcome.file])
                    progress("checking files", count, len(stamps))
    tally = collections.Counter(results.entries[file].verdict for file in stamps)
    kept = len(stamps) - len(pending)
    earlier = f" ({kept:,} from earlier)" if kept else ""
    print(
        f"{counted(len(stamps), 'file', 'files')}{earlier}: {tally['clear']:,} clear,"
        f" {tally['fault']:,} with faults, {tally['error']:,} with errors"
    )
    return tally["clear"] == len(stamps)


def mesh_files(paths: Sequence[str]) -> Iterator[str]:
    """The absolute path of each file, where a folder stands for all mesh files below it.

    The paths are absolute because workers have another working directory.
    """
    for path in map(_absolute, paths):
        if not os.path.isdir(path):
            yield path
            continue
        found = sorted(file for file in _below(path) if file.lower().endswith(MESH_SUFFIXES))
        if not found:
            raise InputError(f"{path}: no file in this folder ends in {', '.join(MESH_SUFFIXES)}")
        yield from found


def _absolute(path: str) -> str:
    """The absolute path. Symbolic links are resolved only where a `..` leads out of one.

    On a cluster, the name of a link may be shared by the workers when its target is not.
    """
    if not path:
        raise InputError("a path is empty; write . for this folder")
    plain, (folder, name) = os.path.abspath(path), os.path.split(path)
    if os.path.realpath(plain) == os.path.realpath(path):
        return plain
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _below(top: str) -> Iterator[str]:
    """Every file in the folder `top` and its subfolders. Links to folders are not followed."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: the folder cannot be read ({error.strerror})")

    for folder, folders, names in os.walk(top, onerror=refuse):
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in folders)):
            tell(f"warning: {link} is a link to a folder, and is searched only if you name it")
        yield from (os.path.join(folder, name) for name in names)


@contextlib.contextmanager
def _client(scheduler: str | None, files: int) -> Iterator[Any]:
    """A Dask client of the scheduler at this address, or else of new local processes."""
    if scheduler is None:
        config, preload = required("dask.config"), "distributed.worker.preload"
        settings = {
            "distributed.scheduler.allowed-failures": 0,  # `outcomes` retries each file alone
            # Workers hold nothing that they could spill, so one that paused would never go on.
            "distributed.worker.memory.pause": False,
            preload: [*config.get(preload), _MUTE_WORKER],
        }
        room = max(1, required("distributed.system").MEMORY_LIMIT // _MEMORY_PER_PROCESS)
        with config.set(settings), local_client(min(files, thread_count(None), room)) as client:
            yield client
        return
    # It would log a lost scheduler with tracebacks, ahead of our one line.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = required("distributed").Client(scheduler, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler {scheduler}: cannot connect ({error})") from None
    with client:
        if not client.nthreads():
            tell(f"the scheduler at {scheduler} has no workers yet; waiting for some")
        yield client
