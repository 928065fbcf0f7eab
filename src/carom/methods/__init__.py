"""The ways of proposing candidate pairs. Pass one, or its name, as `method=`.

Every method ends in the same exact test, so the choice changes only the time taken.
"""

from carom.runtime.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(__name__)
