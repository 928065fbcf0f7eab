"""Meshes, curves and points that fill the same space, and their elements listed plainly."""

import numpy as np

import carom
from tests.element_reference import crumpled_sheet

KINDS = "mesh", "curves", "points"


def hair(rng, strands, edges, step=0.6):
    """Random walks in about [0, 3]³. Their edges are shuffled, and run either way."""
    walks = rng.uniform(0, 3, (strands, 1, 3)) + rng.normal(
        0, step, (strands, edges + 1, 3)
    ).cumsum(1)
    firsts = np.arange(strands * (edges + 1)).reshape(strands, -1)[:, :-1].reshape(-1)
    return walks.reshape(-1, 3), rng.permuted(rng.permutation(np.c_[firsts, firsts + 1]), axis=1)


def sample(kind, seed, size=4, thickness=1.0, change=lambda vertices: vertices, scale=1.0):
    """Near [0, 3]³, with about size² vertices."""
    rng = np.random.default_rng(seed)
    if kind == "mesh":
        vertices, faces = crumpled_sheet(size, seed)
        return carom.Mesh(change(vertices * 3 / size + [0, 0, 1.5]), faces)
    if kind == "curves":
        vertices, edges = hair(rng, size, size - 1, 2.4 / size)
        return carom.Curves(change(vertices), edges, radius=0.04 * thickness * scale / size)
    radii = 1.6 * thickness * rng.random(size * size) ** 3 / size
    return carom.Points(change(rng.uniform(0, 3, (size * size, 3))), radius=radii * scale)


def moved(shape, seed, spread=0.5, shift=0.0):
    return (
        shape.vertices + shift + np.random.default_rng(seed).normal(0, spread, shape.vertices.shape)
    )


def at_time(shape, end, time):
    vertices = shape.vertices + time * (end - shape.vertices)
    if isinstance(shape, carom.Mesh):
        return carom.Mesh(vertices, shape.faces)
    if isinstance(shape, carom.Curves):
        return carom.Curves(vertices, shape.edges, radius=shape.radius)
    return carom.Points(vertices, radius=shape.radius)


def radii_of(shape):
    return np.broadcast_to(getattr(shape, "radius", 0.0), len(shape.vertices))


def elements_of(shape):
    """The lists of its vertices, edges and faces, each as a list of vertex numbers."""
    others = [getattr(shape, name, np.empty(0)).tolist() for name in ("edges", "faces")]
    return [[k] for k in range(len(shape.vertices))], *others
