"""A text file as arrays of words and lines, so that readers need no loop over its numbers."""

import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from carom.io.checks import check_finite, not_a_number
from carom.io.encoding import decoded
from carom.runtime.arrays import Array, Float64Array, Int64Array
from carom.runtime.errors import InputError

# The largest float64, written out in full with its decimals, is shorter than this.
LONGEST_NUMBER = 400
# One more than the longest keyword that a reader looks for, so that no longer word can match.
KEYWORD_WIDTH = 9
# Words converted at a time: a bound on the memory that padding them to one width takes.
CHUNK = 16_384

# Microsoft's C library prints NaN and infinity as "-1.#IND00" and "1.#INF", which are no comments.
_COMMENT = re.compile(rb"#(?!(?<=1\.#)[A-Z])[^\n]*")
_CONTINUATION = re.compile(rb"\\[ \t]*\n")
_LINE_OF_NUMBERS = re.compile(rb"[ \t]*(?:[-+.\d]|(?:v[tnp]?|[flp])\s)", re.IGNORECASE)
# In a name, "#" is a comment only when it stands alone: "Bolt #2" is a name.
_COMMENT_AFTER_NAME = re.compile(rb"\s#(\s.*)?$")


def _joined(backslash: re.Match[bytes]) -> bytes:
    """Blanks for a backslash that continues its line, which one that ends a name does not.

    In Shift JIS and Big5, its byte is also the second half of many letters.
    """
    text, start = backslash.string, backslash.start()
    line = text.rfind(b"\n", 0, start) + 1
    continues = (
        line == start or text[start - 1 : start].isspace() or _LINE_OF_NUMBERS.match(text, line)
    )
    return b" " * len(backslash[0]) if continues else backslash[0]


class Words:
    """The words of `plain_text`, numbered from 0, without comments and with continued lines joined.

    For each line that has words, `firsts` holds the number of its first and `sizes` their count.
    """

    def __init__(self, text: bytes) -> None:
        self.text = text
        # Blanking keeps every offset, so that messages and names can come from the original.
        text = _CONTINUATION.sub(_joined, _COMMENT.sub(lambda match: b" " * len(match[0]), text))
        self._bytes = np.frombuffer(text + b"\n" + b" " * LONGEST_NUMBER, np.uint8)
        edges = np.flatnonzero(np.diff(self._bytes > ord(" "), prepend=False))
        self._starts, self._ends = edges[0::2].copy(), edges[1::2].copy()
        self._newlines = np.flatnonzero(self._bytes == ord("\n"))
        words_so_far = np.searchsorted(self._starts, self._newlines)
        sizes = np.diff(words_so_far, prepend=0)
        self.firsts: Int64Array = (words_so_far - sizes)[sizes > 0]
        self.sizes: Int64Array = sizes[sizes > 0]

    def __getitem__(self, word: int) -> str:
        return decoded(self.text[self._starts[word] : self._ends[word]])

    def where(self, word: int) -> str:
        """The place of a word, as a message gives it."""
        line = self.text.count(b"\n", 0, self._starts[word]) + 1
        return f"line {line}"

    def name_after(self, word: int) -> str:
        """The rest of a word's line."""
        end = self._newlines[np.searchsorted(self._newlines, self._ends[word])]
        rest = _CONTINUATION.sub(b" ", self.text[self._ends[word] : end])
        return " ".join(decoded(_COMMENT_AFTER_NAME.sub(b"", rest)).split())

    def keywords(self) -> NDArray[np.bytes_]:
        """The start of each line's first word, in lower case."""
        padded = self._padded(self.firsts, KEYWORD_WIDTH)
        return np.frombuffer(padded.tobytes().lower(), padded.dtype)

    def require(self, lines: Int64Array, sizes: Int64Array | int, what: str) -> None:
        """Refuse a line that has fewer words than `sizes`, and so does not hold `what`."""
        short = lines[self.sizes[lines] < sizes]
        if len(short):
            cause = "; the file is cut off" if short[0] == len(self.firsts) - 1 else ""
            raise InputError(f"{self.where(self.firsts[short[0]])}: expected {what}{cause}")

    def vertices(self, lines: Int64Array, *, skip: int = 0) -> Float64Array:
        """The finite point that each line holds after its first `skip` words."""
        self.require(lines, skip + 3, "a vertex with 3 coordinates")
        firsts = self.firsts[lines]
        vertices = self.numbers((firsts[:, None] + skip + np.arange(3)).ravel(), np.float64)
        vertices = vertices.reshape(-1, 3)
        check_finite(vertices, lambda row: self.where(firsts[row]))
        return vertices

    def numbers(self, words: Int64Array, dtype: type, *, until: bytes = b"") -> Array:
        """The words as `np.float64` or `np.int64`, each read up to the character `until`."""
        numbers: Array = np.empty(len(words), dtype)
        for start in range(0, len(words), CHUNK):
            chunk = words[start : start + CHUNK]
            try:
                numbers[start : start + CHUNK] = self._convert(chunk, dtype, until)
            except (ValueError, OverflowError):
                word = next(word for word in chunk if not self._converts(word, dtype, until))
                raise not_a_number(self.where(word), self[word], whole=dtype is np.int64) from None
        return numbers

    def _convert(self, words: Int64Array, dtype: type, until: bytes) -> Array:
        width = (self._ends[words] - self._starts[words]).max()
        if width > LONGEST_NUMBER:
            raise ValueError
        return self._padded(words, width, until).astype(dtype)

    def _converts(self, word: int, dtype: type, until: bytes) -> bool:
        try:
            self._convert(np.array([word]), dtype, until)
        except (ValueError, OverflowError):
            return False
        return True

    def _padded(self, words: Int64Array, width: int, until: bytes = b"") -> NDArray[np.bytes_]:
        """The words as strings of one width."""
        starts = self._starts[words]
        letters = sliding_window_view(self._bytes, width)[starts]
        beyond = np.arange(width) >= (self._ends[words] - starts)[:, None]
        if until:
            beyond |= np.logical_or.accumulate(letters == ord(until), axis=1)
        letters *= ~beyond
        return letters.view(f"S{width}").ravel()
