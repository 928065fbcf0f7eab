"""Shapes for the ground and for sensors: height fields, voxels and points."""
