"""Which pairs of one mesh count under `groups`, by brute force and in rational numbers."""

from itertools import combinations, product

import numpy as np

from tests.reference import in_hull, intersection, normal, rational


def lattice_case(seed, face_count=16):
    """Start, end, faces and labels. Most vertices share their position, some with their label."""
    rng = np.random.default_rng(seed)
    start, end = rng.integers(0, 4, (2, 9, 3))[:, rng.integers(0, 9, 24)].astype(float)
    end[::5] += rng.integers(-1, 2, (5, 3))
    faces = np.array([rng.choice(24, 3, replace=False) for _ in range(face_count)])
    return start, end, faces, rng.choice([-5, -1, 0, 0, 0, 2**40], 24)


def corner(vertices, labels, vertex):
    """A value that is equal for just those vertices that are one corner."""
    return (*vertices[vertex].tolist(), max(labels[vertex], -1))


def in_one_group(labels):
    return labels.min() == labels.max() >= 0


def self_pairs(vertices, faces, labels):
    """The faces with an area that share more than the hull of their common corners."""
    found = []
    for i, j in combinations(range(len(faces)), 2):
        p, q = vertices[faces[i]], vertices[faces[j]]
        of_p, of_q = ({corner(vertices, labels, k) for k in faces[face]} for face in (i, j))
        common = rational(np.array([each[:3] for each in of_p & of_q]))
        proper = any(normal(rational(p))) and any(normal(rational(q)))
        if proper and len(common) < 3 and not in_one_group(labels[faces[[i, j]]]):
            found += [[i, j]] * any(not in_hull(point, common) for point in intersection(p, q))
    return found


def _name(start, end, labels, four, face):
    """A value that is equal for a pair and its welded copies. `face` is None for two edges."""
    a, b, c, d = ((corner(start, labels, k), *end[k].tolist()) for k in four)
    return frozenset([frozenset([a, b]), frozenset([c, d])]) if face is None else (a, face)


def element_pairs(start, end, faces, labels):
    """By name, the four vertices of each pair that counts, and whether they are two edges."""
    edges = [
        (a, b)
        for face in faces.tolist()
        for a, b in combinations(face, 2)
        if corner(start, labels, a) != corner(start, labels, b) or (end[a] != end[b]).any()
    ]
    every = [([v], faces[f], f) for v, f in product(np.unique(faces), range(len(faces)))]
    every += [(first, second, None) for first, second in combinations(edges, 2)]
    found = {}
    for first, second, face in every:
        four = [*first, *second]
        own, other = ({corner(start, labels, k) for k in each} for each in (first, second))
        if not own & other and not in_one_group(labels[four]):
            found[_name(start, end, labels, four, face)] = four, face is None
    return found


def names_of(found, start, end, labels):
    """The name of each pair of a `Contacts` or an `Impacts`."""
    return [
        _name(start, end, labels, four, None if kind == found.EDGE_EDGE else pair[1])
        for kind, pair, four in zip(found.kind, found.pairs, found.vertices, strict=True)
    ]
