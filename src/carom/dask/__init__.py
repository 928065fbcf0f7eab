"""Queries that Dask spreads over many processes or machines. They return lazy arrays."""

from carom.dask.batches import collides, distance
from carom.dask.pairs import box_pairs, sphere_pairs

__all__ = ["box_pairs", "collides", "distance", "sphere_pairs"]
