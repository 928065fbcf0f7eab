"""Neighbour lists on the CPU."""
