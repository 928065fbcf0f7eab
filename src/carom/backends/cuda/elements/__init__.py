"""The pairs of a vertex and a face, or of two edges, of meshes on a device."""
