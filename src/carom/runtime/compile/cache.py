"""The compile cache: a file for each kernel, named by a hash of all that shaped its code.

Numba's own cache looks only at the file that defines a kernel, so it serves stale code after a
callee changes. Here a change gives another file name. Files appear atomically and carry a
checksum, so a shared, damaged or unwritable folder costs at most a compilation.
"""

import contextlib
import hashlib
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import llvmlite
import numba
import numpy as np

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_observers: list[Callable[[str], None]] = []


def cache_folder() -> Path:
    """The folder of the cache: `CAROM_CACHE_DIR`, or else one in the user's cache folder."""
    if chosen := os.environ.get("CAROM_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(base) if base else Path.home() / ".cache") / "carom"


def check_writable() -> None:
    """Raise `OSError` if nothing can be stored, or `RuntimeError` if the user has no home."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=cache_folder()).close()


@contextlib.contextmanager
def on_compile(observer: Callable[[str], None]) -> Iterator[None]:
    """Within this context, call `observer` with the name of each kernel that is compiled."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.remove(observer)


def announce_compile(name: str) -> None:
    """Call the observers that `on_compile` has registered."""
    for observer in _observers:
        observer(name)


class CacheFile:
    """One file of the cache, for the function `name`.

    `sources` is the fingerprint of the function's source; without one, nothing is read or written.
    `key` tells apart the compilations of one source, such as those for different argument types.
    """

    def __init__(self, name: str, sources: str | None, *key: object) -> None:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        options = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        digest = hashlib.sha256(repr((sources, key, versions, options)).encode()).hexdigest()
        self._file = None if sources is None else f"{name}-{digest[:32]}.bin"

    def read(self) -> bytes | None:
        """What was written, or None if the file is missing or damaged."""
        if self._file is None:
            return None
        try:
            content = (cache_folder() / self._file).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return payload if hashlib.sha256(payload).digest() == checksum else None

    def write(self, payload: bytes) -> None:
        """Store the payload atomically, or do nothing if the folder cannot be written."""
        if self._file is None:
            return
        with contextlib.suppress(OSError, RuntimeError):
            path = cache_folder() / self._file
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
