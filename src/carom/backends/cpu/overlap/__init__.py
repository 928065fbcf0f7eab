"""Whether bodies collide, and which of their faces meet."""
