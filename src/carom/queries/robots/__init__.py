"""What the queries do for a robot."""
