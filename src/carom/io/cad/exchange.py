"""The text of ISO 10303-21, in which both STEP and IFC are written."""

import re

from carom.io.encoding import decoded, plain_text
from carom.io.messages import quoted
from carom.runtime.errors import InputError

_STRING_OR_COMMENT = re.compile(r"'[^']*'|/\*.*?\*/", re.DOTALL)
# A real has a point, so a decimal comma shows as one value too many.
_DECIMAL_COMMA = re.compile(
    r"(?:CARTESIAN_?POINT|DIRECTION)\(,?\((?:[^,)]*,){3}[^)]*"
    r"|(?:CIRCLE|CYLINDRICAL_SURFACE|SPHERICAL_SURFACE)\(,#\d+,\d+,\d*"
)


def exchange_text(data: bytes, kind: str) -> str:
    """The text of "a STEP file", say. What its parser would pass over in silence is refused."""
    text = decoded(plain_text(data)).strip()
    bare = "".join(_STRING_OR_COMMENT.sub("", text).split())
    if not bare.startswith("ISO-10303-21"):
        raise InputError(f"expected {kind} to begin with ISO-10303-21, found {quoted(text)}")
    if "END-ISO-10303-21;" not in bare:
        raise InputError("the file is cut off: END-ISO-10303-21 is missing")
    if found := _DECIMAL_COMMA.search(bare):
        raise InputError(f"{quoted(found[0])} has a decimal comma; save with decimal points")
    if "DOCUMENT_FILE(" in bare and (
        part := re.search(r"DOCUMENT_FILE\s*\(\s*'([^']*\.ste?p)'", text, re.IGNORECASE)
    ):
        raise InputError(f"parts are in other files, such as {quoted(part[1])}; export it as one")
    return text
