"""Points and rays against a BVH."""
