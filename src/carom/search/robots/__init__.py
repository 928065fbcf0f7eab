"""Check a robot in one configuration, or along a straight line in joint space."""
