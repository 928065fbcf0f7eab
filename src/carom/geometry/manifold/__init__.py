"""The contact points of two convex sets: their features, the overlap of those, and four of it."""
