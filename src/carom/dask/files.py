"""Check many files, each by itself, and give each one's outcome as it comes."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from carom.dask.extra import required
from carom.io.messages import one_line
from carom.review.options import CheckOptions
from carom.review.report import check_files
from carom.review.schema import Report
from carom.runtime.errors import CaromError

# So many files wait on the scheduler at once: enough to keep every thread busy, where millions
# would fill its memory.
_WAITING_PER_THREAD, _LEAST_WAITING = 8, 256


class Outcome(NamedTuple):
    file: str
    error: str | None
    report: Report | None
    readable: bool = True  # whether the worker could open the file


def check_file(path: str, options: CheckOptions) -> Outcome:
    """Check one file, on a worker. Whatever goes wrong here becomes this file's outcome."""
    try:
        return Outcome(path, None, check_files([path], options, workers=1))
    except CaromError as error:
        message = str(error)
    except MemoryError:
        message = f"{path}: there is not enough memory"
    except Exception as error:
        message = f"{path}: {type(error).__name__}: {error}"
    return Outcome(path, one_line(message), None, os.access(path, os.R_OK))


def outcomes(client: Any, paths: Sequence[str], options: CheckOptions) -> Iterator[Outcome]:
    """Yield an outcome per path. A failure of the cluster itself raises, and blames no file."""
    waiting = max(_LEAST_WAITING, _WAITING_PER_THREAD * sum(client.nthreads().values()))
    # Dask fails every task that a dead worker had been given, so each is tried again alone. That
    # is done twice, since a worker may have died of an earlier file that Dask had not yet seen.
    for at_once in (waiting, 1, 1):
        tried, paths = paths, []
        for path, outcome in _attempts(client, tried, options, at_once):
            if outcome is None:
                paths.append(path)
            else:
                yield outcome
    for path in paths:
        message = f"{path}: the worker died while checking it, perhaps for lack of memory"
        yield Outcome(path, one_line(message), None)


def _attempts(
    client: Any, paths: Iterable[str], options: CheckOptions, waiting: int
) -> Iterator[tuple[str, Outcome | None]]:
    """Yield each path with its outcome, or with None if Dask gave up because its workers died."""
    distributed = required("distributed")
    rest, running = iter(paths), dict[Any, str]()
    finished = distributed.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        chosen = list(itertools.islice(rest, count))
        futures = client.map(check_file, chosen, options=options, pure=False)
        running.update(zip(futures, chosen, strict=True))
        finished.update(futures)

    try:
        submit(waiting)
        for batch in finished.batches():
            found = client.gather([x for x in batch if x.status == "finished"], errors="skip")
            results = {outcome.file: outcome for outcome in found}
            for future in batch:
                path = running.pop(future)
                yield path, results.get(path) or _unless_killed(future)
            submit(len(batch))
    except Exception as error:
        raise CaromError(
            f"the cluster failed ({type(error).__name__}: {error}); run the command again to resume"
        ) from error


def _unless_killed(future: Any) -> Outcome | None:
    try:
        return future.result()
    except required("distributed").KilledWorker:
        return None
