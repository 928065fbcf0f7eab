"""Continuous collision detection for one pair of elements or convex sets."""
