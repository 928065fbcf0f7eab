"""The public functions. Each checks its input, asks a back end and wraps the result."""
