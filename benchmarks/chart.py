"""`python -m benchmarks.chart` draws the ratios in docs/benchmarks.md, their one source."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def ratios(page: str) -> list[tuple[str, float]]:
    """(label, ratio) from the tables of workload, carom, peer and ratio."""
    rows = []
    for line in page.splitlines():
        cells = [cell.strip(" *") for cell in line.replace("`", "").split("|")[1:-1]]
        if len(cells) == 4 and re.fullmatch(r"[\d.]+×", cells[3]):
            peer = re.sub(r",? [\d.]+ [µm]?s$", "", cells[2])
            rows.append((f"{cells[0]} ({peer})", float(cells[3][:-1])))
    return rows


def draw() -> None:
    labels, found = zip(*ratios((DOCS / "benchmarks.md").read_text("utf-8")), strict=True)
    figure = Figure(figsize=(9, 0.24 * len(labels) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in found]
    bars = axes.barh(labels, [ratio - 1 for ratio in found], left=1, color=colours)
    for bar, ratio in zip(bars, found, strict=True):
        axes.text(1.08 * max(ratio, 1), bar.get_center()[1], f"{ratio:g}×", va="center")
    axes.set(xscale="log", xlabel="times as fast as the peer, on one thread")
    axes.set(xlim=(0.4, 2 * max(found)), ylim=(len(labels) - 0.3, -0.7))
    axes.xaxis.set_major_formatter("{x:g}")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "carom"}):
        figure.savefig(DOCS / "benchmarks.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
