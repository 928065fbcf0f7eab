"""The CPU back end, with a folder or a file for each question."""
