"""One element against one: scalar functions on tuples, with no lanes and no allocation."""
