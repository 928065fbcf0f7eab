"""The broad phase: all overlapping pairs among boxes and spheres, in 2D or 3D."""
