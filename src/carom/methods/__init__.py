"""The ways of proposing candidate pairs. Pass one, or its name, as `method=`.

Every method ends in the same exact test, so the choice changes only the time taken.
"""

from carom.methods.catalog import Brute, Grid, Method, Sweep, Tree

__all__ = ["Brute", "Grid", "Method", "Sweep", "Tree"]
