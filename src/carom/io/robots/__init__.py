"""Readers for the files that describe a robot: URDF and SRDF."""
