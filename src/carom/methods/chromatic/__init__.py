"""The method `chromatic`: self-collision by independent sets of faces."""
