"""The ways of proposing candidate pairs. Pass one, or its name, as `method=`.

Every method ends in the same exact test, so the choice changes only the time taken.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
