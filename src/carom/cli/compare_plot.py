"""The picture that `carom compare --plot` draws."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from carom.runtime.errors import InputError
from carom.runtime.extras import how_to_install

_FORMATS = ".png", ".svg", ".pdf"


def check_plot_path(path: Path) -> None:
    """Refuse a plot that could not be saved. Call this before the methods run."""
    if find_spec("matplotlib") is None:
        raise InputError(f"--plot needs Matplotlib; {how_to_install('view')}")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"--plot: {path} must end in one of {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {path.parent}")


def save_plot(report: dict[str, Any], title: str, path: Path) -> None:
    """Draw each method's query times and counts, in the same colour in every panel."""
    from matplotlib.figure import Figure

    methods, figure = report["methods"], Figure(figsize=(11, 7), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplot_mosaic("TTTTT;vpubm", height_ratios=(3, 2))
    colors, names = [f"C{k}" for k in range(len(methods))], [row["name"] for row in methods]
    for row, color in zip(methods, colors, strict=True):
        times = np.multiply(row["query_seconds"], 1e3)
        panels["T"].semilogy(times, ".-", color=color, label=row["name"])
    panels["T"].set(xlabel="step", ylabel="query, ms")
    panels["T"].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    bars = {
        "v": ("volume tests, Nv", [row["volume_tests"] for row in methods]),
        "p": ("primitive tests, Np", [row["primitive_tests"] for row in methods]),
        "u": ("volume updates, Nu", [row["volume_updates"] for row in methods]),
        "b": ("build, ms", [row["build_seconds"] * 1e3 for row in methods]),
        "m": ("memory, MB", [row["memory_bytes"] / 1e6 for row in methods]),
    }
    for key, (label, values) in bars.items():
        shown = [value for value in values if value > 0]
        wide = bool(shown) and max(shown) > 30 * min(shown)
        panels[key].barh(names, values, color=colors, log=wide)
        panels[key].set(xlabel=label)
        panels[key].invert_yaxis()
        panels[key].tick_params(labelleft=key == "v")
        if not wide:
            panels[key].set_xlim(left=0)
            panels[key].locator_params(axis="x", nbins=3)
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise InputError(f"--plot: cannot write {path}: {error.strerror}") from None
