"""The ways of proposing candidate pairs. Pass one, or its name, as `method=`.

Every method ends in the same exact test, so the choice changes only the time taken.
"""

from carom.methods.catalog import Brute, Method, Tree

__all__ = ["Brute", "Method", "Tree"]
