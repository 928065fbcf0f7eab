"""Contact manifolds on the CPU."""
