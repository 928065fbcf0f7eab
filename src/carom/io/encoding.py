"""Text as editors and other systems save it, brought to one form."""

import codecs
import re

from carom.runtime.errors import InputError

# How a file begins in each wide encoding: with a byte-order mark, or with two ASCII characters.
_WIDE_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?:[\t-~]\0){2}",
    "utf-16-be": rb"(?:\0[\t-~]){2}",
}
_END_MARKS = b"\x1a\0"  # of a file in DOS, and of a string in C


def narrowed(data: bytes) -> bytes:
    """`data` without a byte-order mark, and in UTF-8 if it was in UTF-16 or UTF-32."""
    for encoding, start in _WIDE_ENCODINGS.items():
        if re.match(start, data):
            return data.decode(encoding, errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def plain_text(data: bytes) -> bytes:
    """`data` in a narrow encoding, with plain spaces and a line feed for each line ending."""
    text = narrowed(data).rstrip(_END_MARKS)
    if b"\0" in text:
        raise InputError("expected text, found zero bytes: the file is binary or damaged")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not text.isascii():
        # Files that were joined end to end have byte-order marks in the middle.
        text = text.replace(codecs.BOM_UTF8, b"").replace("\N{NO-BREAK SPACE}".encode(), b" ")
    return text


def decoded(text: bytes) -> str:
    """Narrow text as a string: UTF-8 where it is valid, else the Windows superset of Latin-1."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", errors="replace")
