"""Count what a job asks of a GPU, and time its kernels with CUDA events."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock


class Profile(NamedTuple):
    launches: int  # of carom's kernels; the tests count CuPy's operations too
    read_backs: int
    seconds: Counter[str]  # in each kernel


def profile(device: Any, job: Callable[[], Any]) -> Profile:
    """Run a job once more, after it has loaded all its kernels."""
    cuda, events = device.xp.cuda, []

    def timed(name: str, kernel: Callable[..., None]) -> Callable[..., None]:
        def launch(*arguments: Any) -> None:
            events.append((name, start := cuda.Event(), end := cuda.Event()))
            start.record()
            kernel(*arguments)
            end.record()

        return launch

    kernels = {key: timed(key[0].name, kernel) for key, kernel in device._functions.items()}
    with (
        mock.patch.object(device, "_functions", kernels),
        mock.patch.object(device, "to_host", wraps=device.to_host) as to_host,
    ):
        job()
    seconds: Counter[str] = Counter()
    for name, start, end in events:
        end.synchronize()
        seconds[name] += cuda.get_elapsed_time(start, end) / 1e3
    return Profile(len(events), to_host.call_count, seconds)
