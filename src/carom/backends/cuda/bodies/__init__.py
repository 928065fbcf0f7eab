"""The queries that take a table of bodies, by the traversals that the CPU uses too."""
