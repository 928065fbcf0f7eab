"""Names, ids and filters over a table of bodies."""
