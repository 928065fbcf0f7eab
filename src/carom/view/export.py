"""`carom check --export`: the result in a file, whose suffix chooses the format."""

import os
from collections.abc import Sequence
from pathlib import Path

from carom.review.report import Inspection
from carom.runtime.errors import InputError
from carom.runtime.progress import Progress
from carom.view.check_page import page_of
from carom.view.csv_table import csv_of
from carom.view.glb import glb_of
from carom.view.picture import picture_of

PAGE_SUFFIX = ".html"
_SUFFIXES = PAGE_SUFFIX, ".csv", ".glb"


def check_target(target: str, sources: Sequence[str]) -> None:
    """Refuse a path that cannot be exported to, or that is one of the files to be read."""
    path = Path(target)
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--export: {target} must end in .glb, .html or .csv")
    if not os.path.isdir(path.parent):
        raise InputError(f"--export: there is no folder {path.parent}")
    if os.path.exists(path) and any(os.path.exists(x) and path.samefile(x) for x in sources):
        raise InputError(f"--export would overwrite {target}, which is being checked")


def rendered(inspection: Inspection, suffix: str, progress: Progress) -> bytes:
    """The content of a file with one of the suffixes, in lower case."""
    if suffix == PAGE_SUFFIX:
        return page_of(inspection, progress)
    return csv_of(inspection) if suffix == ".csv" else glb_of(picture_of(inspection, progress))


def write(content: bytes, target: str) -> None:
    """A write that fails halfway does not spoil an earlier file."""
    draft = Path(target).with_name(f".carom-{os.getpid()}.part")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target}: the file cannot be written ({error.strerror})") from None
