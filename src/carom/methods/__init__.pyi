# The catalog: a line for each method, whose name is that of its class in lower case.
# `__init__.py` reads this file, and imports a method when it is first used.
# ruff: noqa: TID252

from .boxes import Grid as Grid
from .boxes import Sweep as Sweep
from .brute import Brute as Brute
from .chromatic.method import Chromatic as Chromatic
from .hybrid.method import Hybrid as Hybrid
from .kdop.method import KDop as KDop
from .method import Method as Method
from .octree import Octree as Octree
from .stream import Stream as Stream
from .tree import Tree as Tree
from .visibility import Visibility as Visibility
