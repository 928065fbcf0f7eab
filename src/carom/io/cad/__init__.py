"""STEP and IFC, whose curved solids other libraries turn into triangles."""
