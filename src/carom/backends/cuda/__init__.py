"""The CUDA back end, with a file for each question."""
