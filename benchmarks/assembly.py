"""`Scene.clashes` on 2,000 parts and 2 million faces, most of which touch their neighbours."""

from collections import Counter

import numpy as np
from scipy.spatial.transform import Rotation

import carom
from benchmarks.harness import at_most, best_times, expect, expect_close

STACKS = 200  # of ten parts each
FACETS = 64
PRESS_FIT, PUSHED, BEAD = 0.02, 0.1, 1.0
CLEARANCE = 0.3

Arrays = tuple[np.ndarray, np.ndarray]


def turned(inner: float, outer: float, low: float, high: float) -> Arrays:
    """A ring with chamfered edges, as a CAD program facets it: 1,024 long, thin faces."""
    c = 0.2
    outline = [(inner + c, low), (outer - c, low), (outer, low + c), (outer, high - c)]
    outline += [(outer - c, high), (inner + c, high), (inner, high - c), (inner, low + c)]
    radii, heights = np.transpose(outline)
    i, j = np.divmod(np.arange(FACETS * 8), 8)
    angles = 2 * np.pi * i / FACETS
    vertices = np.column_stack([radii[j] * np.cos(angles), radii[j] * np.sin(angles), heights[j]])
    a, b, c, d = ((i + p) % FACETS * 8 + (j + q) % 8 for p, q in ((0, 0), (1, 0), (1, 1), (0, 1)))
    return vertices, np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])


def stack(number: int) -> list[Arrays]:
    """A hollow shaft in a bush in a housing, with a washer, a wheel and a collar at each end.

    Of every ten stacks one has a press fit, one a pushed collar, and one a wheel that is buried
    in the housing. The washers run 0.2 clear of the shaft.
    """
    fault, parts = number % 10, []
    parts.append(turned(2, 5, -30, 30))
    parts.append(turned(5, 8 + PRESS_FIT * (fault == 0), -10, 10))
    parts.append(turned(8, 20, -10, 10))
    for way in (1, -1):
        push = PUSHED * (fault == 1 and way == 1)
        for inner, outer, *ends in ((5.2, 12, 10, 11), (5, 18, 11, 19), (5, 9, 19 - push, 24)):
            parts.append(turned(inner, outer, *sorted(way * end for end in ends)))
    parts.append(turned(13, 13 + BEAD, -2, 2) if fault == 2 else turned(20, 23, -4, 4))
    return parts


def assembly(*, baked: bool) -> carom.Scene:
    """Each part is a mesh of its own in float32: posed, or `baked` into the world as in STL."""
    random, scene = np.random.default_rng(0), carom.Scene()
    for number in range(STACKS):
        turn = Rotation.random(rng=random).as_matrix()
        place = 70.0 * np.array(np.unravel_index(number, (5, 5, 8)))
        for vertices, faces in stack(number):
            if baked:
                scene.add(carom.Mesh((vertices @ turn.T + place).astype(np.float32), faces))
            else:
                mesh = carom.Mesh(vertices.astype(np.float32), faces)
                scene.add(mesh.at(position=place, rotation=turn))
    return scene


def run() -> None:
    faulty, flats = STACKS // 10, np.cos(np.pi / FACETS)
    faults = {"inside": faulty, "overlap": 2 * faulty}
    # A sound stack has 15 touches, and a fault takes the place of one.
    everything = faults | {"touch": 15 * STACKS - 3 * faulty, "near": 2 * STACKS}
    for name, baked in (("posed parts", False), ("parts turned in the file", True)):
        scene = assembly(baked=baked)
        clashes = scene.clashes()
        expect(Counter(clash.kind for clash in clashes) == faults, True, f"{name}: the faults")
        planted = np.repeat([BEAD * flats, PUSHED, PRESS_FIT * flats], faulty)
        expect_close([clash.thickness for clash in clashes] / planted, 1, 0.01, name)
        found = Counter(clash.kind for clash in scene.clashes(clearance=CLEARANCE))
        expect(sorted(found.items()), sorted(everything.items()), f"{name}: with a clearance")
        plain, cleared = best_times(
            scene.clashes, lambda scene=scene: scene.clashes(clearance=CLEARANCE), repeats=2
        )
        at_most(name, plain, 10)
        at_most(f"{name}, clearance", cleared, 10)
