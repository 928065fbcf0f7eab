"""The contact points of two bodies, found by a walk of their BVHs and sorted into patches."""
