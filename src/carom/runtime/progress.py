"""The callback by which long work reports its progress."""

from collections.abc import Callable

# Called with the name of a stage, the number of its items that are done, and their total.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """The `Progress` callback that ignores every report."""
