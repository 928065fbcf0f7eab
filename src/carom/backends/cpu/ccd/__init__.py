"""Continuous collision detection: when moving bodies first meet."""
