"""The 8-wide bounding volume hierarchy (BVH): building, refitting, and its node tests."""
