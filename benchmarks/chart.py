"""`python -m benchmarks.chart` draws the ratios in docs/benchmarks.md, their one source."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def ratios(page: str) -> list[tuple[str, float, float]]:
    """(label, ratio, target) from the tables of workload, carom, peer, ratio and target."""
    rows = []
    for line in page.splitlines():
        cells = [cell.strip(" *") for cell in line.replace("`", "").split("|")[1:-1]]
        if len(cells) == 5 and all(re.fullmatch(r"[\d.]+×", cell) for cell in cells[3:]):
            peer = re.sub(r",? [\d.]+ [µm]?s$", "", cells[2])
            rows.append((f"{cells[0]} ({peer})", float(cells[3][:-1]), float(cells[4][:-1])))
    return rows


def draw() -> None:
    labels, found, targets = zip(*ratios((DOCS / "benchmarks.md").read_text("utf-8")), strict=True)
    figure = Figure(figsize=(9, 0.24 * len(labels) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in found]
    bars = axes.barh(labels, [ratio - 1 for ratio in found], left=1, color=colours)
    axes.scatter(targets, labels, marker="|", color="black", label="target", zorder=3)
    for bar, ratio, target in zip(bars, found, targets, strict=True):
        axes.text(1.08 * max(ratio, target, 1), bar.get_center()[1], f"{ratio:g}×", va="center")
    axes.set(xscale="log", xlabel="times as fast as the peer, on one thread")
    axes.set(xlim=(0.5, 2 * max(found)), ylim=(len(labels) - 0.3, -0.7))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="upper right")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "carom"}):
        figure.savefig(DOCS / "benchmarks.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw()
