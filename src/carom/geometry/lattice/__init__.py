"""Lattices of periodic images: a good basis, and points moved by whole cells."""
