"""Work through points or rays in chunks, between which Ctrl-C is seen."""

from collections.abc import Callable

from carom.runtime.threads import finish_spans, spans

# In nodes and faces visited: a few milliseconds, after which a kernel returns to let Ctrl-C in.
BUDGET = 200_000
_ROWS_PER_SPAN = 4096


def for_all_rows(step: Callable[[int, int], int], count: int, workers: int | None) -> None:
    """Cover all rows with `step(start, stop)`, which returns the first row that it left undone."""
    finish_spans(step, spans(count, _ROWS_PER_SPAN), workers)
