"""Data-parallel pipelines, written once, and the launchers that run them on a CPU or a GPU."""
