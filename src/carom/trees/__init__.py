"""The 8-wide bounding-volume tree: its shape, its volumes, and the tests that walk it."""
