"""Mesh files: a strict reader for each format, and the records that they return."""
