"""Messages that repeat what a file holds or is called, which may be anything."""

import contextlib
from collections.abc import Iterator, Sequence

from carom.runtime.errors import InputError

# The most of a file's own text that a message repeats.
_QUOTE_LENGTH = 40
_NAMES_LISTED = 5


def quoted(text: object) -> str:
    """An excerpt of a file, made short and harmless enough for a one-line message."""
    text = str(text)
    return repr(text if len(text) <= _QUOTE_LENGTH else text[:_QUOTE_LENGTH] + "...")


def some(names: Sequence[str]) -> str:
    """The first few of a list of names, and how many more there are."""
    rest = len(names) - _NAMES_LISTED
    return ", ".join(names[:_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, one: str, many: str) -> str:
    """A count with its noun, such as "1 face" or "2,000 faces"."""
    return f"{count:,} {one if count == 1 else many}"


def one_line(message: str) -> str:
    """`message` with line breaks and control characters escaped: a file may hold any."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in message)


@contextlib.contextmanager
def blaming(source: str) -> Iterator[None]:
    """An `InputError` from within begins with the source, and is one line."""
    try:
        yield
    except InputError as error:
        raise InputError(one_line(f"{source}: {error}")) from None
