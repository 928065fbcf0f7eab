"""Opening a file, with the faults that are the same in every format."""

import os
import stat
from pathlib import Path

from carom.io.encoding import narrowed
from carom.runtime.errors import InputError

FilePath = str | os.PathLike[str]

_LFS_POINTER = b"version https://git-lfs."
# Enough for the start of a pointer in any encoding.
_SNIFF_SIZE = 256


def path_text(path: object, argument: str) -> str:
    """An argument that should be a path, as a string."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{argument}: expected the path of a file, got {type(path).__name__}")
    return os.fsdecode(path)


def check_is_file(path: Path) -> None:
    """Refuse anything but a regular file: a pipe or a device might never end."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, ValueError):
        raise InputError("no such file") from None
    except OSError as error:
        raise _unreadable(error) from None
    if stat.S_ISDIR(mode):
        raise InputError("this is a directory, not a file")
    if not stat.S_ISREG(mode):
        raise InputError("this is not a regular file")


def contents(path: Path) -> bytes:
    """The bytes of a file that has real content."""
    check_is_file(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise _unreadable(error) from None
    start = narrowed(data[:_SNIFF_SIZE]).strip()
    if not start and len(data) <= _SNIFF_SIZE:
        raise InputError("the file is empty")
    if start.startswith(_LFS_POINTER):
        raise InputError("this is a Git LFS pointer, not the file itself; run 'git lfs pull'")
    return data


def _unreadable(error: OSError) -> InputError:
    return InputError(f"the file cannot be read ({error.strerror})")
