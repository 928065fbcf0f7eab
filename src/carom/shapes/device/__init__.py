"""The state of meshes and poses on a GPU."""
