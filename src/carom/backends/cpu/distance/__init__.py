"""How far apart bodies are, and how deeply they overlap."""
