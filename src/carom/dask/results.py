"""The output of `carom check --each`: a line of JSON per file, from which a killed run resumes.

A row counts once its line is whole. Rows are only appended, or the file is replaced in one step, so
a kill at any moment leaves whole rows and at most the beginning of one more.
"""

import contextlib
import dataclasses
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from carom.dask.extra import required
from carom.dask.files import Outcome
from carom.io.files import check_is_file
from carom.io.messages import blaming
from carom.review.options import CheckOptions
from carom.runtime.errors import InputError

ROW_VERSION = 1

Stamp = dict[str, int] | None  # what tells that a file has changed; None where it cannot be seen

_KEYS = {"version", "file", "stamp", "options", "error", "report"}
_ROW_START = f'{{"version": {ROW_VERSION}, "file": '.encode()


class RowSummary(NamedTuple):
    """What is kept in memory of a row."""

    stamp: Stamp
    verdict: str  # "clear", "fault" or "error"


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return {"size": status.st_size, "modified_ns": status.st_mtime_ns}


class Results:
    """The rows in a file that this process has locked."""

    def __init__(self, path: str, options: CheckOptions) -> None:
        self.entries: dict[str, RowSummary] = {}
        self._path, self._options = path, _as_stored(options)
        whole, ended = 0, True
        with open(path, "a+b") as stream:
            stream.seek(0)
            for number, line in enumerate(stream, 1):
                row = self._read(line, number)
                if row is not None:
                    self._enter(row)
                if row is not None or line.endswith(b"\n"):
                    whole, ended = whole + len(line), line.endswith(b"\n")
            if whole < stream.tell():
                stream.truncate(whole)
            if not ended:
                stream.write(b"\n")

    def add(self, outcome: Outcome, stamp: Stamp) -> None:
        # With no stamp the file is tried again: mounting a disk or granting access changes none.
        stamp = stamp if outcome.readable else None
        row = {"version": ROW_VERSION, "file": outcome.file, "stamp": stamp}
        row |= {"options": self._options, "error": outcome.error, "report": outcome.report}
        with _writing(self._path), open(self._path, "ab") as stream:
            stream.write(json.dumps(row).encode() + b"\n")
        self._enter(row)

    def drop(self, files: Collection[str]) -> None:
        if not files:
            return
        folder = os.path.dirname(self._path)
        with _writing(self._path), tempfile.TemporaryDirectory(None, ".carom-", folder) as scratch:
            draft = os.path.join(scratch, "draft")
            with open(self._path, "rb") as old, open(draft, "wb") as new:
                new.writelines(x for x in old if x.strip() and json.loads(x)["file"] not in files)
                new.flush()
                os.fsync(new.fileno())
            shutil.copymode(self._path, draft)
            os.replace(draft, self._path)
        for file in files:
            del self.entries[file]

    def _enter(self, row: dict[str, Any]) -> None:
        report = row["report"]
        verdict = "error" if report is None else "clear" if report["clear"] else "fault"
        self.entries[row["file"]] = RowSummary(row["stamp"], verdict)

    def _read(self, line: bytes, number: int) -> dict[str, Any] | None:
        """The checked row on a line. None for a blank line, and for a last one cut short."""
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            # A power cut may leave zeros for what was not yet written. Zeros alone may be anyone's.
            begun = line.rstrip(b"\0") or (b"" if self.entries else line)
            torn = not line.endswith(b"\n") and _ROW_START.startswith(begun[: len(_ROW_START)])
            if torn or not line.strip():
                return None
            row = None
        if not _is_row(row):
            version = row.get("version") if isinstance(row, dict) and "file" in row else None
            place = f"{self._path}: line {number}"
            if isinstance(version, int) and version > ROW_VERSION:
                raise InputError(f"{place} has format version {version}; upgrade carom")
            raise InputError(
                f"{place} is not a row of carom check --each;"
                " mend or delete that line, or choose another --output"
            )
        # An option that the row does not name was not yet offered, and so had its default.
        for name, value in (_DEFAULTS | row["options"]).items():
            if value != self._options.get(name):
                raise InputError(
                    f"{self._path}: line {number} was checked with --{name.replace('_', '-')}"
                    f" {json.dumps(value)}, not {json.dumps(self._options.get(name))};"
                    " give the same options to resume, or choose another --output"
                )
        return row


@contextlib.contextmanager
def locked_results(path: str, options: CheckOptions) -> Iterator[Results]:
    """Lock and open the output. The system frees the lock however the process ends."""
    locket, path = required("locket"), os.path.realpath(path)
    if os.path.exists(path):
        with blaming(path):
            check_is_file(Path(path))
    lock = locket.lock_file(f"{path}.lock", timeout=0)
    try:
        with _writing(path):
            _check_is_lock(f"{path}.lock")
            lock.acquire()
    except locket.LockError:
        raise InputError(f"{path}: another carom check is writing to it") from None
    try:
        with _writing(path):
            results = Results(path, options)
        yield results
    finally:
        lock.release()


def _check_is_lock(path: str) -> None:
    """Refuse a file that is not carom's lock: ours is empty, and taking a lock empties its file."""
    with contextlib.suppress(FileNotFoundError):
        status = os.lstat(path)
        if status.st_size or not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: this is not carom's lock; choose another --output")


@contextlib.contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: the output cannot be written ({error.strerror})") from None


def _is_row(row: Any) -> bool:
    if not (isinstance(row, dict) and row.keys() >= _KEYS and row["version"] == ROW_VERSION):
        return False
    report = row["report"]
    sound = report is None or (isinstance(report, dict) and "clear" in report)
    return sound and isinstance(row["file"], str) and isinstance(row["options"], dict)


def _as_stored(options: CheckOptions) -> dict[str, Any]:
    """The options, named as on the command line and with JSON's types."""
    named = dataclasses.asdict(options)
    named["self"] = named.pop("each_body")
    return json.loads(json.dumps(named))


_DEFAULTS = _as_stored(CheckOptions())
