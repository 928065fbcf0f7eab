"""A deforming shape against convex shapes, scenes, rigid motions and robots."""
