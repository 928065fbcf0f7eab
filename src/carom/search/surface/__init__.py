"""What the surface of a body is like at a face or round a point."""
