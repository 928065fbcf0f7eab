"""The table of a check as CSV, for a spreadsheet."""

import csv
import io

from carom.io.messages import one_line
from carom.review.report import Inspection
from carom.view.findings import findings_of

_MEASURES = "thickness", "depth", "distance", "travel", "face_pairs"
_HEADINGS = (
    *("number", "status", "kind", "body", "other_body", *_MEASURES),
    *("x", "y", "z", "units", "path", "other_path"),
)
_FORMULA_STARTS = "=", "+", "-", "@"


def csv_of(inspection: Inspection) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADINGS)
    for number, (kind, status, entry, *_) in enumerate(findings_of(inspection), 1):
        names, paths = ([*map(_as_text, entry[key]), ""][:2] for key in ("names", "paths"))
        place = *entry["point"], inspection.report["units"]
        writer.writerow([number, status, kind, *names, *map(entry.get, _MEASURES), *place, *paths])
    # Without a byte-order mark, Excel takes the file for the locale's own encoding.
    return text.getvalue().encode("utf-8-sig")


def _as_text(name: str) -> str:
    """A name that no spreadsheet runs as a formula.

    Where a semicolon separates cells, one in a name may begin a cell even within quotes.
    """
    pieces = one_line(name).split(";")
    return ";".join("'" * x.lstrip(' "').startswith(_FORMULA_STARTS) + x for x in pieces)
