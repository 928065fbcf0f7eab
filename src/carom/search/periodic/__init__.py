"""Searches in periodic cells of any shape and size: neighbour lists, and pairs of balls."""
