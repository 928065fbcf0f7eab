"""What a check could not do as it was asked, in sentences for people."""

import numpy as np

from carom.clash.portions import portions_of
from carom.io.messages import some
from carom.review.bodies import CheckedBodies
from carom.review.options import CheckOptions
from carom.review.schema import Entry

# By whether each of the portions of a body that is not closed is solid.
_UNCLOSED: dict[tuple[bool, ...], str] = {
    (False,): "not closed, so nothing is found inside",
    (True,): "not closed, but taken as solid since the gaps are small",
    (True, False): "not closed, and taken as a solid with stray sheets",
}


def body_warnings(bodies: CheckedBodies, entries: list[Entry], options: CheckOptions) -> list[str]:
    loaded, tolerances = bodies.loaded, bodies.tolerances
    unclosed: dict[tuple[bool, ...], list[str]] = {}
    for body, entry in enumerate(entries):
        if not entry["closed"]:
            solids = tuple(portion.solid for portion in portions_of(bodies.meshes[body]._snapshot))
            unclosed.setdefault(solids, []).append(entry["name"])
    warnings = [f"{_UNCLOSED[solids]}: {some(names)}" for solids, names in unclosed.items()]
    if loaded.units and loaded.unitless and options.units is None:
        warnings.append(f"taken to be in {loaded.units}, like the rest: {some(loaded.unitless)}")
    if options.tolerance is not None:
        return warnings
    if tolerances.faceting.any():
        tolerance = f"{tolerances.faceting.max():.3g} {loaded.units}"
        warnings.append(f"curved surfaces were faceted, so the tolerance is at least {tolerance}")
    rows = np.flatnonzero(tolerances.blurred())
    if len(rows) and len(bodies) > 1:
        warnings.append(
            "so small or so far from the origin that the default tolerance may hide an overlap"
            f" (give --tolerance): {some([bodies.names[row] for row in rows])}"
        )
    return warnings
