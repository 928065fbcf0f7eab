"""Points against a shape: closest points, signed distances and containment."""
