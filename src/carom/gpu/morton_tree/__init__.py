"""The LBVH: a binary tree over boxes in Morton order, and the search for overlaps in it."""
