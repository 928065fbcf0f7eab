"""`carom warmup`: compile every kernel ahead of time."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Annotated

import typer

from carom.runtime.checks import integer
from carom.runtime.compile.cache import cache_folder, check_writable
from carom.runtime.errors import InputError
from carom.runtime.threads import thread_count


def warmup(
    device: Annotated[str, typer.Option(help="cpu, or cuda for the GPU's kernels.")] = "cpu",
    workers: Annotated[
        int | None, typer.Option(help="How many processes; by default one a core.")
    ] = None,
) -> None:
    """Compile everything now, for a container or a cluster, so that no query has to."""
    from carom.cli.warmup_tours import tours  # which imports all of carom

    start, chosen = time.perf_counter(), tours(device)
    count = thread_count(None if workers is None else integer(workers, "--workers", 1))
    _check_cache()
    # Numba compiles one function at a time in a process.
    with ProcessPoolExecutor(min(count, len(chosen)), multiprocessing.get_context("spawn")) as pool:
        names = {pool.submit(tour): name for name, tour in chosen.items()}
        try:
            for done in as_completed(names):
                done.result()
                print(f"{time.perf_counter() - start:4.0f} s  {names[done]}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print(f"The kernels are in {cache_folder()}")


def _check_cache() -> None:
    try:
        check_writable()
    except (OSError, RuntimeError) as error:  # RuntimeError: the user has no home folder
        raise InputError(
            f"the compile cache cannot be written ({error}); set CAROM_CACHE_DIR to another folder"
        ) from None
