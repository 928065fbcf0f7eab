"""The report of `carom compare`, for people."""

from pathlib import Path
from typing import Any

from carom.cli.terminal import print_table
from carom.io.messages import counted

COUNTS = "volume_tests", "primitive_tests", "volume_updates"


def title_of(report: dict[str, Any]) -> str:
    """A phrase that names the meshes and says how they move."""
    a, *others = (
        f"{Path(mesh['file']).stem} ({counted(mesh['faces'], 'face', 'faces')})"
        for mesh in report["meshes"]
    )
    if report["motion"] == "flight":
        return f"{others[0]} flies past {a}"
    return f"{a} deforms against {others[0] if others else 'itself'}"


def print_comparison(report: dict[str, Any]) -> None:
    pairs, methods = report["pairs"], report["methods"]
    steps = counted(len(pairs), "step", "steps")
    print(f"{title_of(report)}: {steps}, {min(pairs):,} to {max(pairs):,} pairs of faces\n")
    headings = "method", "build ms", "query ms", "MB", "Nv", "Np", "Nu"
    rows = [
        [
            row["name"],
            f"{row['build_seconds'] * 1e3:,.1f}",
            f"{sum(row['query_seconds']) / len(pairs) * 1e3:,.3f}",
            f"{row['memory_bytes'] / 1e6:,.1f}",
            *(f"{row[name]:,.0f}" for name in COUNTS),
        ]
        for row in methods
    ]
    print_table(headings, 1, rows)
    print("\nA query makes Nv volume tests, Np primitive tests and Nu volume updates.")
    for row in methods:
        if row["survivors"]:
            stages = (f"{stage} ({count:,.1f})" for stage, count in row["survivors"].items())
            print(f"{row['name']} leaves on average: {', '.join(stages)}.")
    for name in report["skipped"]:
        print(f"{name} would take too long on so many faces and steps, and was left out.")
    if report["agree"]:
        print(f"All {len(methods)} methods agree.")
    else:
        wrong = ", ".join(row["name"] for row in methods if not row["agrees"])
        print(f"These disagree with {methods[0]['name']}, which is a fault in carom: {wrong}.")
