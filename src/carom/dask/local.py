"""A cluster of processes on this machine, which nothing outside it can reach."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator
from typing import Any

from carom.dask.extra import required

_LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def local_client(processes: int, memory_limit: int | str = "auto") -> Iterator[Any]:
    """A client of local workers. Each has one thread, so a fatal task takes no other along."""
    distributed = required("distributed")
    with (
        # Or a worker that is slow to restart on a busy machine is given up, and its tasks wait on.
        required("dask.config").set({"distributed.deploy.lost-worker-timeout": "1h"}),
        tempfile.TemporaryDirectory(prefix="carom-", ignore_cleanup_errors=True) as scratch,
        distributed.LocalCluster(
            n_workers=processes,
            threads_per_worker=1,
            processes=True,
            memory_limit=memory_limit,
            host=_LOOPBACK,
            dashboard_address=None,
            # Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
