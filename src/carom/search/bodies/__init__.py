"""Searches among the bodies of scenes, by their trees of boxes."""
