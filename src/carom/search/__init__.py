"""The default engine: traversals of the BVH, and the exact tests in which every method ends."""
