"""Write a small gearbox with one planted fault of each kind.

    python examples/assembly.py
    carom check gearbox.3mf --clearance 0.5

It is to be printed in one go, so every part must be half a millimetre clear of every other.
"""

import argparse
import zipfile
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

Part = tuple[np.ndarray, np.ndarray]  # vertices and faces

MODULE = 2.5  # millimetres of pitch diameter a tooth
GAP = 0.6
SHAFT, BORE = 4.0, 4.7  # radii
CORE = "http://schemas.microsoft.com/3dmanufacturing"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


def polar(radii: np.ndarray | float, angles: np.ndarray) -> np.ndarray:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def circle(radius: float, corners: int = 48) -> np.ndarray:
    return polar(radius, np.arange(corners) * 2 * np.pi / corners)


def rounded(left: float, right: float, half_width: float, radius: float) -> np.ndarray:
    """A rectangle with round corners."""
    x0, x1, y = left + radius, right - radius, half_width - radius
    arcs = (polar(radius, np.linspace(k, k + 1, 9) * np.pi / 2) for k in range(4))
    centres = (x1, y), (x0, y), (x0, -y), (x1, -y)
    return np.vstack([arc + centre for arc, centre in zip(arcs, centres, strict=True)])


def extruded(low: float, high: float, *outlines: np.ndarray) -> Part:
    """One convex outline, or a ring from the outermost to the innermost, corner facing corner."""
    n, k, ring = len(outlines[0]), np.arange(len(outlines[0])), len(outlines) > 1
    levels = [(x, low) for x in outlines[::-1]] + [(x, high) for x in outlines]
    vertices = np.vstack([np.column_stack([outline, np.full(n, z)]) for outline, z in levels])
    faces = []
    for level in range(len(levels) if ring else 1):
        a, b = n * level, n * ((level + 1) % len(levels))
        quads = np.column_stack([a + k, a + (k + 1) % n, b + (k + 1) % n, b + k])
        faces += [quads[:, :3], quads[:, [0, 2, 3]]]
    if not ring:
        fan = np.column_stack([0 * k, k, k + 1])[1:-1]
        faces += [fan[:, ::-1], fan + n]
    return vertices, np.vstack(faces)


def gear(teeth: int, phase: float, low: float, high: float) -> Part:
    """With a phase of 0, a tooth points along +x; with 0.5, a gap does."""
    flank = np.array([-0.28, -0.16, -0.06, 0.06, 0.16, 0.28])  # in pitches
    heights = np.array([-1.25, 0, 0.9, 0.9, 0, -1.25])  # in modules
    angles = (np.arange(teeth)[:, None] + phase + flank).ravel() * 2 * np.pi / teeth
    radii = MODULE * (teeth / 2 + np.tile(heights, teeth))
    outlines = (polar(radius, angles) for radius in (radii, radii.min() - MODULE, BORE))
    return extruded(low, high, *outlines)


def moved(part: Part, x: float, y: float = 0.0) -> Part:
    return part[0] + [x, y, 0], part[1]


def gearbox() -> dict[str, Part]:
    first, second, third = -55.0, 0.0, 52.5  # the shafts, a pitch radius from each mesh
    left, right = first - 23, third + MODULE * 14.9 + 0.2  # near: the wall crowds the output wheel
    shaft, wall = extruded(GAP, 34, circle(SHAFT)), rounded(left - 4, right + 4, 49, 24)
    return {
        "base": extruded(-8, 0, wall),
        "housing": extruded(GAP, 24, wall, rounded(left, right, 45, 20)),
        "input shaft": moved(shaft, first),
        "input pinion": moved(gear(14, 0, 2, 10), first),
        "layshaft": moved(shaft, second),
        "lay wheel": moved(gear(30, 0.5, 2, 10), second),
        "lay pinion": moved(gear(14, 0, 11.5, 22.5), second),
        "output shaft": moved(shaft, third),
        # overlap: out of phase with the lay pinion
        "output wheel": moved(gear(28, 0.15, 13, 21), third),
        # touch: it sits on the input pinion, and would fuse with it
        "spacer": moved(extruded(10, 22, circle(8), circle(BORE)), first),
        # inside: left over from an earlier design
        "dowel": moved(extruded(-6.5, -1.5, circle(3)), -52, -32),
    }


def write_3mf(path: Path, parts: dict[str, Part]) -> None:
    objects = "".join(
        f'<object id="{k}" name={quoteattr(name)}><mesh><vertices>'
        + "".join(f'<vertex x="{x:.9g}" y="{y:.9g}" z="{z:.9g}"/>' for x, y, z in vertices)
        + "</vertices><triangles>"
        + "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces)
        + "</triangles></mesh></object>"
        for k, (name, (vertices, faces)) in enumerate(parts.items(), 1)
    )
    items = "".join(f'<item objectid="{k + 1}"/>' for k in range(len(parts)))
    files = {
        "3D/3dmodel.model": f'<model unit="millimeter" xmlns="{CORE}/core/2015/02">'
        f"<resources>{objects}</resources><build>{items}</build></model>",
        "_rels/.rels": f'<Relationships xmlns="{PACKAGE}/relationships"><Relationship Id="model"'
        f' Target="/3D/3dmodel.model" Type="{CORE}/2013/01/3dmodel"/></Relationships>',
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels"'
        ' ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default'
        ' Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/>'
        "</Types>",
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in files.items():
            package.writestr(name, text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a gearbox with four faults.")
    parser.add_argument("--output", type=Path, default=Path("gearbox.3mf"))
    output = parser.parse_args().output
    write_3mf(output, gearbox())
    print(f"Wrote {output}. Now try: carom check {output} --clearance 0.5")
