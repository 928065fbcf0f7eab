"""Rays against a shape or a scene."""
