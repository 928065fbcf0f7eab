"""How the faces of a triangle soup connect, once equal vertices are welded."""
