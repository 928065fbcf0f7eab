"""How long work tells whoever waits for it how far it is."""

from collections.abc import Callable

# Is told the name of a stage, how many of its items are done, and how many it has.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Progress that nobody watches."""
