"""Vertex-face and edge-edge pairs by brute force, and their distances in rational numbers."""

import itertools
from fractions import Fraction

import numpy as np


def rational(points):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(points, float))


def _to_segment(p, a, b):
    side = b - a
    share = min(max((p - a) @ side / (side @ side), 0), 1) if side.any() else 0
    gap = p - a - share * side
    return gap @ gap


def _fit(offset, u, v):
    """The least-squares s and t of `offset = s u + t v`, and the squared rest. None if parallel."""
    determinant = (u @ u) * (v @ v) - (u @ v) ** 2
    if determinant == 0:
        return None
    s = ((offset @ u) * (v @ v) - (offset @ v) * (u @ v)) / determinant
    t = ((offset @ v) * (u @ u) - (offset @ u) * (u @ v)) / determinant
    rest = offset - s * u - t * v
    return s, t, rest @ rest


def _across(points, edges):
    """The squared distance, if the closest points lie strictly inside both elements."""
    a, b, c, d = points
    fit = _fit(c - a, b - a, c - d) if edges else _fit(a - b, c - b, d - b)
    if fit and min(fit[:2]) > 0 and (max(fit[:2]) if edges else sum(fit[:2])) < 1:
        return fit[2]
    return None


def squared_distance(points, edges):
    a, b, c, d = points
    if (across := _across(points, edges)) is not None:
        return across
    ends = (
        [(a, c, d), (b, c, d), (c, a, b), (d, a, b)] if edges else [(a, b, c), (a, c, d), (a, d, b)]
    )
    return min(_to_segment(*three) for three in ends)


def contact_by(start, end, edges, distance=0, samples=12):
    """A time by which the pair has surely come within the distance, or inf if none is found.

    It looks at evenly spaced times, and closes in on each change of side between them.
    """
    start, end = rational(start), rational(end)

    def at(time):
        return start + time * (end - start)

    def volume(time):
        u, v, w = at(time)[1:] - at(time)[0]
        return sum(u[k - 2] * (v[k - 1] * w[k] - v[k] * w[k - 1]) for k in range(3))

    for k in range(samples + 1):
        low, high = Fraction(max(k - 1, 0), samples), Fraction(k, samples)
        if (side := volume(low)) * volume(high) < 0:
            for _ in range(40):
                middle = (low + high) / 2
                low, high = (middle, high) if volume(middle) * side > 0 else (low, middle)
            if None not in (_across(at(low), edges), _across(at(high), edges)):
                return high
        if squared_distance(at(Fraction(k, samples)), edges) <= Fraction(distance) ** 2:
            return Fraction(k, samples)
    return np.inf


def every_pair(a, b=None):
    """(kind, i, j) and four vertices of each pair, in order, for meshes without seams."""

    def elements(mesh, first):
        vertices = [(k, [k + first]) for k in np.unique(mesh.faces).tolist()]
        edges, faces = (mesh.edges + first).tolist(), (mesh.faces + first).tolist()
        return vertices, list(enumerate(edges)), list(enumerate(faces))

    one = elements(a, 0)
    other = one if b is None else elements(b, len(a.vertices))
    kinds = [(one[0], other[2]), ([] if b is None else one[2], other[0]), (one[1], other[1])]
    rows = [
        [kind, i, j, *first, *second]
        for kind, sides in enumerate(kinds)
        for (i, first), (j, second) in itertools.product(*sides)
        if not {*first} & {*second} and (b is not None or kind == 0 or i < j)
    ]
    return np.array(rows)


def vertex_first(rows):
    """The four vertices of rows of `every_pair`, with a lone vertex first."""
    return np.where(rows[:, :1] == 1, np.roll(rows[:, 3:], 1, axis=1), rows[:, 3:])


def rows_of(found):
    return np.c_[found.kind, found.pairs, found.vertices]


def crumpled_sheet(n, seed, noise=0.6):
    i, j = np.divmod(np.arange(n * n), n)
    a = np.flatnonzero((i < n - 1) & (j < n - 1))
    faces = np.vstack([np.c_[a, a + n, a + n + 1], np.c_[a, a + n + 1, a + 1]])
    return np.c_[i, j, 0 * i] + np.random.default_rng(seed).normal(0, noise, (n * n, 3)), faces
