"""Convex sets as support maps: GJK for distance, EPA for depth, and closed forms."""
