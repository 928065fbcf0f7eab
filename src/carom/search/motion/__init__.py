"""Searches among the faces of bodies in rigid motion."""
