"""Shapes, their poses, and the table of bodies on which every query runs."""
