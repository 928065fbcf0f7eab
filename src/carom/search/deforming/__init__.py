"""A deforming shape against bodies that stand still, move rigidly or are parts of a robot."""
